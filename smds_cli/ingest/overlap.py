"""Notices a new log that repeats stored requests without being a longer copy of one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from smds_cli.model import Array, run_starts
from smds_cli.store import blocks
from smds_cli.store.database import Store

FEWEST_REPEATS, MANY_REPEATS = 3, 20
REPEATED_SHARE = 0.8
POLLS_PER_HOUR = 5
_ODD = np.uint64(0x9E3779B97F4A7C15)


def find_overlap(store: Store, first_new_block: int) -> tuple[int, int] | None:
    """Two logs that hold largely the same requests for the time that they share."""
    index = blocks.index(store)
    repeats: Counter[tuple[int, int]] = Counter()
    compared: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    keys: dict[int, tuple[Array, Array]] = {}
    for pair in _overlapping_blocks(index, first_new_block):
        for stale in [block for block in keys if index.lasts[block] < index.firsts[pair[1]]]:
            del keys[stale]
        for block in set(pair) - set(keys):
            keys[block] = _keys(store, index.ids[block])
        first, last = index.firsts[list(pair)].max(), index.lasts[list(pair)].min()
        one, other = (_between(*keys[block], first, last) for block in pair)
        if not len(one) or not len(other):
            continue
        logs = index.logs[list(pair)].tolist()
        key = (min(logs), max(logs))
        both = np.sort(np.concatenate([one, other]))
        repeats[key] += int(np.count_nonzero(both[1:] == both[:-1]))
        for log, some in zip(logs, (one, other), strict=True):
            compared[key][log] = compared[key].get(log, 0) + len(some)
    for key, count in (+repeats).items():
        # A few shared requests can be one scanner's, unless they are all that a log has.
        whole = min(index.counts[index.logs == log].sum() for log in key)
        enough = min(MANY_REPEATS, max(FEWEST_REPEATS, REPEATED_SHARE * whole))
        if count >= max(enough, REPEATED_SHARE * min(compared[key].values())):
            return key
    return None


def _overlapping_blocks(index: blocks.Index, first_new_block: int) -> Iterator[tuple[int, int]]:
    ids, logs, firsts, lasts, _ = (column.tolist() for column in index)
    current: list[int] = []
    for block in np.argsort(index.firsts, kind="stable").tolist():
        current = [other for other in current if lasts[other] >= firsts[block]][-64:]
        for other in current:
            if logs[other] != logs[block] and max(ids[other], ids[block]) >= first_new_block:
                yield other, block
        current.append(block)


def _keys(store: Store, block: int) -> tuple[Array, Array]:
    """Each distinct request as its time and a number, in order of time.

    Requests that one visitor keeps repeating are left out: a monitor does reach two servers
    in the same second.
    """
    requests = blocks.read(store, block, "requests", ("visitor", "page", "status", "time"))
    if not len(requests["time"]):
        return np.empty(0, np.int64), np.empty(0, np.uint64)
    habits = (requests["visitor"] + requests["page"]) * _ODD + requests["status"]
    habits = habits * _ODD + requests["time"] // 3600
    order = np.argsort(habits)
    runs = np.diff(np.flatnonzero(np.append(run_starts(habits[order]), True)))
    rare = order[np.repeat(runs <= POLLS_PER_HOUR, runs)]
    keys = np.sort(requests["time"][rare].astype(np.uint64) << 32 | habits[rare] * _ODD >> 32)
    keys = keys[run_starts(keys)]
    return (keys >> 32).astype(np.int64), keys


def _between(seconds: Array, keys: Array, first: int, last: int) -> Array:
    return keys[seconds.searchsorted(first) : seconds.searchsorted(last, "right")]
