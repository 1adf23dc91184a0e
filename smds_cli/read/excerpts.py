"""Shows the shape of a bad line.

Its format is unknown, so any word or number could be private. Only what is known to be harmless
stays. Every other word becomes `x`, and every other number `N`.
"""

import re

from smds_cli.pages.masking import masked, printable
from smds_cli.read.reader import BadLine

SHOWN = 150
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAY, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
_DATE = (
    rf"{_YEAR}[./-](?:[01]?\d|{_MONTH})[./-]{_DAY}|{_DAY}[./-]{_DAY}[./-]{_YEAR}"
    rf"|{_DAY}[ /-]{_MONTH}[ /-]{_YEAR}"
    rf"|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?{_MONTH}  ?{_DAY}(?:,? {_YEAR})?"
)
# These are dates only before a time. The month may be in another language, which is the fault.
_LOOSE_DATE = rf"{_DAY}/[^\W\d]{{3,4}}\.?/{_YEAR}|\d\d?[./-]\d\d?[./-]\d\d"
_CLOCK = (
    r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:\.\d{1,9}|,\d{3})?)?"
    rf"(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-][01]\d:?[0-5]\d))?(?: {_YEAR})?"
)
_TIME = rf"(?:(?:{_DATE}|{_LOOSE_DATE})[T :_-])?{_CLOCK}|(?<![/=-])(?:{_DATE})"
_METHOD = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|PROPFIND"
_STATUS = r"101|[23]0[0-8]|4[0-2]\d|431|444|451|499|5[0-2]\d"
_EDGE = r"""\s"',;|"""
_HARMLESS = (
    # A colon or a dot beside them may make these a piece of an address.
    rf"(?<![\w:.])(?:{_TIME})(?!\w|[:.@-]\w|::)",
    rf"(?<![^{_EDGE}=\[])(?:{_METHOD}|HTTP/\d(?:\.\d)?|https?(?=://))(?![^{_EDGE}\]:\\])",
    rf"""(?:(?<![^{_EDGE}])|(?<=":)|(?<=status=))(?:{_STATUS})(?![^{_EDGE}}}])""",
)
_JSON_KEY = r'[{,] ?\\?"@?[A-Za-z_][A-Za-z_.()-]{0,39}\\?" ?:'
_PIECE = re.compile(
    rf"(?P<key>{_JSON_KEY})|(?P<harmless>{'|'.join(_HARMLESS)})"
    r"|(?P<word>[0-9A-Za-z\x80-\U0010ffff]+)|.",
    re.DOTALL,
)


def excerpt(bad: BadLine) -> str:
    if bad.in_table:
        return f"row {bad.number + 1} below the header has {bad.advice}"
    stop = len(bad.text[: bad.stopped_at].decode(errors="replace"))
    pieces = list(_PIECE.finditer(bad.text.decode(errors="replace")))
    before = "".join(_shape(piece) for piece in pieces if piece.end() <= stop)[-SHOWN // 2 :]
    after = "".join(_shape(piece) for piece in pieces if piece.end() > stop)
    return f"{before}<parsing stopped here>{after[: SHOWN - len(before)]}"


def _shape(piece: re.Match[str]) -> str:
    if piece["word"]:
        return "N" if piece[0].isdigit() else "x"
    if piece["key"]:
        return masked(piece[0])
    return printable(piece[0].replace("\t", r"\t").encode())


def located(bad: BadLine) -> str:
    return excerpt(bad) if bad.in_table else f"line {bad.number + 1}: {excerpt(bad)}"
