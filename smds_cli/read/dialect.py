"""How a format spells its values."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote_to_bytes

Escapes = Literal["backslash", "json", "haproxy", "w3c", "cloudfront", "cloudfront-json", "none"]

_BACKSLASH = re.compile(rb"\\(?:x(?P<byte>[0-9A-Fa-f]{2})|(?P<letter>.))", re.DOTALL)
_JSON_ESCAPE = re.compile(rb"(?:\\u[0-9A-Fa-f]{4})+|" + _BACKSLASH.pattern, re.DOTALL)
_HAPROXY = re.compile(rb"#([0-9A-F]{2})")
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"v": b"\v", b"f": b"\f"}


class Dialect(NamedTuple):
    """What it takes to turn a layout's raw values into visitors, pages and times."""

    escapes: Escapes = "backslash"
    loose_prefix: bool = False  # the client slot holds everything before the time
    decoded_path: bool = False  # the server has already undone percent-encoding
    quoted_headers: bool = False  # they keep the quotes that they had in a text log
    client_has_port: bool = False  # always, even after an IPv6 address without brackets
    utc: bool = False  # stamps without a zone are UTC by the format's definition
    events: bool = False
    event_names: bool = False  # their column is one of names, not of URLs
    final_names: bool = False  # pages are named as in our results, host and all

    @property
    def is_json(self) -> bool:
        return self.escapes.endswith("json")


def unescaped(raw: bytes, escapes: Escapes) -> bytes:
    """Undoes what the server did to a value in order to log it."""
    if escapes == "cloudfront-json":
        return unquote_to_bytes(unescaped(raw, "json"))
    if escapes == "cloudfront":
        return unquote_to_bytes(raw)
    if escapes == "haproxy":
        return _HAPROXY.sub(lambda match: bytes.fromhex(match[1].decode()), raw)
    if b"\\" not in raw or escapes not in ("backslash", "json"):
        return raw
    return (_JSON_ESCAPE if escapes == "json" else _BACKSLASH).sub(_undone, raw)


def _undone(escape: re.Match[bytes]) -> bytes:
    if escape["letter"]:
        return _CONTROLS.get(escape["letter"], escape["letter"])
    if escape["byte"]:
        return bytes.fromhex(escape["byte"].decode())
    units = bytes.fromhex(escape[0].decode().replace("\\u", ""))
    return units.decode("utf-16-be", "replace").encode()


def header_text(raw: bytes, dialect: Dialect) -> bytes:
    """A header as the client sent it. W3C logs add a layer of percent-encoding to some."""
    text = unescaped(raw, dialect.escapes)
    if dialect.escapes in ("w3c", "cloudfront", "cloudfront-json"):
        return unquote_to_bytes(text.replace(b"+", b" ") if dialect.escapes == "w3c" else text)
    return text
