"""The one scanner: runs any layout over lines, and interns what they hold."""

import secrets
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from smds_cli.facts import Table
from smds_cli.jit import helper, kernel
from smds_cli.model import Array, Columns, take
from smds_cli.read.scan.assets import NO_ASSET, SCRIPT, asset_kind, names_inner_page
from smds_cli.read.scan.interning import KEY_WIDTH, digest_of, intern, number_of, texts_of
from smds_cli.read.scan.layout import Layout
from smds_cli.read.scan.lines import ASSET, MALFORMED, NOT_A_REQUEST, REQUEST, Lines
from smds_cli.read.scan.machine import PADDING, byte_at, folded_product, padded, short_word
from smds_cli.read.scan.operations import (
    MATCHED,
    OTHER_KIND,
    WITH_WRAPPER,
    find_fields,
    skip_wrapper,
)
from smds_cli.read.scan.requests import method_end, protocol_start
from smds_cli.read.scan.spans import (
    ABSENT,
    BYTES,
    CLIENT,
    KEY,
    METHOD,
    REFERRER,
    REQUEST_LINE,
    SLOT,
    SLOTS,
    STATUS,
    TARGET,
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

_QUERY = SLOT["query"]
# What is interned in any layout, each as its first slot and their number. The last three are the
# parts of a sender, and are looked at only when the sender is new.
_GROUPS = {
    "referrer": (REFERRER, 1),
    "page": (_QUERY, 2),
    "visitor": (CLIENT, 3),
    "agent": (SLOT["agent"], 1),
    "host": (SLOT["host"], 1),
}
_OF_REFERRER, _OF_PAGE, _OF_PARTS = range(3)
_OF_WORDS, _SENDER_SLOTS = len(_GROUPS), 5
# Rows and marks start with the same columns. A layout's own words and numbers follow the rows'.
_MARK_COLUMNS = ("time", "zoneless", "sender", "referrer", "line", "loads", "bytes")
_TIME, _ZONELESS, _SENDER, _REFERRER, _LINE, _LOADS, _BYTES = range(len(_MARK_COLUMNS))
_ROW_COLUMNS = (*_MARK_COLUMNS[:_LOADS], "millis", "method", "status", "page")
_MILLIS, _METHOD, _STATUS, _PAGE, _MORE = range(_LOADS, len(_ROW_COLUMNS) + 1)

_GET, _POST, _PRI, _MS = (int.from_bytes(word, "little") for word in b"get post pri ms".split())
_DASH, _DOT, _SLASH, _PLUS, _EXPONENT = b"-./+e"
_MOST_DIGITS = 12


class Values(NamedTuple):
    """A field's distinct raw values."""

    text: Array  # padded: each value, then a newline
    size: int

    def listed(self) -> list[bytes]:
        return self.text[:-PADDING].tobytes().split(b"\n")[:-1]

    def only(self, numbers: Array) -> Values:
        """The other values keep their places, but are empty."""
        text, kept = self.text[:-PADDING], np.bincount(numbers, minlength=self.size) > 0
        ends = text == ord("\n")
        return Values(padded(text[ends | kept[np.cumsum(ends) - ends]].tobytes()), self.size)


@dataclass
class Scan:
    """What one layout found. A column that `values` has too holds numbers into those."""

    layout: Layout
    senders: Columns
    tables: dict[Table, Columns]
    values: dict[str, Values]
    first_line: int  # the first line with a time, or -1
    first_second: int
    stops: Array  # for the first lines tried, where reading stopped

    def with_texts_of(self, senders: Array) -> Scan:
        """With no text left that only other senders than this mask's brought."""
        tables = [take(self.senders, senders)]
        tables += [take(rows, senders[rows["sender"]]) for rows in self.tables.values()]
        values = {
            field: some.only(np.concatenate([rows[field] for rows in tables if field in rows]))
            for field, some in self.values.items()
        }
        return replace(self, values=values)


def scan(lines: Lines, chosen: Array, layout: Layout, assets: Array) -> Scan:
    """Reads the chosen lines and records their reasons."""
    count, groups = len(chosen), _GROUPS | {name: (SLOT[name], 1) for name in layout.words}
    names = (*_ROW_COLUMNS, *layout.words, *layout.numbers)
    # Requests fill the rows from the start, and assets' requests from the end.
    rows, marks = (np.empty((len(some), count), np.int64) for some in (names, _MARK_COLUMNS))
    keys = np.empty((len(groups), count, KEY_WIDTH), np.int32)
    senders = np.empty((_OF_WORDS - _OF_PARTS, count), np.int64)
    places = 1 << (count + count // 4).bit_length()
    numbered = len(groups) + 2  # senders and marks too
    sizes, first = np.zeros(numbered, np.int64), np.full(2, -1, np.int64)
    stops = np.zeros(min(count, 256), np.int64)
    requests, asset_requests = _scan(
        *(lines.data, lines.starts, lines.ends, lines.reasons, chosen),
        *(layout.steps, layout.text, assets, np.array(list(groups.values()), np.int64)),
        np.array([SLOT[name] for name in layout.numbers], np.int64),
        np.array(list(layout.numbers.values()), np.float64),
        np.uint64(secrets.randbits(64)),
        *(
            rows,
            marks,
            np.zeros((numbered, places), np.int32),
            np.empty((numbered, count), np.uint64),
        ),
        *(keys, sizes, senders, first, stops),
        *(np.empty(2 * SLOTS, np.int64), np.zeros(PARTS, np.int64)),
    )
    sender_count, mark_count = sizes[len(groups) :]
    return Scan(
        layout,
        dict(zip(list(_GROUPS)[_OF_PARTS:], senders[:, :sender_count], strict=True)),
        {
            "requests": dict(zip(names, rows[:, :requests], strict=True)),
            "asset_requests": dict(zip(names, rows[:, ::-1][:, :asset_requests], strict=True)),
            "marks": dict(zip(_MARK_COLUMNS, marks[:, :mark_count], strict=True)),
        },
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
    spans[2 * METHOD], spans[2 * METHOD + 1] = start, gap
    spans[2 * TARGET], spans[2 * TARGET + 1] = gap + 1, protocol_start(data, gap, end)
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
    return int(value * (1.0 if short_word(data, at, end - at) == _MS else scale) + 0.5)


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
    rows: Array,
    marks: Array,
    table: Array,
    digests: Array,
    keys: Array,
    sizes: Array,
    senders: Array,
    first: Array,
    stops: Array,
    spans: Array,
    parts: Array,
) -> tuple[int, int]:
    requests = asset_requests = 0
    of_senders, of_marks = len(groups), len(groups) + 1
    for index in range(len(chosen)):
        line = chosen[index]
        for slot in range(2 * SLOTS):
            spans[slot] = ABSENT
        clear_stamp(parts)
        start = starts[line]
        if steps[0, 0] != WITH_WRAPPER:
            start = skip_wrapper(data, start, ends[line])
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
        known, digest = sizes[of_senders], digest_of(data, spans, CLIENT, _SENDER_SLOTS, seed)
        sender = number_of(digest, of_senders, table, digests, sizes)
        for group in range(_OF_PARTS, _OF_WORDS if sender == known else 0):
            slot, slots = groups[group, 0], groups[group, 1]
            part = intern(data, spans, group, slot, slots, seed, table, digests, keys, sizes)
            senders[group - _OF_PARTS, sender] = part
        referrer = intern(data, spans, _OF_REFERRER, REFERRER, 1, seed, table, digests, keys, sizes)
        zoneless = parts[OFFSET] == UNSET
        if is_mark:
            when = np.uint64(referrer << 33 | seconds << 1 | zoneless)
            known, digest = sizes[of_marks], folded_product(digest, when ^ seed)
            at = number_of(digest, of_marks, table, digests, sizes)
            if at == known:
                _begin(marks, at, seconds, zoneless, sender, referrer, line)
                marks[_LOADS, at], marks[_BYTES, at] = 0, NO_NUMBER
            marks[_LOADS, at] += 1
            size = _amount(data, spans[2 * BYTES], spans[2 * BYTES + 1], 1.0)
            if size != NO_NUMBER:
                marks[_BYTES, at] = max(marks[_BYTES, at], 0) + size
            continue
        if asset == NO_ASSET:
            at, requests = requests, requests + 1
        else:
            at, asset_requests = len(chosen) - 1 - asset_requests, asset_requests + 1
        _begin(rows, at, seconds, zoneless, sender, referrer, line)
        rows[_MILLIS, at], rows[_METHOD, at], rows[_STATUS, at] = parts[MILLIS], method, status
        rows[_PAGE, at] = intern(
            data, spans, _OF_PAGE, _QUERY, 2, seed, table, digests, keys, sizes
        )
        column = _MORE
        for group in range(_OF_WORDS, len(groups)):
            slot = groups[group, 0]
            rows[column, at] = intern(
                data, spans, group, slot, 1, seed, table, digests, keys, sizes
            )
            column += 1
        for number in range(len(scales)):
            start, end = spans[2 * number_slots[number]], spans[2 * number_slots[number] + 1]
            rows[column + number, at] = _amount(data, start, end, scales[number])
    return requests, asset_requests


@helper
def _begin(
    rows: Array, at: int, seconds: int, zoneless: bool, sender: int, referrer: int, line: int
) -> None:
    rows[_TIME, at], rows[_ZONELESS, at], rows[_LINE, at] = seconds, zoneless, line
    rows[_SENDER, at], rows[_REFERRER, at] = sender, referrer
