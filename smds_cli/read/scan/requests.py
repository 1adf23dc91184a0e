"""Finds the parts of a request line, such as `GET /a HTTP/1.1`."""

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, short_word

_HTTP, _ESCAPED_HTTP = (int.from_bytes(word, "little") for word in (b" HTTP/", b" HTTP\\"))
_SPACE, _DASH, _BIG_A = b" -A"


@helper
def method_end(data: Array, start: int, end: int) -> int:
    """The space after a request line's method, or -1 if it does not start with one."""
    at = start
    while at < end and (0 <= byte_at(data, at) - _BIG_A < 26 or byte_at(data, at) == _DASH):
        at += 1
    return at if at - start >= 3 and at + 1 < end and byte_at(data, at) == _SPACE else -1


@helper
def protocol_start(data: Array, gap: int, end: int) -> int:
    """The space before the protocol, or `end`. `gap` is the space after the method."""
    for size in (9, 7, 10, 8):  # " HTTP/1.1" or " HTTP/2", or either with its slash escaped
        if end - size > gap and short_word(data, end - size, 6) in (_HTTP, _ESCAPED_HTTP):
            return end - size
    return end
