"""Reads what follows the time in an Apache-like line, whatever extra fields it has."""

import re

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, find, short_word
from smds_cli.read.scan.requests import method_end
from smds_cli.read.scan.spans import (
    ABSENT,
    AGENT,
    BYTES,
    DURATION,
    FORWARDED,
    METHOD,
    REFERRER,
    REQUEST_LINE,
    STATUS,
    TARGET,
    closing_quote,
    put,
)
from smds_cli.read.scan.stamps import read_number
from smds_cli.read.scan.value_kinds import is_agent

SPACE, TAB, QUOTE, COLON, DASH, DOT, SLASH, BRACKET = b' \t":-./['
MOZILLA, HTTP, MS, RT, UNKNOWN_HOP = (
    int.from_bytes(word, "little") for word in (b"Mozilla/", b"http", b"ms", b"rt=", b"unknown,")
)
# The registered statuses, and those of nginx and Cloudflare, each range as its first and last.
_IN_USE = (
    *((101, 101), (200, 207), (300, 304), (307, 308), (400, 418), (421, 426), (428, 429)),
    *((431, 431), (444, 444), (451, 451), (499, 508), (520, 526)),
)
_THREE_NUMBERS = re.compile(rb' HTTP/[\d.]+" (\d{1,9}) (\d{1,18}|-) (?:\d+|-)\s')
UNTOLD, STATUS_FIRST, STATUS_SECOND = range(3)


def status_place(head: bytes) -> int:
    """Among three numbers after the request, by the log's first line that shows it."""
    for numbers in _THREE_NUMBERS.findall(head):
        first, second = (
            number.isdigit() and any(low <= int(number) <= high for low, high in _IN_USE)
            for number in numbers
        )
        if first != second:
            return STATUS_FIRST if first else STATUS_SECOND
    return UNTOLD


@helper
def _may_be_hops(data: Array, start: int, stop: int) -> bool:
    """Only by its start, which rules out durations, ids and URLs."""
    if short_word(data, start, stop - start) == UNKNOWN_HOP:
        return True
    start += byte_at(data, start) == BRACKET
    mark = find(data, start, start + 5, DOT, COLON)
    return stop - start >= 7 and mark < start + 5 and byte_at(data, mark + 1) != SLASH


@helper
def _is_known_status(data: Array, start: int) -> bool:
    """Three digits that no server sends as a status are a duration or a size."""
    value, stop = read_number(data, start, start + 3, 3)
    return stop == start + 3 and (value % 100 < 10 or 400 <= value < 600 or value in (226, 999))


@helper
def _is_in_use(status: int) -> bool:
    found = False
    for first, last in _IN_USE:
        found |= first <= status <= last
    return found


@helper
def _rival_status(data: Array, start: int, end: int) -> int:
    """The status that stands here with a size after it, or 0."""
    status, stop = read_number(data, start, end, 4)
    if stop != start + 3 or stop + 1 >= end or byte_at(data, stop) not in (SPACE, TAB):
        return 0
    after = read_number(data, stop + 1, end, 18)[1] + (byte_at(data, stop + 1) == DASH)
    has_size = after > stop + 1 and (after >= end or byte_at(data, after) in (SPACE, TAB))
    return status if has_size and _is_in_use(status) else 0


@helper
def _loose_number(data: Array, start: int, stop: int, spans: Array) -> None:
    """The size follows the status. A duration shows by its form: 0.031, rt=0.031 or 12ms."""
    if start == spans[2 * STATUS + 1] + 1:
        if read_number(data, start, stop, 18)[1] == stop:
            put(spans, BYTES, start, stop)
    elif spans[2 * DURATION] == ABSENT:
        start += 3 * (short_word(data, start, min(3, stop - start)) == RT)
        after = read_number(data, start, stop, 6)[1]
        in_seconds = byte_at(data, after) == DOT and stop == after + 4
        in_seconds = in_seconds and read_number(data, after + 1, stop, 3)[1] == stop
        if after > start and (in_seconds or short_word(data, after, stop - after) == MS):
            put(spans, DURATION, start, stop)


@helper
def loose_tail(data: Array, position: int, end: int, place: int, spans: Array) -> bool:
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
            stop = closing_quote(data, start, end)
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
                put(spans, AGENT, start, stop)
                put(spans, REFERRER, link_start, link_stop)
                put(spans, FORWARDED, ABSENT, ABSENT)
                is_browser = starts_like_browser
            elif (
                quoted_fields > 2
                and spans[2 * FORWARDED] == ABSENT
                and _may_be_hops(data, start, stop)
            ):
                put(spans, FORWARDED, start, stop)
            if link_start == ABSENT or short_word(data, link_start, 4) != HTTP:
                link_start, link_stop = start, stop
        elif stop - start == 3 and _is_known_status(data, start):
            have_status = have_request or spans[2 * REQUEST_LINE] != ABSENT
            rival = _rival_status(data, position, end)
            if have_status and rival and place != STATUS_FIRST:
                # A duration, the status and a size? Or the status, a size and a duration?
                status = read_number(data, start, stop, 3)[0]
                have_status = status == rival
                if status != rival and place == UNTOLD and _is_in_use(status):
                    return False
            put(spans, STATUS, start, stop)
        elif here == QUOTE and not have_request:
            if byte_at(data, start) == SLASH and method_end(data, last_start, end) == last_stop:
                put(spans, METHOD, last_start, last_stop)  # GET "/a" HTTP/1.1
                put(spans, TARGET, start, stop)
                have_request = True
            else:
                put(spans, REQUEST_LINE, start, stop)
                have_request = method_end(data, start, stop) >= 0
        last_start, last_stop = start, stop
    if quoted_fields == 1 and not is_browser and is_agent(data, link_start, link_stop):
        put(spans, AGENT, link_start, link_stop)
    return have_status
