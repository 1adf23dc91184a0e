"""Finds the fields of one line inside the scanner, by a layout's table of steps."""

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.loose import loose_tail
from smds_cli.read.scan.machine import byte_at, find, same, short_word
from smds_cli.read.scan.requests import method_end
from smds_cli.read.scan.spans import (
    ABSENT,
    METHOD,
    REQUEST_LINE,
    STATUS,
    TARGET,
    TIME,
    closing_quote,
    next_quote,
    put,
)
from smds_cli.read.scan.stamps import is_digit, is_letter, read_number, read_rest, read_stamp

# A step is (operation, slot, start, end); the last two mark its text: a delimiter or a pattern.
LITERAL, UNTIL, WORD, REST, STAMP, CELL, JSON_VALUE, LOOSE_TAIL = range(8)
ONLY_IF, UNLESS, DROP_DASH, DROP_PORT, MAY_END = range(8, 13)
WITH_WRAPPER = 13
"""As the first step: the syslog header is part of the format."""
SPACED = 14
"""A field that may hold spaces. Its text is the number of words after it, then what ends those."""
REQUEST_OR_PAGE = 15
"""As the last step: what was taken for the request line may be a bare path, or an id."""
MATCHED, OTHER_KIND = -1, -2
MOST_RETRIES = 64  # each may search the rest of the line

SPACE, TAB, QUOTE, BACKSLASH, COMMA, COLON, DASH, LESS = b' \t"\\,:-<'
OPEN, CLOSE, CLOSE_BRACE, BIG_T, ONE, DOT, QUESTION, SLASH = b"[]}T1.?/"
NULL, STDOUT, STDERR = (
    int.from_bytes(word, "little") for word in (b"null", b"stdout ", b"stderr ")
)


@helper
def skip_wrapper(data: Array, start: int, end: int) -> int:
    """Steps over a syslog or CRI header, if the line has one."""
    if end - start < 20:
        return start
    at = start
    if byte_at(data, at) == LESS:
        at = read_number(data, at + 1, end, 3)[1] + 1
        if byte_at(data, at) == ONE and byte_at(data, at + 1) == SPACE:  # RFC 5424
            for _ in range(6):
                at = find(data, at, end, SPACE, SPACE) + 1
            while at < end and byte_at(data, at) == OPEN:
                at = find(data, at, end, CLOSE, CLOSE) + 1
            return min(find(data, at, end, SPACE, SPACE) + 1, end)
    if byte_at(data, at + 3) == SPACE and byte_at(data, at + 9) == COLON:  # Mar  5 10:00:00
        at += 16
    elif byte_at(data, at + 10) == BIG_T and byte_at(data, at + 4) == DASH:
        at = find(data, at, end, SPACE, SPACE) + 1
        if short_word(data, at, min(7, end - at)) in (STDOUT, STDERR):
            return min(find(data, at + 7, end, SPACE, SPACE) + 1, end)
    else:
        return start
    for _ in range(2):  # an optional host, then "program:"
        at = find(data, at, end, SPACE, SPACE) + 1
        if at < end and byte_at(data, at - 2) == COLON:
            return at
    return start


@helper
def _delimiter(data: Array, position: int, end: int, text: Array, at: int, size: int) -> int:
    # Spaces are everywhere, so the search is for the byte after one, where there is such a byte.
    lead = int(size > 1 and byte_at(text, at) == SPACE)
    first, position = byte_at(text, at + lead), position + lead
    while True:
        if first == QUOTE:
            position = next_quote(data, position, end)
        else:
            position = find(data, position, end, first, first)
        if position - lead + size > end:
            return -1
        in_list = size == 1 and first == SPACE and byte_at(data, max(position - 1, 0)) == COMMA
        if not in_list and same(data, position - lead, text, at, size):
            return position - lead
        position += 1


@helper
def _spaced_end(data: Array, position: int, end: int, text: Array, at: int, size: int) -> int:
    """Counts the words back from the next sure place: a delimiter, or the line's end."""
    stop = _delimiter(data, position, end, text, at + 1, size - 1) if size > 1 else end
    words = byte_at(text, at)
    while words and stop > position:
        stop -= 1
        words -= byte_at(data, stop) == SPACE and byte_at(data, max(stop - 1, 0)) != COMMA
    return -1 if words else stop


@helper
def _request_or_page(data: Array, spans: Array) -> None:
    start, stop = spans[2 * REQUEST_LINE], spans[2 * REQUEST_LINE + 1]
    if method_end(data, start, stop) >= 0:
        return
    if spans[2 * TARGET] == ABSENT:
        escaped = byte_at(data, start) == BACKSLASH
        is_word = not escaped and find(data, start, stop, SPACE, SPACE) == stop
        if not is_word and byte_at(data, start + escaped) != SLASH:
            return
        put(spans, TARGET, start, stop)
    put(spans, REQUEST_LINE, ABSENT, ABSENT)


@helper
def _trimmed(data: Array, start: int, stop: int) -> tuple[int, int]:
    while start < stop and byte_at(data, start) <= SPACE:
        start += 1
    while start < stop and byte_at(data, stop - 1) <= SPACE:
        stop -= 1
    return start, stop


@helper
def json_value(data: Array, position: int, end: int) -> tuple[int, int, int]:
    """The value's text and the position after it. A list gives its first value."""
    listed = position < end and byte_at(data, position) == OPEN
    position += listed
    while position < end and byte_at(data, position) <= SPACE:
        position += 1
    if position < end and byte_at(data, position) == QUOTE:
        start, stop = position + 1, next_quote(data, position + 1, end)
        position = stop + 1
    else:
        start = position
        stop = position = find(data, start, end, COMMA, CLOSE if listed else CLOSE_BRACE)
        start, stop = _trimmed(data, start, stop)
        if short_word(data, start, stop - start) == NULL:
            stop = start
        position = start if listed else position
    depth = int(listed)
    while depth and position < end:
        here = byte_at(data, position)
        depth += (here == OPEN) - (here == CLOSE)
        position = (next_quote(data, position + 1, end) if here == QUOTE else position) + 1
    return start, min(stop, end), min(position, end)


@helper
def _is_status(data: Array, start: int, stop: int) -> bool:
    """200 or 200.0, or what servers write when there was no response: -, -1, 0 or nothing."""
    if stop - start == 3 or (stop - start == 5 and byte_at(data, start + 3) == DOT):
        return read_number(data, start, stop, 3)[1] == start + 3
    return stop - start < 3 and not is_letter(data, start, stop)


@helper
def find_fields(
    data: Array, position: int, end: int, steps: Array, text: Array, spans: Array, parts: Array
) -> int:
    """Fills `spans` and `parts`. Returns MATCHED, OTHER_KIND or the position where it failed."""
    tabbed = steps[0, 0] == CELL and find(data, position, end, TAB, TAB) < end
    step = furthest = field_start = retries = 0
    resume = -1
    while step < len(steps):
        operation, slot, at, text_end = (
            steps[step, 0],
            steps[step, 1],
            steps[step, 2],
            steps[step, 3],
        )
        size, start, stop, good = text_end - at, position, end, True
        if operation == UNTIL:
            field_start = start = position if resume < 0 else field_start
            stop = _delimiter(data, max(position, resume), end, text, at, size)
            if stop < 0:
                return max(furthest, start)
            position, resume = stop + size, -1
        elif operation == LOOSE_TAIL:
            good = loose_tail(data, position, end, byte_at(text, at), spans)
            return MATCHED if good else max(furthest, position)
        elif operation == MAY_END:
            if position >= end + tabbed:
                return MATCHED
        elif operation == CELL:
            good = position < end + tabbed
            if position < end and byte_at(data, position) == QUOTE:
                start += 1
                stop = closing_quote(data, start, end)
                position = stop + 2
            else:
                stop = find(data, position, end, TAB, TAB if tabbed else SPACE)
                position = stop + 1
            while not tabbed and position < end and byte_at(data, position) == SPACE:
                position += 1
        elif operation == JSON_VALUE:
            start, stop, position = json_value(data, position, end)
            if slot == METHOD:
                start, stop = _trimmed(data, start, stop)
        elif operation in (LITERAL, ONLY_IF, UNLESS):
            good = position + size <= end and same(data, position, text, at, size)
            if operation == LITERAL:
                position += size
            elif good == (operation == UNLESS):
                return OTHER_KIND
            else:
                good = True
        elif operation == WORD:
            stop = position = find(data, position, end, SPACE, TAB)
            while stop < end and byte_at(data, max(stop - 1, 0)) == COMMA:
                stop = position = find(data, stop + 1, end, SPACE, TAB)
        elif operation == REST:  # with a text, only up to the closing quote, if there is one
            stop, position = next_quote(data, start, end) if size else end, end
        elif operation == SPACED:
            stop = _spaced_end(data, position, end, text, at, size)
            good, position = stop >= 0, stop + 1
        elif operation == REQUEST_OR_PAGE:
            _request_or_page(data, spans)
        elif operation == DROP_PORT:
            start, stop = spans[2 * slot], spans[2 * slot + 1]
            colon = stop - 1
            while colon > start and is_digit(data, colon, stop):
                colon -= 1
            stop = colon if colon > start and byte_at(data, colon) == COLON else stop
        elif operation == DROP_DASH:
            start, stop = spans[2 * slot], spans[2 * slot + 1]
            unset = start < stop and find(data, start, stop, QUESTION, QUESTION) == stop
            stop -= unset and byte_at(data, stop - 1) == DASH
        if good and slot == TIME:
            start += operation != STAMP and start < stop and byte_at(data, start) == OPEN
            after = read_stamp(data, start, stop, text, at, text_end, parts)
            good = after >= 0 and not is_digit(data, after, stop)
            if operation == STAMP:
                position = after
            elif good and after < stop:
                good = read_rest(data, after, stop, parts)
        elif good and slot == STATUS:
            good = _is_status(data, start, stop)
        if good:
            put(spans, slot, start, stop)
            step += 1
            continue
        # User names and bare request lines may hold their own delimiter: try its next place.
        furthest = max(furthest, min(start, end))
        retries += slot == STATUS
        if step == 0 or steps[step - 1, 0] != UNTIL or slot not in (TIME, STATUS):
            return furthest
        if retries > MOST_RETRIES:
            return furthest
        step -= 1
        field_start = spans[2 * steps[step, 1]]
        position = resume = spans[2 * steps[step, 1] + 1] + 1
    return MATCHED
