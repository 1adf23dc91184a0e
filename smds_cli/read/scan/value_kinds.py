"""Tells by its look what a value may be: a status, a method, an agent and so on."""

from functools import lru_cache

from smds_cli.jit import helper, kernel
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, padded, short_word
from smds_cli.read.scan.requests import method_end, protocol_start
from smds_cli.read.scan.stamps import is_digit, is_letter, read_number

KINDS = (
    *("other", "blank", "zero", "status", "clock", "address"),
    *("method", "method_or_word", "request", "browser", "product"),
)
OTHER, BLANK, ZERO, STATUS, CLOCK, ADDRESS = range(6)
METHOD, METHOD_OR_WORD, REQUEST, BROWSER, PRODUCT = range(6, len(KINDS))

_METHODS, _METHOD_WORDS = (
    tuple(int.from_bytes(word, "little") for word in words.split())
    for words in (b"GET POST HEAD", b"GET POST HEAD PUT DELETE PATCH OPTIONS")
)
_NULL, _MOZILLA, _MINUS_ONE = (
    int.from_bytes(word, "little") for word in (b"null", b"Mozilla", b"-1")
)
_UPPER = 0x5F5F5F5F5F5F5F5F
_DASH, _DOT, _COLON, _SPACE, _SLASH, _BACKSLASH, _UNDERSCORE, _A, _V = b"-.: /\\_av"
_BRACKET, _SEMICOLON, _PLUS = b"(;+"
_LONGEST_NAME = 64


def kind_of_text(text: str) -> int:
    # Only a value's two ends count, and long ones would fill the cache.
    return _kind_of_short(text if len(text) < 256 else text[:128] + text[-16:])


@lru_cache(4096)
def _kind_of_short(text: str) -> int:
    raw = text.encode(errors="replace")
    return _kind(padded(raw), len(raw))


@kernel
def _kind(data: Array, size: int) -> int:
    return value_kind(data, 0, size)


@helper
def value_kind(data: Array, start: int, stop: int) -> int:
    word = short_word(data, start, stop - start)
    if word in (0, _DASH, _NULL):
        return BLANK
    if word == _MINUS_ONE:
        return ZERO
    if _is_address(data, start, stop):
        return ADDRESS
    if is_digit(data, start, stop):
        number, after = read_number(data, start, stop, 4)
        if number == 0 and after == stop:
            return ZERO
        if after == start + 3 and (after == stop or byte_at(data, after) in (_DOT, _SPACE)):
            return STATUS
        is_clock = after <= start + 2 and after < stop and byte_at(data, after) == _COLON
        return CLOCK if is_clock else OTHER
    if word in _METHODS:
        return METHOD
    if word & _UPPER in _METHOD_WORDS:
        return METHOD_OR_WORD
    if short_word(data, start, min(7, stop - start)) == _MOZILLA:
        return BROWSER
    gap = method_end(data, start, stop)
    if gap >= 0 and protocol_start(data, gap, stop) < stop:
        return REQUEST
    end = _name_end(data, start, stop)
    return PRODUCT if end > start and _has_version(data, end, stop) else OTHER


@helper
def is_agent(data: Array, start: int, stop: int) -> bool:
    """Such as curl/8.5, Demo Bot or Twitterbot; no URL, host, id, cookie or cache status."""
    end = _name_end(data, start, stop)
    if end == start:
        return False
    if end < stop:
        goes_on = byte_at(data, end) in (_SPACE, _BRACKET, _SEMICOLON, _PLUS)
        return goes_on or _has_version(data, end, stop)
    has_lower_case = False
    for at in range(start, stop):
        if is_digit(data, at, stop) or byte_at(data, at) == _DOT:
            return False
        has_lower_case |= byte_at(data, at) >= _A
    return has_lower_case


@helper
def _name_end(data: Array, start: int, stop: int) -> int:
    if not is_letter(data, start, stop):
        return start
    at, stop = start, min(stop, start + _LONGEST_NAME)
    while at < stop and (
        is_letter(data, at, stop)
        or is_digit(data, at, stop)
        or byte_at(data, at) in (_DASH, _DOT, _UNDERSCORE)
    ):
        at += 1
    return at


@helper
def _has_version(data: Array, at: int, stop: int) -> bool:
    at += at < stop and byte_at(data, at) == _BACKSLASH  # JSON may escape a slash
    is_slash = at + 1 < stop and byte_at(data, at) == _SLASH
    return is_slash and is_digit(data, at + 1 + (byte_at(data, at + 1) | 0x20 == _V), stop)


@helper
def _is_address(data: Array, start: int, stop: int) -> bool:
    """By its start: three numbers with dots, or the first group of an IPv6 address."""
    at = start
    while at < min(stop, start + 4) and (
        is_digit(data, at, stop) or 0 <= (byte_at(data, at) | 0x20) - _A < 6
    ):
        at += 1
    if at + 1 < stop and byte_at(data, at) == _COLON:
        return at == start + 4 or byte_at(data, at + 1) == _COLON
    at = start
    for _ in range(3):
        after = read_number(data, at, stop, 3)[1]
        if after in (at, stop) or byte_at(data, after) != _DOT:
            return False
        at = after + 1
    return True
