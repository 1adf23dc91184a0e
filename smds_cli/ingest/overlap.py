"""Notices a new source that repeats stored requests without being a longer copy of one."""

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
    """Two sources that hold largely the same requests for the time that they share."""
    index = blocks.index(store)
    repeats: Counter[tuple[int, int]] = Counter()
    compared: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    marks: dict[int, tuple[Array, Array]] = {}
    for pair in _overlapping_blocks(index, first_new_block):
        for stale in [block for block in marks if index.lasts[block] < index.firsts[pair[1]]]:
            del marks[stale]
        for block in set(pair) - set(marks):
            marks[block] = _marks(store, index.ids[block])
        first, last = index.firsts[list(pair)].max(), index.lasts[list(pair)].min()
        one, other = (_between(*marks[block], first, last) for block in pair)
        if not len(one) or not len(other):
            continue
        sources = index.sources[list(pair)].tolist()
        key = (min(sources), max(sources))
        both = np.sort(np.concatenate([one, other]))
        repeats[key] += int(np.count_nonzero(both[1:] == both[:-1]))
        for source, some in zip(sources, (one, other), strict=True):
            compared[key][source] = compared[key].get(source, 0) + len(some)
    for key, count in (+repeats).items():
        # A few shared requests can be one scanner's, unless they are all that a source has.
        whole = min(index.counts[index.sources == source].sum() for source in key)
        enough = min(MANY_REPEATS, max(FEWEST_REPEATS, REPEATED_SHARE * whole))
        if count >= max(enough, REPEATED_SHARE * min(compared[key].values())):
            return key
    return None


def _overlapping_blocks(index: blocks.Index, first_new_block: int) -> Iterator[tuple[int, int]]:
    ids, sources, firsts, lasts, _ = (column.tolist() for column in index)
    current: list[int] = []
    for block in np.argsort(index.firsts, kind="stable").tolist():
        current = [other for other in current if lasts[other] >= firsts[block]][-64:]
        for other in current:
            if sources[other] != sources[block] and max(ids[other], ids[block]) >= first_new_block:
                yield other, block
        current.append(block)


def _marks(store: Store, block: int) -> tuple[Array, Array]:
    """Each distinct request as its time and a number, in order of time.

    Requests that one visitor keeps repeating are left out: a monitor does reach two servers
    in the same second.
    """
    requests = blocks.read(store, block)
    habits = (requests.visitors + requests.pages) * _ODD + requests.statuses
    habits = habits * _ODD + requests.seconds // 3600
    order = np.argsort(habits)
    runs = np.diff(np.flatnonzero(np.append(run_starts(habits[order]), True)))
    rare = order[np.repeat(runs <= POLLS_PER_HOUR, runs)]
    marks = np.sort(requests.seconds[rare].astype(np.uint64) << 32 | habits[rare] * _ODD >> 32)
    marks = marks[run_starts(marks)]
    return (marks >> 32).astype(np.int64), marks


def _between(seconds: Array, marks: Array, first: int, last: int) -> Array:
    return marks[seconds.searchsorted(first) : seconds.searchsorted(last, "right")]
