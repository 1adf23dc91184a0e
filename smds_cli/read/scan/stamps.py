"""Reads timestamps inside the scanner, by patterns of one letter per part."""

import re

from smds_cli.exceptions import ConfigError
from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, same, short_word
from smds_cli.read.scan.zones import NO_ZONE, zone_offset

YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, MILLIS, OFFSET, EPOCH, NOON = range(10)
# Neighbouring lines mostly share their stamp up to the hour, so the last one's is kept.
LAST_START, LAST_SIZE, LAST_AT, LAST_STOP, LAST_PARTS = range(10, 15)
LAST_DATE, LAST_DAYS = 18, 19
PARTS = 20
UNSET = -(1 << 40)

# A pattern is strftime without the percent signs. Beyond that, `~` takes one separator,
# `f` an optional fraction, `F` bare fraction digits, and a backslash makes a letter literal.
# `Z` is `z`, or any other name for local time. `e` fails before an AM or PM that nothing reads.
ISO, CLF, SECONDS = b"Y~m~d~H:Mcfpz", b"d/b/Y~H:M:Sfz", b"s"
USUAL_PATTERNS = ISO + CLF + SECONDS
"""Every layout's text starts with these, and an empty pattern picks one of them."""
ISO_END, CLF_END, SECONDS_END = len(ISO), len(ISO + CLF), len(USUAL_PATTERNS)

_LETTERS = {
    **{letter: letter for letter in "YymdHIMSpbazZ"},
    "e": "d",
    "k": "H",
    "l": "I",
    "B": "b",
    "h": "b",
    "A": "a",
    "r": "I:M:S p",
    "P": "p",
    "s": "s",
    "F": "Y-m-d",
    "T": "H:M:S",
    "X": "H:M:S",
    "R": "H:M",
    "D": "m/d/y",
    "f": "F",
    "%": "%",
    "c": "a b d H:M:S Y",
}
_MONTHS = tuple(
    int.from_bytes(name, "little")
    for name in b"jan feb mar apr may jun jul aug sep oct nov dec".split()
)
_AM, _PM = (int.from_bytes(word, "little") for word in (b"am", b"pm"))
_LOWER = 0x20
_Y, _YY, _M, _D, _H, _H12, _MINUTE, _S, _NAME, _WEEKDAY, _P, _Z, _UNIX = b"YymdHIMSbapzs"
_MAYBE_SECONDS, _FRACTION, _DIGITS, _SEPARATOR, _LITERAL, _ANY_ZONE, _END = b"cfF~\\Ze"
_ZERO, _PLUS, _MINUS, _COLON, _SLASH, _DOT, _COMMA, _SPACE, _T, _A = b"0+-:/., Ta"


def time_pattern(strftime: str) -> bytes:
    def translate(match: re.Match[str]) -> str:
        if match[1] is None:
            return "\\" + match[0]
        if match[1] not in _LETTERS:
            raise ConfigError(f"smds cannot read `%{match[1]}` in the time format `{strftime}`.")
        return _LETTERS[match[1]]

    return re.sub(r"%-?(.)|[A-Za-z~\\]", translate, strftime).encode()


@helper
def is_digit(data: Array, position: int, end: int) -> bool:
    return position < end and 0 <= byte_at(data, position) - _ZERO <= 9


@helper
def is_letter(data: Array, position: int, end: int) -> bool:
    return position < end and 0 <= (byte_at(data, position) | _LOWER) - _A < 26


@helper
def read_number(data: Array, position: int, end: int, most: int) -> tuple[int, int]:
    value, end = 0, min(end, position + most)
    while is_digit(data, position, end):
        value = 10 * value + byte_at(data, position) - _ZERO
        position += 1
    return value, position


@helper
def _read_fraction(data: Array, position: int, end: int, parts: Array) -> int:
    value, after = read_number(data, position, end, 3)
    parts[MILLIS] = value * (100 if after == position + 1 else 10 if after == position + 2 else 1)
    return read_number(data, after, end, 9)[1]


@helper
def _next_word(data: Array, position: int, end: int) -> tuple[int, int]:
    """The first few letters that stand here, or after one space."""
    stop = start = position + (position < end and byte_at(data, position) == _SPACE)
    while is_letter(data, stop, min(end, start + 5)):
        stop += 1
    return start, stop


@helper
def _is_half_of_day(data: Array, start: int, stop: int) -> bool:
    return short_word(data, start, stop - start) | 0x2020 in (_AM, _PM)


@helper
def _read_zone(data: Array, position: int, end: int, parts: Array, any_name: bool) -> int:
    at, stop = _next_word(data, position, end)
    if stop > at:
        is_z = at == position == stop - 1 and byte_at(data, at) | _LOWER == _Z
        offset = 0 if is_z else zone_offset(data, at, stop)
        if offset != NO_ZONE:
            parts[OFFSET] = offset if parts[OFFSET] == UNSET else parts[OFFSET]
        elif not any_name or _is_half_of_day(data, at, stop):
            return position
        at = position = stop
    if is_digit(data, at + 1, end) and byte_at(data, at) in (_PLUS, _MINUS):
        hours, position = read_number(data, at + 1, end, 2)
        position += is_digit(data, position + 1, end) and byte_at(data, position) == _COLON
        minutes, position = read_number(data, position, end, 2)
        if hours > 18 or minutes > 59:
            return -1
        parts[OFFSET] = (3600 * hours + 60 * minutes) * (1 if byte_at(data, at) == _PLUS else -1)
    return position


@helper
def _read_epoch(data: Array, position: int, end: int, parts: Array) -> int:
    """Seconds, or milli-, micro- or nanoseconds: the number of digits tells which."""
    digits = read_number(data, position, end, 18)[1] - position
    digits += is_digit(data, position + digits, end)
    is_date = digits == 12 and byte_at(data, position) - _ZERO <= 2  # 202503130900, not 1976
    if digits < 9 or digits % 3 == 2 or is_date:
        return -1
    parts[EPOCH], position = read_number(data, position, end, 9 + digits % 3)
    position += is_digit(data, position + 1, end) and byte_at(data, position) == _DOT
    position = _read_fraction(data, position, end, parts)
    if is_digit(data, position + 1, end) and byte_at(data, position) == _DOT:
        position = read_number(data, position + 1, end, 9)[1]
    return position


@helper
def read_stamp(
    data: Array, position: int, end: int, text: Array, at: int, stop: int, parts: Array
) -> int:
    """Fills `parts` by the pattern `text[at:stop]`. Returns the position after, or -1."""
    stamp_start = position if at == stop else -1
    size = parts[LAST_SIZE]
    if (
        stamp_start >= 0
        and 0 < size < end - stamp_start
        and same(data, stamp_start, data, parts[LAST_START], size)
    ):
        for part in range(MINUTE):
            parts[part] = parts[LAST_PARTS + part]
        stamp_start, position, at, stop = -1, position + size, parts[LAST_AT], parts[LAST_STOP]
    elif at == stop:
        leading = read_number(data, position, end, 5)[1] - position
        at = 0 if leading == 4 else ISO_END if leading < 4 else CLF_END
        stop = ISO_END if leading == 4 else CLF_END if leading < 4 else SECONDS_END
    while at < stop and position >= 0:
        letter, here = byte_at(text, at), byte_at(data, position) if position < end else -1
        at += 1
        if letter in (_D, _H, _MINUTE, _S, _M, _H12, _Y, _YY):
            if letter == _MINUTE and stamp_start >= 0:
                parts[LAST_START], parts[LAST_SIZE] = stamp_start, position - stamp_start
                parts[LAST_AT], parts[LAST_STOP] = at - 1, stop
                for part in range(MINUTE):
                    parts[LAST_PARTS + part] = parts[part]
            start = position + (here == _SPACE)
            value, position = read_number(data, start, end, 4 if letter == _Y else 2)
            if position == start:
                return -1
            if letter == _Y:
                parts[YEAR] = value
            elif letter == _YY:
                parts[YEAR] = value + (2000 if value < 70 else 1900)
            elif letter in (_H, _H12):
                parts[HOUR] = value
            elif letter in (_D, _M):
                parts[DAY if letter == _D else MONTH] = value
            else:
                parts[SECOND if letter == _S else MINUTE] = value
        elif letter == _P:
            after = position + (here == _SPACE)
            word = short_word(data, after, min(2, end - after)) | 0x2020
            if word in (_AM, _PM):
                parts[NOON], position = 12 * (word == _PM), after + 2
        elif letter in (_NAME, _WEEKDAY):
            if letter == _NAME:
                word = short_word(data, position, min(3, end - position)) | 0x202020
                for month in range(12):
                    if word == _MONTHS[month]:
                        parts[MONTH] = month + 1
            while is_letter(data, position, end):
                position += 1
        elif letter == _SEPARATOR:
            if here not in (_COLON, _SPACE, _MINUS, _SLASH, _DOT, _T, _T | _LOWER):
                return -1
            position += 1
        elif letter == _FRACTION:
            if here in (_DOT, _COMMA) and is_digit(data, position + 1, end):
                position = _read_fraction(data, position + 1, end, parts)
        elif letter in (_Z, _ANY_ZONE):
            position = _read_zone(data, position, end, parts, letter == _ANY_ZONE)
        elif letter == _END:
            start, after = _next_word(data, position, end)
            if parts[NOON] == UNSET and 0 < parts[HOUR] <= 12:
                position = -1 if _is_half_of_day(data, start, after) else position
        elif letter == _MAYBE_SECONDS:
            if here == _COLON:
                parts[SECOND], position = read_number(data, position + 1, end, 2)
        elif letter == _UNIX:
            position = _read_epoch(data, position, end, parts)
        elif letter == _DIGITS:
            position = _read_fraction(data, position, end, parts)
        else:
            at += letter == _LITERAL
            position = position + 1 if here == byte_at(text, at - 1) else -1
    return position


@helper
def read_rest(data: Array, position: int, end: int, parts: Array) -> bool:
    """Reads a zone that the pattern left in a time's field. Fails at a word that could matter."""
    while is_digit(data, position, end) or (
        position < end and byte_at(data, position) in (_COLON, _DOT, _COMMA)
    ):
        position += 1
    if parts[OFFSET] == UNSET:
        position = _read_zone(data, position, end, parts, False)
    if position < 0:
        return False
    start, stop = _next_word(data, position, end)
    return start == stop or (parts[OFFSET] != UNSET and not _is_half_of_day(data, start, stop))


@helper
def clear_stamp(parts: Array) -> None:
    parts[YEAR] = parts[MONTH] = parts[DAY] = parts[MINUTE] = parts[SECOND] = parts[MILLIS] = 0
    parts[HOUR] = parts[OFFSET] = parts[EPOCH] = parts[NOON] = UNSET


@helper
def _days(year: int, month: int, day: int) -> int:
    leap = year % 4 == 0 and year != 2100
    last_day = 28 + leap if month == 2 else 30 + (month + month // 8) % 2
    if not (1 <= month <= 12 and 1 <= day <= last_day):
        return UNSET
    # Counting years from March puts the leap day last.
    year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
    return days - 719469


@helper
def to_seconds(parts: Array) -> int:
    """Seconds since 1970, or -1 for a time that does not exist or lies outside 1970-2105."""
    year, month, day, hour = parts[YEAR], parts[MONTH], parts[DAY], parts[HOUR]
    if parts[EPOCH] != UNSET:
        parts[OFFSET] = 0
        seconds = parts[EPOCH]
    else:
        date = year * 10000 + month * 100 + day
        if date != parts[LAST_DATE]:
            parts[LAST_DATE], parts[LAST_DAYS] = date, _days(year, month, day)
        if not date or not 0 <= hour < 24 or parts[MINUTE] > 59 or parts[SECOND] > 60:
            return -1
        if parts[NOON] != UNSET:
            hour = hour % 12 + parts[NOON]
        seconds = parts[LAST_DAYS] * 86400 + hour * 3600 + parts[MINUTE] * 60 + parts[SECOND]
        seconds -= 0 if parts[OFFSET] == UNSET else parts[OFFSET]
    return int(seconds) if 0 <= seconds < 4_291_000_000 else -1
