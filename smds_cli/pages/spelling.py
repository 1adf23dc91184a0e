"""One spelling per URL, with private parts dropped or masked before anything is stored."""

import hashlib
import math
import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from smds_cli.pages.accounts import without_secrets
from smds_cli.pages.masking import MAX_VALUE, masked, masked_page, printable, without_hidden_query
from smds_cli.pages.software import software

MAX_PAGE = 512
MAX_QUERY = 4096

_CLEAN_PATH = re.compile(rb"(?:/(?!\.)[\w~.-]*+)++")
_SCHEME_AND_HOST = re.compile(rb"(?:[A-Za-z][A-Za-z0-9+.-]*+://(?:[^/?#@]*+@)?([^/?#]*+))")
_BARE_HOST = re.compile(rb"([\w-]++(?:\.[\w-]++)++(?::\d+)?|localhost(?::\d+)?)(?=/)")
# With no slash, or else prose: it has a space, and no host, leading slash or query.
_EVENT_NAME = re.compile(rb"[^/]*+|(?![^/]*(?://|\.\w++/))(?!/)[^=\s]++\s[^=]*+")
_PERCENT = re.compile(rb"%([0-9A-Fa-f]{2})?")
_SESSION_ID = re.compile(rb"(?<!&amp);[^/]*=[^/]*|/\([A-Z]\([^/]*\)\)(?=/)")  # Java, ASP.NET
_QUERY_MARK = re.compile(rb"\?(?=[A-Za-z0-9&]|[^?]*=)")  # any other is part of a title
_FURTHER_PAIRS = re.compile(rb";\w+=.*", re.DOTALL)  # some forums part pairs with semicolons
_CUT_END = re.compile(r"…[0-9a-f]{8}")
_PLAIN_VALUE = re.compile(r"[\w./:(),-][\w./:(),&'\u2019! -]*")
ROUTE_MARK = "{route}"
"""Ends the query of a page that an app's router fetched, perhaps only to have it ready."""


class Url(NamedTuple):
    host: str  # empty unless the URL brings one
    page: str
    query: bytes = b""  # all of it, which must not be stored

    @property
    def lost_query(self) -> bool:
        """Whether the page's name leaves out any of the query."""
        return bool(self.query) and self.query.count(b"&") >= self.page.partition("?")[2].count("=")


def host_name(raw: bytes) -> str:
    name = re.sub(rb":\d*$", b"", raw[:255].strip(b'" ').lower()).rstrip(b".")
    # A bare address names no site of its own, and in some layouts it could be a client's.
    return "" if re.fullmatch(rb"[-_]|[\d.]+|\[.*", name) else printable(name)


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def without_route_mark(page: str) -> str:
    return page[: -len(ROUTE_MARK) - 1] if page.endswith(ROUTE_MARK) else page


def plain_name(text: bytes) -> str:
    """A name that is no URL, or a page that has been named before."""
    name = printable(text[: 8 * MAX_PAGE])
    path, _, query = name.partition("?")
    if "=" not in query:
        path, query = name, ""
    kept = "&".join(pair for pair in query.split("&") if _is_public(pair.partition("=")[2]))
    if path.startswith("/") or "%3F" in path.upper():  # elsewhere, `&b=c` is part of the name
        path = without_hidden_query(path)
    path = without_secrets(path) if "=" in path else path
    return masked_page(_bounded(masked(path)) + (kept and "?" + kept))


def _is_public(value: str) -> bool:
    return masked(value) == value


def query_pairs(query: bytes) -> list[tuple[bytes, bytes]]:
    pairs = query[:MAX_QUERY].replace(b"&amp;", b"&").split(b"&")
    return [pair.partition(b"=")[::2] for pair in pairs]


class PageNamer:
    def __init__(self, query_keys: tuple[str, ...]) -> None:
        self._ranks = {key.lower().encode(): rank for rank, key in enumerate(query_keys)}
        self._script_keys = {key.encode() for key in software().script_keys}
        self._route_keys = {key.encode() for key in software().route_keys}

    def name(
        self,
        target: bytes,
        query: bytes = b"",
        *,
        decoded: bool = False,
        is_event: bool = False,
        is_name: bool = False,
    ) -> Url:
        """`decoded` says that the server has already undone the path's percent-encoding.

        With `is_name`, an event is a URL only if it starts like one.
        """
        if not query and len(target) <= MAX_PAGE and _CLEAN_PATH.fullmatch(target):
            return Url("", masked_page(masked(target.decode())))
        is_name = is_name and not target.startswith(b"/") and not _SCHEME_AND_HOST.match(target)
        if is_name or (is_event and _EVENT_NAME.fullmatch(target)):
            return Url("", self._event(target))
        host = ""
        if start := _SCHEME_AND_HOST.match(target) or _BARE_HOST.match(target):
            host, target = host_name(start[1]), target[start.end() :]
            target = target if target.startswith(b"/") else b"/" + target
        if decoded:
            mark = None if query else _QUERY_MARK.search(target)
            path, own_query = (
                (target[: mark.start()], target[mark.end() :]) if mark else (target, b"")
            )
            path = path.replace(b"%", b"%25").replace(b"?", b"%3F").replace(b"#", b"%23")
        else:
            routed_by_hash = is_event and b"#/" in target
            path, _, own_query = (
                target if routed_by_hash else target.partition(b"#")[0]
            ).partition(b"?")
        query = own_query or query.removeprefix(b"?")
        kept = self._query(query, path.rpartition(b"/")[2].lower()) if query else ""
        return Url(host, masked_page((_path(path) or "/") + kept), query)

    def _event(self, name: bytes) -> str:
        head, _, query = name.partition(b"?")
        if b"=" not in query:
            return plain_name(name)
        return (plain_name(head) or "/") + masked_page(self._query(query, head.lower()))

    def _query(self, query: bytes, script: bytes) -> str:
        kept: dict[float, str] = {}
        for key, raw in query_pairs(query):
            if key in self._script_keys:
                return "?{script}"
            if key in self._route_keys:
                kept[math.inf] = ROUTE_MARK
            rank = self._ranks.get(key.lower(), self._ranks.get(script + b"?" + key.lower()))
            raw = _FURTHER_PAIRS.sub(b"", raw) if rank is not None else raw
            if rank is not None and len(raw) <= 3 * MAX_VALUE:
                value = printable(unquote_to_bytes(raw.replace(b"+", b" "))).strip()
                if len(value) <= MAX_VALUE and _PLAIN_VALUE.fullmatch(value) and _is_public(value):
                    kept[rank] = f"{key.lower().decode()}={value.replace('&', '%26')}"
        return "?" + "&".join(kept[rank] for rank in sorted(kept)) if kept else ""


def _path(raw: bytes) -> str:
    def decode(match: re.Match[bytes]) -> bytes:
        byte = bytes.fromhex(match[1].decode()) if match[1] else b"%"
        return b"%%%02X" % byte[0] if byte in b"/?#%" else byte

    path = _SESSION_ID.sub(b"", _PERCENT.sub(decode, raw[: 8 * MAX_PAGE]))
    text = without_hidden_query(printable(path))
    if "/./" in text or "/../" in text:
        text = posixpath.normpath(text).rstrip("/") + ("/" if text.endswith("/") else "")
    return _bounded(masked(text))


def _bounded(text: str) -> str:
    if len(text) > MAX_PAGE and not _CUT_END.fullmatch(text, MAX_PAGE):
        return f"{text[:MAX_PAGE]}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return text
