"""The one scanner: runs any layout over lines, and interns what they hold."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.model import Array
from smds_cli.read.scan.layout import Layout
from smds_cli.read.scan.lines import ASSET, MALFORMED, NOT_A_REQUEST, REQUEST, Lines
from smds_cli.read.scan.machine import PADDING, byte_at, copy, find, hash_of, same, short_word
from smds_cli.read.scan.operations import (
    ABSENT,
    AGENT,
    CLIENT,
    HOST,
    KEY,
    MATCHED,
    METHOD,
    OTHER_KIND,
    QUERY,
    REQUEST_LINE,
    SLOTS,
    STATUS,
    TARGET,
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
from smds_cli.schema import GET, OTHER_METHOD, POST

# The columns of a scan. The first four hold numbers of interned values.
WHO, AGENTS, HOSTS, TARGETS, LINE, SECONDS, MILLISECONDS, ZONELESS, METHODS, STATUSES = range(10)
GROUPS, COLUMNS = 4, 10
SEPARATOR = b"\x1f"
"""Joins the slots of a group: client, forwarded and key; or query and target."""

_GROUP_SLOTS = (3, 1, 1, 2)
_GET, _POST, _PRI, _HTTP, _WIKI = (
    int.from_bytes(word, "little") for word in (b"get", b"post", b"pri", b" HTTP/", b"/wiki/")
)
_SPACE, _DOT, _SLASH, _QUESTION, _HASH, _SEMICOLON, _DASH, _QUOTE, _LF, _JOIN = (
    b' ./?#;-"\n' + SEPARATOR
)
_ASSET_SLOTS = 256
_ABSENT_MARK = 0x1E
ABSENT_VALUE = bytes([_ABSENT_MARK])


@dataclass
class Scan:
    """The requests that one layout found, each text field as a number into `values`."""

    layout: Layout
    rows: Array  # COLUMNS by requests
    values: list[Array]  # per group and padded: each distinct value, then a newline
    counts: list[int]
    first_line: int  # the first line with a time, assets included, or -1
    first_second: int
    stops: Array  # for the first lines tried, where reading stopped


def asset_table(extensions: tuple[str, ...]) -> Array:
    """An open hash table of each extension's last eight letters."""
    keys = {int.from_bytes(name.lstrip(".").encode()[-8:], "big") for name in extensions}
    table = np.zeros(_ASSET_SLOTS + 2 * len(keys), np.int64)
    for key in sorted(keys - {0}):
        key = (key | 0x2020202020202020 >> 8 * (8 - (key.bit_length() + 7) // 8)) & (2**63 - 1)
        slot = key % 251
        while table[slot]:
            slot += 1
        table[slot] = key
    return table


def scan(lines: Lines, chosen: Array, layout: Layout, assets: Array) -> Scan:
    """Reads the chosen lines and records their reasons."""
    count = len(chosen)
    rows = np.empty((COLUMNS, count), np.uint32)
    table = np.zeros((GROUPS, 1 << (count + count // 4).bit_length()), np.int32)
    keys = np.empty((GROUPS, count, 7), np.int32)
    sizes, first = np.zeros(GROUPS, np.int64), np.full(2, -1, np.int64)
    stops = np.zeros(min(count, 256), np.int64)
    found = _scan(
        *(lines.data, lines.starts, lines.ends, lines.reasons, chosen),
        *(layout.steps, layout.text, assets, np.uint64(secrets.randbits(64))),
        *(rows, table, keys, sizes, first, stops),
        *(np.empty(2 * SLOTS, np.int64), np.zeros(PARTS, np.int64)),
    )
    values = []
    for group, slots in enumerate(_GROUP_SLOTS):
        spans = keys[group, : sizes[group]]
        room = int((spans[:, 1 : 2 * slots : 2] - spans[:, : 2 * slots : 2] + 2).sum())
        out = np.empty(room + PADDING, np.uint8)
        values.append(out[: _join(lines.data, spans, slots, out) + PADDING])
    return Scan(
        layout, rows[:, :found], values, sizes.tolist(), int(first[0]), int(first[1]), stops
    )


@helper
def _is_asset(data: Array, start: int, end: int, assets: Array) -> bool:
    end = find(data, start, find(data, start, end, _QUESTION, _HASH), _SEMICOLON, _SEMICOLON)
    key, slash = 0, find(data, start, end, _SLASH, _SLASH)
    if slash == end:  # an event's name
        return False
    if short_word(data, start, 6) == _WIKI and find(data, start + 6, end, _SLASH, _SLASH) == end:
        return False  # an article, such as /wiki/Node.js
    for size in range(min(12, end - start)):
        letter = byte_at(data, end - 1 - size)
        if letter == _DOT:
            slot = key % 251
            while assets[slot] != 0 and assets[slot] != key:
                slot += 1
            return bool(assets[slot] != 0)
        if letter == _SLASH:
            break
        if size < 8:
            key |= ((letter | 0x20) & 0x7F) << (8 * size)
    return False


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
def _intern(
    data: Array,
    spans: Array,
    group: int,
    first: int,
    slots: int,
    seed: Any,
    table: Array,
    keys: Array,
    sizes: Array,
) -> int:
    digest = np.uint64(seed)
    for slot in range(first, first + slots):
        if spans[2 * slot] != ABSENT:
            digest = hash_of(data, spans[2 * slot], spans[2 * slot + 1], digest)
    mask, check = table.shape[1] - 1, np.int32(digest >> np.uint64(33))
    place = np.int64(digest & np.uint64(mask))
    while table[group, place] != 0:
        known = table[group, place] - 1
        equal = keys[group, known, 6] == check
        for slot in range(slots):
            start, end = spans[2 * (first + slot)], spans[2 * (first + slot) + 1]
            other, other_end = keys[group, known, 2 * slot], keys[group, known, 2 * slot + 1]
            if start == ABSENT or other == ABSENT:
                equal = equal and start == other
            else:
                equal = equal and end - start == other_end - other
                equal = equal and same(data, start, data, other, end - start)
        if equal:
            return int(known)
        place = (place + 1) & mask
    new = sizes[group]
    for index in range(2 * slots):
        keys[group, new, index] = spans[2 * first + index]
    keys[group, new, 6] = check
    table[group, place] = sizes[group] = new + 1
    return int(new)


@helper
def _method(data: Array, spans: Array) -> int:
    start, size = spans[2 * METHOD], spans[2 * METHOD + 1] - spans[2 * METHOD]
    if start == ABSENT:
        return GET
    word = np.int64(short_word(data, start, size)) | (0x202020 if size == 3 else 0x20202020)
    if size < 3 or word == _PRI:  # PRI opens an HTTP/2 connection
        return -1
    return GET if word == _GET else POST if word == _POST else OTHER_METHOD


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
    seed: Any,
    rows: Array,
    table: Array,
    keys: Array,
    sizes: Array,
    first: Array,
    stops: Array,
    spans: Array,
    parts: Array,
) -> int:
    found = 0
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
        elif _is_asset(data, start, end, assets):
            reasons[line] = ASSET
        else:
            reasons[line] = REQUEST
            rows[WHO, found] = _intern(data, spans, WHO, CLIENT, 3, seed, table, keys, sizes)
            rows[AGENTS, found] = _intern(data, spans, AGENTS, AGENT, 1, seed, table, keys, sizes)
            rows[HOSTS, found] = _intern(data, spans, HOSTS, HOST, 1, seed, table, keys, sizes)
            rows[TARGETS, found] = _intern(data, spans, TARGETS, QUERY, 2, seed, table, keys, sizes)
            status = 200
            if spans[2 * STATUS] != ABSENT:
                status = read_number(data, spans[2 * STATUS], spans[2 * STATUS + 1], 3)[0]
            rows[LINE, found], rows[SECONDS, found] = line, seconds
            rows[MILLISECONDS, found], rows[ZONELESS, found] = parts[MILLIS], parts[OFFSET] == UNSET
            rows[METHODS, found], rows[STATUSES, found] = method, status
            found += 1
    return found


@kernel
def _join(data: Array, keys: Array, slots: int, out: Array) -> int:
    size = 0
    for key in range(len(keys)):
        for slot in range(slots):
            start, end = keys[key, 2 * slot], keys[key, 2 * slot + 1]
            if start == ABSENT:
                out[size] = _ABSENT_MARK
                size += 1
            else:
                size = copy(data, start, end, out, size)
            out[size] = _LF if slot == slots - 1 else _JOIN
            size += 1
    return size
