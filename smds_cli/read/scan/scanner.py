"""The one scanner: runs any layout over lines, and interns what they hold."""

import secrets
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.model import Array, Columns
from smds_cli.read.scan.assets import NO_ASSET, SCRIPT, asset_kind, names_inner_page
from smds_cli.read.scan.interning import KEY_WIDTH, intern, intern_pair, texts_of
from smds_cli.read.scan.layout import Layout
from smds_cli.read.scan.lines import ASSET, MALFORMED, NOT_A_REQUEST, REQUEST, Lines
from smds_cli.read.scan.machine import PADDING, byte_at, short_word
from smds_cli.read.scan.operations import (
    ABSENT,
    BYTES,
    CLIENT,
    KEY,
    MATCHED,
    METHOD,
    MS,
    OTHER_KIND,
    REFERRER,
    REQUEST_LINE,
    SLOT,
    SLOTS,
    STATUS,
    TARGET,
    TIME,
    find_fields,
    method_end,
    skip_wrapper,
)
from smds_cli.read.scan.stamps import (
    MILLIS,
    OFFSET,
    PARTS,
    UNSET,
    clear_stamp,
    read_number,
    to_seconds,
)
from smds_cli.schema import GET, NO_NUMBER, OTHER_METHOD, POST

# The fields that are interned in any layout, each as its first slot and their number. A mark
# needs all but the last.
_GROUPS = {
    "visitor": (CLIENT, 3),
    "agent": (SLOT["agent"], 1),
    "host": (SLOT["host"], 1),
    "referrer": (REFERRER, 1),
    "page": (SLOT["query"], 2),
}
_OF_VISITOR, _OF_AGENT, _OF_HOST, _OF_REFERRER, _OF_PAGE = range(len(_GROUPS))
# A scan's columns are the fields' slots, and these.
_COLUMN = SLOT | {name: SLOTS + at for at, name in enumerate(("line", "zoneless", "is_asset"))}
_LINE, _ZONELESS, _IS_ASSET = _COLUMN["line"], _COLUMN["zoneless"], _COLUMN["is_asset"]
_SENDER, _LOADS, _MILLIS = SLOT["sender"], SLOT["loads"], SLOT["millis"]
_IN_ROWS = ("line", "is_asset", "millis", "method", "status", "page")
_IN_BOTH = ("time", "zoneless", "sender", "referrer")

_GET, _POST, _PRI, _HTTP = (
    int.from_bytes(word, "little") for word in (b"get", b"post", b"pri", b" HTTP/")
)
_DASH, _QUOTE, _DOT, _SLASH, _PLUS, _EXPONENT = b'-"./+e'
_MOST_DIGITS = 12


class Values(NamedTuple):
    """A field's distinct raw values."""

    text: Array  # padded: each value, then a newline
    size: int

    def listed(self) -> list[bytes]:
        return self.text[:-PADDING].tobytes().split(b"\n")[:-1]


@dataclass
class Scan:
    """What one layout found. A column that `values` has too holds numbers into those."""

    layout: Layout
    senders: Columns
    rows: Columns
    marks: Columns
    values: dict[str, Values]
    first_line: int  # the first line with a time, or -1
    first_second: int
    stops: Array  # for the first lines tried, where reading stopped


def scan(lines: Lines, chosen: Array, layout: Layout, assets: Array) -> Scan:
    """Reads the chosen lines and records their reasons."""
    count, groups = len(chosen), _GROUPS | {name: (SLOT[name], 1) for name in layout.words}
    places = 1 << (count + count // 4).bit_length()
    # Rows fill the columns from the start, and marks from the end.
    columns = np.empty((len(_COLUMN) + 1, count), np.int64)
    keys = np.empty((len(groups), count, KEY_WIDTH), np.int32)
    senders, mark_keys = np.empty((count, 2), np.int64), np.empty((count, 2), np.int64)
    sizes, first = np.zeros(len(groups), np.int64), np.full(2, -1, np.int64)
    stops = np.zeros(min(count, 256), np.int64)
    rows, marks, sender_count = _scan(
        *(lines.data, lines.starts, lines.ends, lines.reasons, chosen),
        *(layout.steps, layout.text, assets, np.array(list(groups.values()), np.int64)),
        np.array([SLOT[name] for name in layout.numbers], np.int64),
        np.array(list(layout.numbers.values()), np.float64),
        np.uint64(secrets.randbits(64)),
        *(columns, np.zeros((len(groups) + 2, places), np.int32), keys, sizes),
        *(senders, mark_keys, first, stops),
        *(np.empty(2 * SLOTS, np.int64), np.empty(len(groups), np.int64)),
        np.zeros(PARTS, np.int64),
    )
    both, hosts = senders[:sender_count].T
    in_rows = (*_IN_BOTH, *_IN_ROWS, *layout.words, *layout.numbers)
    return Scan(
        layout,
        {"visitor": both >> 32, "agent": both & 0xFFFFFFFF, "host": hosts.copy()},
        {name: columns[_COLUMN[name], :rows] for name in in_rows},
        {name: columns[_COLUMN[name], count - marks :] for name in (*_IN_BOTH, "loads", "bytes")},
        {
            name: Values(
                texts_of(lines.data, keys[group, : sizes[group]], slots), int(sizes[group])
            )
            for group, (name, (_, slots)) in enumerate(groups.items())
        },
        int(first[0]),
        int(first[1]),
        stops,
    )


@helper
def _split_request(data: Array, spans: Array) -> bool:
    start, end = spans[2 * REQUEST_LINE], spans[2 * REQUEST_LINE + 1]
    gap = method_end(data, start, end)
    if gap < 0:
        return False
    end -= byte_at(data, end - 1) == _QUOTE  # HAProxy's closing quote, unless the line was cut
    for size in (9, 7):  # " HTTP/1.1" or " HTTP/2"
        if end - size > gap and short_word(data, end - size, 6) == _HTTP:
            end -= size
            break
    spans[2 * METHOD], spans[2 * METHOD + 1] = start, gap
    spans[2 * TARGET], spans[2 * TARGET + 1] = gap + 1, end
    return True


@helper
def _method(data: Array, spans: Array) -> int:
    start, size = spans[2 * METHOD], spans[2 * METHOD + 1] - spans[2 * METHOD]
    if start == ABSENT:
        return GET
    word = np.int64(short_word(data, start, size)) | (0x202020 if size == 3 else 0x20202020)
    if size < 3 or word == _PRI:  # PRI opens an HTTP/2 connection
        return -1
    return GET if word == _GET else POST if word == _POST else OTHER_METHOD


@helper
def _amount(data: Array, start: int, end: int, scale: float) -> int:
    """A number in the stored unit. Of HAProxy's timers, such as 0/0/1/10/+11, the last."""
    whole, at = read_number(data, start, end, _MOST_DIGITS)
    if at == end:
        return NO_NUMBER if at == start else int(whole * scale + 0.5)
    for after in range(at + 1, min(end, at + 64)):
        if byte_at(data, after - 1) in (_SLASH, _PLUS):
            start = after
    whole, at = read_number(data, start, end, _MOST_DIGITS)
    if at == start:
        return NO_NUMBER
    value = float(whole)
    if byte_at(data, at) == _DOT:
        fraction, stop = read_number(data, at + 1, end, _MOST_DIGITS)
        value, at = value + fraction / 10.0 ** (stop - at - 1), stop
    if at < end and byte_at(data, at) | 0x20 == _EXPONENT:  # as in 5.2e-05: under a millisecond
        return 0
    return int(value * (1.0 if short_word(data, at, end - at) == MS else scale) + 0.5)


@kernel
def _scan(
    data: Array,
    starts: Array,
    ends: Array,
    reasons: Array,
    chosen: Array,
    steps: Array,
    text: Array,
    assets: Array,
    groups: Array,
    number_slots: Array,
    scales: Array,
    seed: Any,
    columns: Array,
    table: Array,
    keys: Array,
    sizes: Array,
    senders: Array,
    mark_keys: Array,
    first: Array,
    stops: Array,
    spans: Array,
    ids: Array,
    parts: Array,
) -> tuple[int, int, int]:
    rows = marks = sender_count = 0
    sender_table, mark_table = table[len(groups)], table[len(groups) + 1]
    for index in range(len(chosen)):
        line = chosen[index]
        for slot in range(2 * SLOTS):
            spans[slot] = ABSENT
        clear_stamp(parts)
        start = skip_wrapper(data, starts[line], ends[line])
        outcome = find_fields(data, start, ends[line], steps, text, spans, parts)
        seconds = to_seconds(parts) if outcome == MATCHED else -1
        if index < len(stops):
            stops[index] = outcome - starts[line] if outcome >= 0 else outcome
        anonymous = (
            spans[2 * CLIENT] == spans[2 * CLIENT + 1] and spans[2 * KEY] == spans[2 * KEY + 1]
        )
        if seconds < 0 or anonymous:
            reasons[line] = NOT_A_REQUEST if outcome == OTHER_KIND else MALFORMED
            continue
        if first[0] < 0:
            first[0], first[1] = line, seconds
        whole = spans[2 * REQUEST_LINE] == ABSENT or _split_request(data, spans)
        start, end, method = spans[2 * TARGET], spans[2 * TARGET + 1], _method(data, spans)
        if not whole or method < 0 or end - start <= (byte_at(data, max(start, 0)) == _DASH):
            reasons[line] = NOT_A_REQUEST
            continue
        asset, status = asset_kind(data, start, end, assets), 200
        reasons[line] = REQUEST if asset == NO_ASSET else ASSET
        if spans[2 * STATUS] != ABSENT:
            status = read_number(data, spans[2 * STATUS], spans[2 * STATUS + 1], 3)[0]
        is_mark = asset != NO_ASSET and method == GET and 200 <= status < 400
        if is_mark and asset == SCRIPT and spans[2 * REFERRER] != ABSENT:
            is_mark = names_inner_page(data, spans[2 * REFERRER], spans[2 * REFERRER + 1])
        for group in range(_OF_PAGE if is_mark else len(groups)):
            ids[group] = intern(
                data, spans, group, groups[group, 0], groups[group, 1], seed, table, keys, sizes
            )
        both = ids[_OF_VISITOR] << 32 | ids[_OF_AGENT]
        sender = intern_pair(both, ids[_OF_HOST], seed, sender_table, senders, sender_count)
        sender_count += sender == sender_count
        zoneless = parts[OFFSET] == UNSET
        if is_mark:
            both = sender << 32 | ids[_OF_REFERRER]
            mark = intern_pair(both, 2 * seconds + zoneless, seed, mark_table, mark_keys, marks)
            at = len(chosen) - 1 - mark
            if mark == marks:
                marks, columns[_LOADS, at], columns[BYTES, at] = marks + 1, 0, NO_NUMBER
            columns[_LOADS, at] += 1
            size = _amount(data, spans[2 * BYTES], spans[2 * BYTES + 1], 1.0)
            if size != NO_NUMBER:
                columns[BYTES, at] = max(columns[BYTES, at], 0) + size
        else:
            at, rows = rows, rows + 1
            columns[_LINE, at], columns[_IS_ASSET, at] = line, asset != NO_ASSET
            columns[METHOD, at], columns[STATUS, at] = method, status
            columns[_MILLIS, at], columns[TARGET, at] = parts[MILLIS], ids[_OF_PAGE]
            for group in range(_OF_PAGE + 1, len(groups)):
                columns[groups[group, 0], at] = ids[group]
            for number in range(len(scales)):
                slot = number_slots[number]
                columns[slot, at] = _amount(
                    data, spans[2 * slot], spans[2 * slot + 1], scales[number]
                )
        columns[TIME, at], columns[_ZONELESS, at] = seconds, zoneless
        columns[_SENDER, at], columns[REFERRER, at] = sender, ids[_OF_REFERRER]
    return rows, marks, sender_count
