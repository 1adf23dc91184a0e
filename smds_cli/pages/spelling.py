"""One spelling per URL, with private parts dropped or masked before anything is stored."""

import hashlib
import posixpath
import re
from urllib.parse import quote, unquote_to_bytes

from smds_cli.read.dialect import Dialect, Escapes

MAX_PAGE = 512
MAX_VALUE = 60
SCRIPT_KEYS = {b"_rsc", b"_data", b"wc-ajax", b"rest_route", b"doing_wp_cron"}
"""Frameworks mark with these the requests that their scripts make, prefetches among them."""

_CLEAN_PATH = re.compile(rb"(?:/(?!\.)[\w~.-]*+)++")
_BACKSLASH = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|(.))", re.DOTALL)
_JSON_ESCAPE = re.compile(rb"((?:\\u[0-9A-Fa-f]{4})+)|\\(.)", re.DOTALL)
_HAPROXY = re.compile(rb"#([0-9A-F]{2})")
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"v": b"\v", b"f": b"\f"}
_ORIGIN = re.compile(rb"(?:[A-Za-z][A-Za-z0-9+.-]*+://(?:[^/?#@]*+@)?([^/?#]*+))")
_BARE_HOST = re.compile(rb"([\w-]++(?:\.[\w-]++)++(?::\d+)?|localhost(?::\d+)?)(?=/)")
_PERCENT = re.compile(rb"%([0-9A-Fa-f]{2})?")
_SESSION_ID = re.compile(rb";[^/]*=[^/]*|/\([A-Z]\([^/]*\)\)(?=/)")  # Java's and ASP.NET's
_PLAIN_VALUE = re.compile(r"[\w./:(),-]+")
_EMAIL = re.compile(r"[\w.+%'-]{1,64}(?:@|%40|%2540)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")
_UUID = re.compile(r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_LONG_RUN = re.compile(r"[A-Za-z0-9_+=-]{20,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{20,}")
_PLAIN_WORD = re.compile(r"(?:^|[-_])[A-Za-z][a-z]{3,}(?:[-_]|$)")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_JUMP = re.compile(r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[0-9])")


def unescaped(raw: bytes, escapes: Escapes) -> bytes:
    """Undoes what the server did to a value in order to log it."""
    if escapes == "cloudfront":
        return unquote_to_bytes(raw)
    if escapes == "haproxy":
        return _HAPROXY.sub(lambda match: bytes.fromhex(match[1].decode()), raw)
    if b"\\" not in raw or escapes not in ("backslash", "json"):
        return raw

    def undo(match: re.Match[bytes]) -> bytes:
        if match[2]:
            return _CONTROLS.get(match[2], match[2])
        code = bytes.fromhex(match[1].decode().replace("\\u", ""))
        return code.decode("utf-16-be", "replace").encode() if escapes == "json" else code

    return (_JSON_ESCAPE if escapes == "json" else _BACKSLASH).sub(undo, raw)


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
        text = _EMAIL.sub("{email}", text)
    if _LONG_RUN.search(text):
        text = _LONG_RUN.sub(_masked_run, _UUID.sub("{token}", _JWT.sub("{token}", text)))
    return text


def _is_random(text: str) -> bool:
    """Words and dates rarely jump between lower case, upper case and digits; keys often do."""
    return 4 * len(_JUMP.findall(text)) >= len(text) or _HEX.fullmatch(text) is not None


def _masked_run(run: re.Match[str]) -> str:
    """A run with a plain word in it is a title, of which only a long random part is a key."""
    if _is_random(run[0]) and not _PLAIN_WORD.search(run[0]):
        return "{token}"
    return _LONG_WORD.sub(lambda word: "{token}" if _is_random(word[0]) else word[0], run[0])


def host_name(raw: bytes) -> str:
    name = re.sub(rb":\d*$", b"", raw[:255].strip(b'" ').lower()).rstrip(b".")
    # A bare address names no site of its own, and in some layouts it could be a client's.
    return "" if re.fullmatch(rb"[-_]|[\d.]+|\[.*", name) else printable(name)


class PageNamer:
    def __init__(self, query_keys: tuple[str, ...]) -> None:
        self._ranks = {key.lower().encode(): rank for rank, key in enumerate(query_keys)}

    def name(self, target: bytes, query: bytes, spelling: Dialect) -> tuple[str, str]:
        """The host, if the target brings one that counts, and the page."""
        if not query and len(target) <= MAX_PAGE and _CLEAN_PATH.fullmatch(target):
            return "", masked(target.decode())
        if spelling.events and b"/" not in target:  # an event's name, not a URL
            return "", _bounded(masked(printable(target[: 8 * MAX_PAGE])))
        target, host = unescaped(target, spelling.escapes), ""
        if origin := _ORIGIN.match(target) or _BARE_HOST.match(target):
            # In most logs only a client looking for a proxy names a host here.
            named = spelling.host_in_url or spelling.events or origin.re is _BARE_HOST
            host, target = host_name(origin[1]) if named else "", target[origin.end() :]
            target = target if target.startswith(b"/") else b"/" + target
        if spelling.decoded_path:
            path, _, own_query = target.partition(b"?") if not query else (target, b"", b"")
            path = path.replace(b"%", b"%25").replace(b"?", b"%3F").replace(b"#", b"%23")
        else:
            routed_by_hash = spelling.events and b"#/" in target
            path, _, own_query = (
                target if routed_by_hash else target.partition(b"#")[0]
            ).partition(b"?")
        query = own_query or unescaped(query, spelling.escapes).removeprefix(b"?")
        return host, (_path(path) or "/") + self._query(query, path.rpartition(b"/")[2].lower())

    def _query(self, query: bytes, script: bytes) -> str:
        kept = {}
        for pair in query[:4096].replace(b"&amp;", b"&").split(b"&"):
            key, _, raw = pair.partition(b"=")
            if key in SCRIPT_KEYS:
                return "?{script}"
            rank = self._ranks.get(key.lower(), self._ranks.get(script + b"?" + key.lower()))
            if rank is not None and len(raw) <= 3 * MAX_VALUE:
                value = printable(unquote_to_bytes(raw))
                if (
                    len(value) <= MAX_VALUE
                    and _PLAIN_VALUE.fullmatch(value)
                    and masked(value) == value
                ):
                    kept[rank] = f"{key.lower().decode()}={value}"
        return "?" + "&".join(kept[rank] for rank in sorted(kept)) if kept else ""


def _path(raw: bytes) -> str:
    def decode(match: re.Match[bytes]) -> bytes:
        byte = bytes.fromhex(match[1].decode()) if match[1] else b"%"
        return b"%%%02X" % byte[0] if byte in b"/?#%" else byte

    path = _SESSION_ID.sub(b"", _PERCENT.sub(decode, raw[: 8 * MAX_PAGE]))
    if b"/./" in path or b"/../" in path:
        path = posixpath.normpath(path).rstrip(b"/") + (b"/" if path.endswith(b"/") else b"")
    return _bounded(masked(printable(path)))


def _bounded(text: str) -> str:
    if len(text) > MAX_PAGE:
        return f"{text[:MAX_PAGE]}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return text
