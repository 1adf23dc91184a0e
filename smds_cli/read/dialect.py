"""How a format spells its values."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote_to_bytes

Escapes = Literal["backslash", "json", "haproxy", "w3c", "cloudfront", "none"]

_BACKSLASH = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|(.))", re.DOTALL)
_JSON_ESCAPE = re.compile(rb"((?:\\u[0-9A-Fa-f]{4})+)|\\(.)", re.DOTALL)
_HAPROXY = re.compile(rb"#([0-9A-F]{2})")
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"v": b"\v", b"f": b"\f"}


class Dialect(NamedTuple):
    """What it takes to turn a layout's raw values into visitors, pages and times."""

    escapes: Escapes = "backslash"
    loose_prefix: bool = False  # the client slot holds everything before the time
    decoded_path: bool = False  # the server has already undone percent-encoding
    host_in_url: bool = False
    client_has_port: bool = False  # always, even after an IPv6 address without brackets
    utc: bool = False  # stamps without a zone are UTC by the format's definition
    events: bool = False
    final_names: bool = False  # pages are named as in our results, host and all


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
