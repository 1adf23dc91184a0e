"""Hides what is private in a log's text, before anything is stored."""

import ipaddress
import math
import re
from urllib.parse import quote

from smds_cli.pages.accounts import without_credentials, without_url_login, without_user_names
from smds_cli.pages.tokens import TOKEN, without_tokens

MAX_VALUE = 60
_LABEL_LENGTH = 8
ADDRESS = "{address}"
MASKS = ("{email}", TOKEN, "{script}", ADDRESS)

_EMAIL = re.compile(r"[\w.+%'-]{1,64}(?:@|%40|%2540)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
# BSD's tools write the port after one more dot.
_IPV4 = re.compile(rf"(?<!\d)(?<!\d\.){_OCTET}(?:\.{_OCTET}){{3}}(?:\.\d{{4,5}})?(?!\.?\d)")
_IPV6 = re.compile(r"(?<![\dA-Fa-f])[\dA-Fa-f]{0,4}(?::[\dA-Fa-f]{0,4}){2,9}")
# Two more labels tell it from a file's name, unless it opens the text, as a host does.
_DASHED_HOST = re.compile(
    rf"(^)?(?<!\d){_OCTET}(?:-{_OCTET}){{3,5}}(?!\d)(?=[\w-]{{0,63}}\.(?(1)|[\w-]+\.)[A-Za-z])"
)
# These start with a plain character, so ruling an address out is quick.
_DOTTED, _DASHED = re.compile(r"\.\d{1,3}\.\d{1,3}\.\d"), re.compile(r"-\d{1,3}-\d{1,3}-\d")
_NUMBERS = re.compile(r"\d[._-]\d{1,3}[._-]\d{1,3}[._-]\d")
_COLONS = re.compile(r":[\dA-Fa-f]{0,4}:")
_JOINED_OCTETS = re.compile(
    rf"(?<!\d)(?<!\d[_-]){_OCTET}([_-]){_OCTET}\1{_OCTET}\1{_OCTET}(?![\dA-Za-z]|\1\d)"
)
_SAYS_ADDRESS = re.compile(r"(?<![a-z])(?:ip(?:v4)?|ec2|addr|address|whois)[_=:/-]?\Z", re.I)
_SAYS_VERSION = re.compile(r"(?<![a-z])(?:v|ver|version)[_.-]?\Z", re.I)
# Inside a longer name, more passes for a version: one address in 60. Browsers' come last.
_RELEASE = re.compile(r"(?:[12]?\d\.){2}|\d\.\d+\.\d\.|(?:\d\d|1[0-5]\d)\.0\.[12]?\d\.")
_WHOLE_PART = re.compile(r"(?<=[/=:])[\d.]++(?![^/&?])")
_VERSION = re.compile(r"(?:[12]?\d\.){3}[\d.]+|[\d.]+\.0\.0")  # one address in 600 looks so
_PADDED = re.compile(r"(?<!\d)0\d")
_PRODUCT = re.compile(r"(?:[A-Za-z]/|rv:)\Z")
_ROBOT = re.compile(r"(?<!cu)bot(?![a-z])|crawl|spider|scrap|https?:|\{email\}", re.I)
_ESCAPE = r"%(?:25)*+"  # encoded once or more
_EQUALS = re.compile(rf"=|{_ESCAPE}3D", re.I)
_QUESTION_MARK = re.compile(rf"\?|{_ESCAPE}3F", re.I)
_BARE_QUERY = re.compile(rf"({_QUESTION_MARK.pattern})[a-z0-9&].*", re.I | re.A)
_JOINED_PAIR = re.compile(
    rf"(?:[&;#]|{_ESCAPE}(?:26|3B|23))(?:amp;)?(?:[\w.\[\]-]|{_ESCAPE}5[BD])++(?:{_EQUALS.pattern}).*",
    re.I,
)


def printable(raw: bytes) -> str:
    """Valid text in which bytes that are not UTF-8, and control characters, show as %XX."""
    text = raw.decode(errors="surrogateescape")
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() else quote(letter, safe="", errors="surrogateescape")
        for letter in text
    )


def masked(text: str) -> str:
    if "@" in text or "%" in text:
        text = _EMAIL.sub("{email}", without_url_login(text))
    return without_tokens(text)


def without_addresses(text: str) -> str:
    """Masks IP addresses, also those in host names such as ec2-192-0-2-7.example.com."""

    def unless_version(found: re.Match[str]) -> str:
        return found[0] if _follows(_PRODUCT, found) and _VERSION.fullmatch(found[0]) else ADDRESS

    if dotted := _DOTTED.search(text):  # nearly every browser's agent has it, near its end
        start = max(0, dotted.start() - 2 * _LABEL_LENGTH)
        text = text[:start] + _IPV4.sub(unless_version, text[start:])
    text = _DASHED_HOST.sub(ADDRESS, text) if _DASHED.search(text) else text
    return _IPV6.sub(_masked_ipv6, text) if _COLONS.search(text) else text


def _masked_ipv6(found: re.Match[str]) -> str:
    """The colons around an address may be punctuation, and its last part a port."""
    text = found[0]
    spellings = (text, text.removeprefix(":").removesuffix(":"), text.partition(":")[2])
    tried = (*spellings, text.rpartition(":")[0])
    return ADDRESS if any(map(_is_address, tried)) else text


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return len(re.findall(r"\w+", text)) >= 3  # `Face::Add` and `Exact::2024` are names


def masked_page(page: str) -> str:
    """Masks addresses. In a page's name, four numbers are often a version, a date or sizes."""
    if _NUMBERS.search(page):
        page = _JOINED_OCTETS.sub(_masked_octets, _IPV4.sub(_masked_dotted, page))
    return _IPV6.sub(_masked_ipv6, page) if ":" in page and _COLONS.search(page) else page


def _follows(label: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(label.search(found.string, max(0, found.start() - _LABEL_LENGTH), found.start()))


def _masked_dotted(found: re.Match[str]) -> str:
    text = found[0]
    is_version = _VERSION.fullmatch(text) or (
        not _WHOLE_PART.match(found.string, found.start())
        and (_RELEASE.match(text) or _PADDED.search(text) or _follows(_SAYS_VERSION, found))
    )
    return text if is_version and not _follows(_SAYS_ADDRESS, found) else ADDRESS


def _masked_octets(found: re.Match[str]) -> str:
    numbers = list(map(int, found[0].split(found[1])))
    is_series = sorted(numbers) in (numbers, numbers[::-1]) and math.gcd(*numbers) > 1
    is_likely = sum(n >= 100 for n in numbers) >= 2 and not (is_series or _PADDED.search(found[0]))
    return ADDRESS if is_likely or _follows(_SAYS_ADDRESS, found) else found[0]


def masked_agent(agent: str) -> str:
    shown = without_addresses(without_user_names(masked(without_credentials(agent))))
    # What was masked may have been the only sign of a crawler.
    if shown != agent and (sign := _ROBOT.search(agent)) and not _ROBOT.search(shown):
        return f"{shown} {sign[0]}"
    return shown


def without_hidden_query(text: str) -> str:
    """A URL that was encoded twice, or joined wrongly, keeps its query inside a path or a value."""
    if "=" not in text and "%" not in text and "?" not in text:
        return text
    if (mark := _QUESTION_MARK.search(text)) and _EQUALS.search(text, mark.end()):
        text = text[: mark.start()]
    # In a title, a question mark comes last or before a gap: `What?_(film)`.
    return _BARE_QUERY.sub(r"\1", _JOINED_PAIR.sub("", text))


def masked_value(text: str) -> str:
    """A short label, such as a campaign's name. It is cut last, lest half a secret pass."""
    return without_addresses(masked(without_hidden_query(text)))[:MAX_VALUE]
