"""Brings rows with equal keys together, or finds them, in linear time."""

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.model import ODD, Array


def grouped(keys: Array) -> Array:
    """An order of the rows: groups as they first appear, and each group's rows as they stood."""
    count = len(keys)
    order = np.empty(count, np.int64)
    scratch = np.empty(count, np.int32), np.empty(count, np.uint64), np.zeros(count + 1, np.int32)
    _group(_as_keys(keys), order, _table(count), *scratch)
    return order


def by_visitor(visitors: Array, seconds: Array, millis: Array | None = None) -> Array:
    """An order with each visitor's rows together, by time and then as they stood."""
    order = by_time(seconds, millis)
    return order[grouped(visitors[order])]


def last_before(visitors: Array, flagged: Array) -> Array:
    """For rows in the order `by_visitor`: the visitor's last flagged row before each, or -1."""
    last = np.full(len(flagged), -1, np.int64)
    last[1:] = np.maximum.accumulate(np.where(flagged, np.arange(len(flagged)), -1))[:-1]
    return np.where(visitors[last] == visitors, last, -1)


def mixed(keys: Array, others: Array) -> Array:
    """One key for each pair."""
    found = _as_keys(keys) * ODD
    found += _as_keys(others)
    return found


def latest(asked: Array, keys: Array, candidates: Array) -> Array:
    """For each row: the last of the mask's rows before it whose key is that asked for, or -1."""
    found, table = np.empty(len(keys), np.int32), _table(int(np.count_nonzero(candidates)))
    _latest(_as_keys(asked), _as_keys(keys), np.ascontiguousarray(candidates), table, found)
    return found


def previous(keys: Array) -> Array:
    """For each row: the last one before it with the same key, or -1."""
    return latest(keys, keys, np.ones(len(keys), np.bool_))


def places_in(keys: Array, others: Array) -> Array:
    """For each key: a row of `others` that holds it, or -1."""
    found = np.full(len(keys), -1, np.int32)
    if len(others):
        _find(_as_keys(keys), _as_keys(others), _table(len(others)), found)
    return found


def among(keys: Array, others: Array) -> Array:
    """Like `np.isin`, but in linear time."""
    return places_in(keys, others) >= 0


def _as_keys(values: Array) -> Array:
    same_bits = values.view(np.uint64) if values.dtype == np.int64 else values
    return np.require(same_bits, np.uint64, ["C", "A", "W"])


def _table(count: int) -> Array:
    """An open hash table of rows, each plus 1."""
    return np.zeros(1 << max(1, (count + count // 2).bit_length()), np.int32)


def by_time(seconds: Array, millis: Array | None) -> Array:
    """A stable order by time. Sorting numbers that carry their row is faster than `argsort`."""
    if not len(seconds):
        return np.empty(0, np.int64)
    bits = len(seconds).bit_length()
    times = (seconds - seconds.min()).astype(np.int64)
    times = times * 1000 + millis if millis is not None and millis.any() else times
    if int(times.max()).bit_length() + bits > 62:
        return np.argsort(times, kind="stable")
    times <<= bits
    times |= np.arange(len(times))
    times.sort()
    times &= (1 << bits) - 1
    return times


@kernel
def _group(
    keys: Array, order: Array, table: Array, groups: Array, known: Array, starts: Array
) -> None:
    # Only the table's start is used while groups are few, which keeps it in the cache.
    size, count = min(1024, len(table)), 0
    for row in range(len(keys)):
        if row and keys[row] == keys[row - 1]:
            groups[row] = groups[row - 1]
        else:
            if 2 * count >= size and size < len(table):
                size = min(4 * size, len(table))
                for place in range(size):
                    table[place] = 0
                for group in range(count):
                    table[_place(table, size, known, known[group])] = group + 1
            place = _place(table, size, known, keys[row])
            if table[place] == 0:
                known[count] = keys[row]
                table[place] = count = count + 1
            groups[row] = table[place] - 1
        starts[groups[row] + 1] += 1
    for group in range(count):
        starts[group + 1] += starts[group]
    for row in range(len(keys)):
        order[starts[groups[row]]] = row
        starts[groups[row]] += 1


@kernel
def _latest(asked: Array, keys: Array, candidates: Array, table: Array, found: Array) -> None:
    for row in range(len(keys)):
        found[row] = table[_place(table, len(table), keys, asked[row])] - 1
        if candidates[row]:
            table[_place(table, len(table), keys, keys[row])] = row + 1


@kernel
def _find(keys: Array, others: Array, table: Array, found: Array) -> None:
    for row in range(len(others)):
        table[_place(table, len(table), others, others[row])] = row + 1
    for row in range(len(keys)):
        found[row] = table[_place(table, len(table), others, keys[row])] - 1


@helper
def _place(table: Array, size: int, known: Array, key: int) -> int:
    place = np.int64((key * ODD) >> np.uint64(32)) & (size - 1)
    while table[place] != 0 and known[table[place] - 1] != key:
        place = (place + 1) & (size - 1)
    return int(place)
