"""The one language in which users name pages. docs/guide.md describes it."""

import re
from collections.abc import Iterable

from smds_cli.pages.masking import MASKS
from smds_cli.pages.spelling import PageNamer, host_name, without_www

_HOST = re.compile(r"(?:[A-Za-z][\w+.-]*://)?([\w*-]+(?:\.[\w*-]+)+|localhost)(?::\d+)?(?=/)")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
_PLACEHOLDER = re.compile(r"(\{\w*\})")
_ONE_PART = "[^/?&]+?"


class PagePattern:
    """`*` is any text and `{name}` one folder, name or value.

    With no `?` it matches a path whatever its query, and with no host a page on any host. A `?` at
    the end asks for the path with no query.
    """

    def __init__(self, text: str, ignore_case: bool = False, literals: Iterable[str] = MASKS):
        flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        self._wants_no_query = text.endswith("?") and "/" in text
        text = text.removesuffix("?") if self._wants_no_query else text
        self._whole = _compiled({text, _as_stored(text)}, tuple(literals), flags)
        self._host: re.Pattern[str] | None = None
        self._page = self._whole
        self._is_url = _SCHEME.match(text) is not None
        if self._is_url and text.count("/") == 2:
            text += "/"
        if start := _HOST.match(text):
            page = text[start.end() :]
            self._host = _compiled([without_www(host_name(start[1].encode()))], (), flags)
            self._page = _compiled({page, _as_stored(page)}, tuple(literals), flags)

    @property
    def has_host(self) -> bool:
        return self._host is not None

    def matches(self, host: str, page: str) -> bool:
        path, _, query = page.partition("?")
        if query and self._wants_no_query:
            return False
        spellings = (page, path) if query else (page,)
        if any(map(self._whole.fullmatch, spellings)):
            return True
        # A pasted URL also serves for a log that names no hosts.
        on_host = self._host and (self._host.fullmatch(without_www(host)) if host else self._is_url)
        if on_host and any(map(self._page.fullmatch, spellings)):
            return True
        return bool(host) and any(self._whole.fullmatch(host + text) for text in spellings)


def _as_stored(text: str) -> str:
    """A browser's address bar percent-encodes what a stored page spells out."""
    path, mark, query = text.partition("?")
    if "%" not in path and not _SCHEME.match(path):
        return text
    url = PageNamer(()).name(path.encode(errors="replace"))
    return url.host + url.page + mark + query


def _compiled(texts: Iterable[str], literals: tuple[str, ...], flags: int) -> re.Pattern[str]:
    def between_stars(part: str) -> str:
        return "".join(
            _ONE_PART if number % 2 and piece not in literals else re.escape(piece)
            for number, piece in enumerate(_PLACEHOLDER.split(part))
        )

    alternatives = []
    for text in texts:
        first, *rest = map(between_stars, text.split("*"))
        # Taking each middle part at its first place keeps matching linear.
        middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
        alternatives.append(first + middle + (f".*{rest[-1]}" if rest else ""))
    return re.compile("|".join(alternatives), flags)


def wildcards(text: str) -> re.Pattern[str]:
    """For values that are no pages: only `*` is special, and letter case does not matter."""
    return _compiled([text], tuple(_PLACEHOLDER.findall(text)), re.DOTALL | re.IGNORECASE)
