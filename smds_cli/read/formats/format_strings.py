"""Compiles an Apache LogFormat, an nginx log_format or a W3C #Fields line into a layout."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from smds_cli.errors import ConfigError
from smds_cli.read.dialect import Dialect
from smds_cli.read.formats.presets import plain, presets
from smds_cli.read.scan import operations
from smds_cli.read.scan.layout import ROLE_SLOTS, Layout, Step, missing_roles
from smds_cli.read.scan.stamps import time_pattern

# Apache's directives go by nginx's names from here on. For each role the first name present wins.
ROLES = {
    "visitor": "remote_addr realip_remote_addr proxy_protocol_addr peer_addr",
    "forwarded": "http_x_forwarded_for proxy_add_x_forwarded_for http_cf_connecting_ip "
    "http_true_client_ip http_x_real_ip",
    "request": "request",
    "page": "request_uri uri document_uri",
    "query": "args query_string",
    "method": "request_method",
    "status": "status first_status",
    "agent": "http_user_agent",
    "host": "host http_host server_name",
    "time": "time_local time_iso8601 msec",
}
DIRECTIVES = {
    "h": "remote_addr",
    "a": "remote_addr",
    "u": "remote_user",
    "r": "request",
    "U": "uri",
    "q": "args",
    "m": "request_method",
    "s": "first_status",
    "v": "server_name",
    "V": "host",
}
APACHE = re.compile(r"%%|%([<>]?)!?[\d,]*[<>]?(?:\{([^}]*)\})?[<>]?(\^t[io]|[A-Za-z])")
NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""", re.DOTALL)
DIRECTIVE_LINE = re.compile(
    rf"(?:(?i:LogFormat)\s+|CustomLog\s+\S+\s+|log_format\s+\S+\s+(?:escape=\w+\s+)?)?"
    rf"(?P<strings>(?:(?:{QUOTED.pattern})\s*)+)(?:;|[\w=!-]*)\s*(?:#.*)?",
    re.DOTALL,
)
MAX_FORMAT = 10_000


class Variable(NamedTuple):
    name: str
    pattern: bytes | None = None  # for a time; empty means any usual spelling


def unquoted(setting: str) -> str:
    """The format itself, from a directive as it stands in a server's config."""
    if len(setting) > MAX_FORMAT:
        raise ConfigError(f"the log format is longer than {MAX_FORMAT:,} characters.")
    text = setting.strip().replace("\\\n", "")
    line = DIRECTIVE_LINE.fullmatch(text)
    strings = QUOTED.findall(line["strings"]) if line else []
    # `"%h" "%t" "%r"` is a format of quoted fields, not three strings to join.
    if strings and (len(strings) == 1 or text[0] != '"'):
        text = "".join(double or single for double, single in strings)
    return re.sub(r"""\\(["'\\t])""", lambda match: match[1].replace("t", "\t"), text)


def compile_format(name: str, text: str, dialect: Dialect, key: str | None = None) -> Layout:
    nginx = len(NGINX.findall(text)) > len(APACHE.findall(text))
    pieces = _fused(list(_nginx(text) if nginx else _apache(text)))
    names = [piece.name for piece in pieces if isinstance(piece, Variable)]
    slots = _slots(names, key)
    if missing := missing_roles(slots.values()):
        raise ConfigError(
            f"the log format `{text}` gives no {' or '.join(missing)}. Name a preset "
            f"({', '.join(preset_names())}), or paste the server's LogFormat or log_format."
        )
    decoded = any(
        slots.get(name) == operations.TARGET for name in ("uri", "document_uri", "uri_args")
    )
    steps = list(_steps(pieces, slots))
    if nginx and slots.get("uri_args") == operations.TARGET and dialect.escapes == "backslash":
        steps.append(
            Step(operations.DROP_DASH, operations.TARGET)
        )  # $uri$is_args$args gives /a- for /a
    if dialect.client_has_port:  # it would make every connection a distinct value
        steps.append(Step(operations.DROP_PORT, operations.CLIENT))
    return Layout.of(name, steps, dialect._replace(decoded_path=decoded))


def role_of(variable: str) -> str | None:
    return next((role for role, names in ROLES.items() if variable in names.split()), None)


def preset_names() -> list[str]:
    return sorted([*presets().text, *presets().json, "w3c"])


def compile_w3c(header: str, chosen: Mapping[str, str]) -> Layout | None:
    """None if the columns lack a visitor, a time or a page."""
    names = header.partition(":")[2].split()
    found = presets().w3c.match(names, chosen)
    slots = {name: ROLE_SLOTS[role] for role, name in found.items()}
    patterns = {"date": b"Y~m~d", "time": b"H:M:Sf"}
    steps = []
    for name in names:
        pattern = patterns.get(name.lower().removesuffix("-local"))
        slot = operations.TIME if pattern else slots.get(name, operations.SKIP)
        steps.append(Step(operations.CELL, slot, pattern or b""))
    if missing_roles(step.slot for step in steps) or not set(chosen) <= set(found):
        return None
    while steps[-1].slot == operations.SKIP:
        steps.pop()
    cloudfront = "x-edge-location" in names
    dialect = Dialect("cloudfront" if cloudfront else "w3c", utc="time-local" not in names)
    return Layout.of("cloudfront" if cloudfront else "w3c", steps, dialect)


def _nginx(text: str) -> Iterator[Variable | str]:
    for number, part in enumerate(NGINX.split(text)):
        if number % 3 == 0:
            yield part
        elif part:
            yield Variable(part.lower(), b"" if role_of(part) == "time" else None)


def _apache(text: str) -> Iterator[Variable | str]:
    position = 0
    for match in APACHE.finditer(text):
        yield text[position : match.start()]
        position, (final, argument, letter) = match.end(), match.groups()
        if letter is None:
            yield "%"
        elif letter == "t":
            yield from _apache_time(re.sub("^(begin|end):?", "", argument or ""))
        elif letter in "iC" and argument:
            prefix = "http_" if letter == "i" else "cookie_"
            yield Variable(prefix + argument.lower().replace("-", "_"))
        elif letter in "ah" and argument == "c":
            yield Variable("peer_addr")
        elif letter == "s" and final == ">":
            yield Variable("status")
        else:
            yield Variable(DIRECTIVES.get(letter, argument or letter))
    yield text[position:]


def _apache_time(argument: str) -> Iterator[Variable | str]:
    if not argument:
        yield from ("[", Variable("time_local", b""), "]")
    elif argument in ("sec", "msec", "usec"):
        yield Variable("msec", b"s")
    else:
        yield Variable("time_local", b"F" if argument.endswith("_frac") else time_pattern(argument))


def _fused(pieces: list[Variable | str]) -> list[Variable | str]:
    """Joins texts that touch, and variables with no text between them."""
    fused: list[Variable | str] = []
    for piece in filter(None, pieces):
        last = fused[-1] if fused else None
        if isinstance(piece, str) and isinstance(last, str):
            fused[-1] = last + piece
        elif isinstance(piece, str) or not isinstance(last, Variable) or last.pattern is not None:
            fused.append(piece)
        elif piece.pattern is not None:
            raise ConfigError("the log format needs a space or other text before its time.")
        elif role_of(last.name) == "host" and role_of(piece.name) == "page":
            fused[-1] = piece  # a page that does not start with a slash brings its host
        elif last.name in ("uri", "document_uri") and piece.name in ("is_args", "args"):
            fused[-1] = Variable("uri_args")
        elif last.name != "uri_args" and (role_of(last.name) or role_of(piece.name)):
            raise ConfigError(
                f"the log format has no text between its {last.name} and {piece.name}."
            )
    return fused


def _slots(names: list[str], key: str | None) -> dict[str, int]:
    found = {}
    for role, wanted in ROLES.items():
        candidates = [*wanted.split(), *(["uri_args"] if role == "page" else [])]
        if name := next((name for name in candidates if name in names), None):
            found[role] = name
    if "visitor" not in found and "forwarded" in found:
        found["visitor"] = found.pop("forwarded")
    if "request" in found:
        found = {role: name for role, name in found.items() if role not in ("page", "method")}
    if "request" in found or found.get("page") in ("request_uri", "uri_args"):
        found.pop("query", None)
    slots = {name: ROLE_SLOTS[role] for role, name in found.items()}
    if key:
        asked = _apache(key) if key.startswith("%") else [Variable(key)]
        wanted_keys = {plain(piece.name) for piece in asked if isinstance(piece, Variable)}
        matches = [name for name in names if plain(name) in wanted_keys]
        if not matches:
            raise ConfigError(f"`visitor_field` is `{key}`, which is not in the log format.")
        slots[matches[0]] = operations.KEY
    return slots


def _steps(pieces: list[Variable | str], slots: dict[str, int]) -> Iterator[Step]:
    delimited = False
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        if isinstance(piece, str):
            if not delimited and (following or piece.strip()):
                yield Step(
                    operations.LITERAL, text=(piece if following else piece.rstrip()).encode()
                )
            continue
        slot = slots.get(piece.name, operations.SKIP)
        delimited = piece.pattern is None and isinstance(following, str)
        if piece.pattern is not None and slot == operations.TIME:
            yield Step(operations.STAMP, slot, piece.pattern)
        elif isinstance(following, str):
            delimited = True
            yield Step(operations.UNTIL, slot, following.encode())
        else:
            spaced = slot in (operations.AGENT, operations.REQUEST_LINE)
            yield Step(operations.REST if spaced else operations.WORD, slot)
