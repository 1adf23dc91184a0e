"""Finds the fields of one line inside the scanner, by a layout's table of steps."""

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, find, same, short_word
from smds_cli.read.scan.stamps import is_digit, is_letter, read_number, read_stamp
from smds_cli.schema import FIELDS

# A step is (operation, slot, start, end); the last two mark its text: a delimiter or a pattern.
LITERAL, UNTIL, WORD, REST, STAMP, CELL, JSON_VALUE, LOOSE_TAIL = range(8)
ONLY_IF, UNLESS, DROP_DASH, DROP_PORT, MAY_END = range(8, 13)
SLOT = {name: slot for slot, name in enumerate(FIELDS)}
"""Each field's place among a line's spans."""
SKIP, SLOTS = len(SLOT), len(SLOT) + 1
CLIENT, FORWARDED, KEY, AGENT = SLOT["visitor"], SLOT["forwarded"], SLOT["key"], SLOT["agent"]
TARGET, METHOD, REQUEST_LINE = SLOT["page"], SLOT["method"], SLOT["request"]
STATUS, TIME, REFERRER = SLOT["status"], SLOT["time"], SLOT["referrer"]
BYTES, DURATION = SLOT["bytes"], SLOT["duration"]
ABSENT = -1
"""As the start of a span: the format has no such field."""
MATCHED, OTHER_KIND = -1, -2

SPACE, TAB, QUOTE, BACKSLASH, COMMA, COLON, DASH, LESS = b' \t"\\,:-<'
OPEN, CLOSE, CLOSE_BRACE, BIG_T, BIG_A, ONE, DOT, QUESTION, SLASH = b"[]}TA1.?/"
NULL, MOZILLA, STDOUT, STDERR, HTTP, MS, RT = (
    int.from_bytes(word, "little")
    for word in (b"null", b"Mozilla/", b"stdout ", b"stderr ", b"http", b"ms", b"rt=")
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
def next_quote(data: Array, position: int, end: int) -> int:
    position = find(data, position, end, QUOTE, BACKSLASH)
    while position < end and byte_at(data, position) == BACKSLASH:
        position = find(data, position + 2, end, QUOTE, BACKSLASH)
    return position


@helper
def _closing_quote(data: Array, position: int, end: int) -> int:
    """Some servers do not escape quotes, so one closes a field only before a gap."""
    position = next_quote(data, position, end)
    while position + 1 < end and byte_at(data, position + 1) not in (SPACE, TAB):
        position = next_quote(data, position + 1, end)
    return position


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
def method_end(data: Array, start: int, end: int) -> int:
    """The space after a request line's method, or -1 if it does not start with one."""
    at = start
    while at < end and (0 <= byte_at(data, at) - BIG_A < 26 or byte_at(data, at) == DASH):
        at += 1
    return at if at - start >= 3 and at + 1 < end and byte_at(data, at) == SPACE else -1


@helper
def _put(spans: Array, slot: int, start: int, end: int) -> None:
    spans[2 * slot], spans[2 * slot + 1] = start, end


@helper
def _is_address(data: Array, start: int, stop: int) -> bool:
    """Only by its start, which rules out durations, ids and URLs."""
    mark = find(data, start, start + 5, DOT, COLON)
    return stop - start >= 7 and mark < start + 5 and byte_at(data, mark + 1) != SLASH


@helper
def _is_known_status(data: Array, start: int) -> bool:
    """Three digits that no server sends as a status are a duration or a size."""
    value, stop = read_number(data, start, start + 3, 3)
    return stop == start + 3 and (value % 100 < 10 or 400 <= value < 600 or value in (226, 999))


@helper
def _loose_number(data: Array, start: int, stop: int, spans: Array) -> None:
    """The size follows the status. A duration shows by its form: 0.031, rt=0.031 or 12ms."""
    if start == spans[2 * STATUS + 1] + 1:
        if read_number(data, start, stop, 18)[1] == stop:
            _put(spans, BYTES, start, stop)
    elif spans[2 * DURATION] == ABSENT:
        start += 3 * (short_word(data, start, min(3, stop - start)) == RT)
        after = read_number(data, start, stop, 6)[1]
        in_seconds = byte_at(data, after) == DOT and stop == after + 4
        in_seconds = in_seconds and read_number(data, after + 1, stop, 3)[1] == stop
        if after > start and (in_seconds or short_word(data, after, stop - after) == MS):
            _put(spans, DURATION, start, stop)


@helper
def _loose_tail(data: Array, position: int, end: int, spans: Array) -> bool:
    """Picks the request, the status and the usual headers out of whatever follows the time."""
    have_request = have_status = is_browser = False
    quoted_fields, last_start, last_stop = 0, position, position
    link_start = link_stop = ABSENT  # the quoted field that would be the referrer
    while position < end:
        here = byte_at(data, position)
        if here in (SPACE, TAB):
            position += 1
            continue
        start = position + (here == QUOTE)
        if here == QUOTE:
            stop = _closing_quote(data, start, end)
            if stop == end:  # cut short: harmless only once the agent is known
                return have_status and quoted_fields >= 2
        else:
            stop = find(data, start, end, SPACE, TAB)
        position = stop + (here == QUOTE) + 1
        if have_status:
            if here != QUOTE:
                _loose_number(data, start, stop, spans)
                continue
            quoted_fields += 1
            starts_like_browser = short_word(data, start, stop - start) == MOZILLA
            if not is_browser and (quoted_fields == 2 or starts_like_browser):
                _put(spans, AGENT, start, stop)
                _put(spans, REFERRER, link_start, link_stop)
                _put(spans, FORWARDED, ABSENT, ABSENT)
                is_browser = starts_like_browser
            elif (
                quoted_fields > 2
                and spans[2 * FORWARDED] == ABSENT
                and _is_address(data, start, stop)
            ):
                _put(spans, FORWARDED, start, stop)
            if link_start == ABSENT or short_word(data, link_start, 4) != HTTP:
                link_start, link_stop = start, stop
        elif stop - start == 3 and _is_known_status(data, start):
            have_status = have_request or spans[2 * REQUEST_LINE] != ABSENT
            _put(spans, STATUS, start, stop)
        elif here == QUOTE and not have_request:
            if byte_at(data, start) == SLASH and method_end(data, last_start, end) == last_stop:
                _put(spans, METHOD, last_start, last_stop)  # GET "/a" HTTP/1.1
                _put(spans, TARGET, start, stop)
                have_request = True
            else:
                _put(spans, REQUEST_LINE, start, stop)
                have_request = method_end(data, start, stop) >= 0
        last_start, last_stop = start, stop
    return have_status


@helper
def _json_value(data: Array, position: int, end: int) -> tuple[int, int, int]:
    """The value's text and the position after it. A list gives its first value."""
    listed = position < end and byte_at(data, position) == OPEN
    position += listed
    while position < end and byte_at(data, position) == SPACE:
        position += 1
    if position < end and byte_at(data, position) == QUOTE:
        start, stop = position + 1, next_quote(data, position + 1, end)
        position = stop + 1
    else:
        start = position
        stop = position = find(data, start, end, CLOSE if listed else COMMA, CLOSE_BRACE)
        if short_word(data, start, stop - start) == NULL:
            stop = start
    while listed and position < end:
        position = find(data, position, end, CLOSE, QUOTE)
        listed = byte_at(data, position) == QUOTE
        position = (next_quote(data, position + 1, end) if listed else position) + 1
    return start, stop, min(position, end)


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
    step = furthest = field_start = 0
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
            return MATCHED if _loose_tail(data, position, end, spans) else max(furthest, position)
        elif operation == MAY_END:
            if position >= end + tabbed:
                return MATCHED
        elif operation == CELL:
            good = position < end + tabbed
            if position < end and byte_at(data, position) == QUOTE:
                start += 1
                stop = _closing_quote(data, start, end)
                position = stop + 2
            else:
                stop = find(data, position, end, TAB, TAB if tabbed else SPACE)
                position = stop + 1
            while not tabbed and position < end and byte_at(data, position) == SPACE:
                position += 1
        elif operation == JSON_VALUE:
            start, stop, position = _json_value(data, position, end)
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
        elif operation == REST:
            position = end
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
            position = after if operation == STAMP else position
        elif good and slot == STATUS:
            good = _is_status(data, start, stop)
        if good:
            _put(spans, slot, start, stop)
            step += 1
            continue
        # User names and bare request lines may hold their own delimiter: try its next place.
        furthest = max(furthest, min(start, end))
        if step == 0 or steps[step - 1, 0] != UNTIL or slot not in (TIME, STATUS):
            return furthest
        step -= 1
        field_start = spans[2 * steps[step, 1]]
        position = resume = spans[2 * steps[step, 1] + 1] + 1
    return MATCHED
