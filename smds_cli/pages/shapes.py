"""The shape of a page's name: its parts, and the form of the text in each."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

MOST_MARKS, FEWEST_WITH_A_MARK = 20, 3
NAME, ID, SECTION, LANGUAGE = "{name}", "{id}", "{section}", "{lang}"
YEAR, MONTH, DAY = "{year}", "{month}", "{day}"
WORD, TWO_WORDS, SLUG, NUMBERED = "word", "two words", "slug", "{name}-{id}"
SHORT = (WORD, TWO_WORDS)
"""What a site's fixed pages are called: /cart, /about-us."""
ORDINARY = (*SHORT, SLUG, NUMBERED)
"""Forms that titles fall into by chance. Any other is a mark that the site's software put there."""

LANGUAGE_CODE = re.compile(r"/[a-z]{2}(?:[-_][a-zA-Z]{2})?")
_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")
_NUMBER = re.compile(r"\d[\d.,:_-]*")
_PREFIX = re.compile(r"(?:[@~]|[A-Za-z_]+:)(?=.)")  # of a member's page, or a wiki's namespace
_LEADING_NUMBER = re.compile(r"\d+([-_:.])")
_MARKED_NUMBER = re.compile(r"([^\W\d_]+[-_.]?)\d+|.*([-_.][a-z]{1,2}[-_]?)\d+", re.DOTALL)
_BETWEEN_WORDS = re.compile(r"[-_ +.]+")
_YEAR = re.compile(r"199\d|20[0-3]\d")
_DATE = re.compile(r"(?:199|20[0-3])\d[-_]?[01]\d(?:[-_]?[0-3]\d)?")


class Frame(NamedTuple):
    """What stands around the text that varies, such as `/` and `.html`, or `?id=` and nothing."""

    lead: str
    ending: str


def parts_of(page: str) -> list[str]:
    """The host, each folder and each query pair, with its mark. They join to the name again."""
    path, mark, query = page.partition("?")
    host, *folders = path.split("/")
    parts = [host, *["/" + folder for folder in folders]]
    if mark:
        first, *others = query.split("&")
        parts += ["?" + first, *["&" + pair for pair in others]]
    return parts


def framed(part: str) -> tuple[Frame, str] | None:
    """The frame and the text in it, unless no placeholder could stand there."""
    if part[0] == "/":
        ending = _ENDING.search(part, 2)
        frame, text = Frame("/", ending[0] if ending else ""), part[1 : ending and ending.start()]
    else:
        key, _, text = part.partition("=")
        frame = Frame(key + "=", "")
    return (frame, text) if text and "/" not in text else None


def form_of(text: str) -> str:
    if _NUMBER.fullmatch(text):
        return ID
    if prefix := _PREFIX.match(text):
        return prefix[0] + NAME
    if leading := _LEADING_NUMBER.match(text):
        return ID + leading[1] + NAME
    if text[-1].isdecimal():
        marked = _MARKED_NUMBER.fullmatch(text)
        return (marked[1] or NAME + marked[2]) + ID if marked else NUMBERED
    return (WORD, TWO_WORDS, SLUG)[len(_BETWEEN_WORDS.findall(text)[:2])]


def without_rare_marks(forms: list[str]) -> list[str]:
    """A mark that too few siblings share is chance, as in /iphone-15 or /10-tips."""
    sizes = Counter(forms)
    common = sorted(sizes, key=lambda form: (-sizes[form], form))[:MOST_MARKS]
    kept = {*ORDINARY, ID, *(form for form in common if sizes[form] >= FEWEST_WITH_A_MARK)}
    return [form if form in kept else NUMBERED if form.endswith(ID) else SLUG for form in forms]


def date_part(numbers: Collection[str], after: str) -> str | None:
    """The placeholder for these numbers if they are a part of dates. `after` is the name so far."""
    for before, placeholder, highest in ((YEAR, MONTH, 12), (MONTH, DAY, 31)):
        if after.endswith(before):
            fitting = [text.isdecimal() and int(text[:4]) <= highest for text in numbers]
            return placeholder if _mostly(fitting) else None
    for pattern, placeholder in ((_YEAR, YEAR), (_DATE, "{date}")):
        if _mostly([pattern.fullmatch(text) is not None for text in numbers]):
            return placeholder
    return None


def _mostly(flags: list[bool]) -> bool:
    """One mistyped address must not rename a whole archive."""
    return 4 * sum(flags) >= 3 * len(flags)
