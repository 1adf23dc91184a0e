"""Exact counting: which sessions hold which patterns, for many patterns in one pass."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array, Pattern, Sequences, distinct, itemsets, ranges

MOST_TOKENS = 64
"""A pattern's tokens are the bits of one machine word."""
ZERO, ONE = np.uint64(0), np.uint64(1)
OPENS, FIRST, LAST, WANTED = range(4)
_MOST_WORDS = 64
_SESSIONS_AT_ONCE = 1 << 15
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)


def matches(
    sessions: Sequences, patterns: Sequence[Pattern], *, gaps: bool = True, each_step: bool = False
) -> Array:
    """A bitmap over the sessions for each pattern or, with `each_step`, for each prefix of each."""
    flat = Sequences.of(patterns)
    words, shifts, word, used = [], [], 0, 0
    for length in flat.lengths.tolist():
        if used + length > MOST_TOKENS:
            word, used = word + 1, 0
        words.append(word)
        shifts.append(used)
        used += length
    places = ranges(np.array(words, np.int64) * 64 + np.array(shifts, np.int64), flat.lengths)
    kinds = np.zeros((4, len(places)), np.bool_)
    kinds[OPENS, flat.offsets[:-1]] = True
    kinds[FIRST] = flat.tokens & 1 == 0
    kinds[LAST] = np.roll(kinds[FIRST], -1)
    kinds[WANTED] = kinds[LAST] if each_step else np.roll(kinds[OPENS], -1)
    # Groups of words keep the table of masks small enough for the cache.
    cuts = places.searchsorted(np.arange(0, word + 1 + _MOST_WORDS, _MOST_WORDS) * 64)
    groups = [
        _match_group(
            sessions, flat.tokens[start:stop] >> 1, places[start:stop], kinds[:, start:stop], gaps
        )
        for start, stop in pairwise(cuts)
        if start < stop
    ]
    return np.concatenate([np.empty((0, -(-len(sessions) // 64)), np.uint64), *groups])


def totals(sessions: Sequences, patterns: Sequence[Pattern]) -> Array:
    """The sessions that hold each pattern, of any length, in bounded memory."""
    total, starts = np.zeros(len(patterns), np.int64), [one[:MOST_TOKENS] for one in patterns]
    huge = [at for at, pattern in enumerate(patterns) if len(pattern) > MOST_TOKENS]
    for first in range(0, len(sessions), _SESSIONS_AT_ONCE):
        some = sessions.between(first, first + _SESSIONS_AT_ONCE)
        bitmaps = matches(some, starts)
        found = counts(bitmaps)
        for at in huge:
            holders = members(np.ascontiguousarray(bitmaps[at])).tolist()
            found[at] = sum(_holds(some.pattern(number), patterns[at]) for number in holders)
        total += found
    return total


def _holds(session: Pattern, pattern: Pattern) -> bool:
    rest = map(set, itemsets(session))
    return all(any(step.issuperset(pages) for step in rest) for pages in itemsets(pattern))


def counts(bitmaps: Array) -> Array:
    return np.bitwise_count(bitmaps).sum(axis=-1, dtype=np.int64)


def members(bitmap: Array) -> Array:
    """The numbers of the sessions in a bitmap."""
    return np.flatnonzero(np.unpackbits(bitmap.view(np.uint8), bitorder="little").view(np.bool_))


def bitmap_of(mask: Array) -> Array:
    packed = np.packbits(mask, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view(np.uint64)


def _match_group(
    sessions: Sequences, pages: Array, places: Array, kinds: Array, gaps: bool
) -> Array:
    places = places % (64 * _MOST_WORDS)
    words, bits = places >> 6, ONE << (places & 63).astype(np.uint64)
    used, width = distinct(pages), int(words[-1]) + 1
    rows = np.zeros(int(used[-1]) + 2, np.int32)  # row 0: a page that no pattern holds
    rows[used] = np.arange(1, len(used) + 1)
    masks, marks = np.zeros((len(used) + 1, width), np.uint64), np.zeros((4, width), np.uint64)
    np.bitwise_or.at(masks, (rows[pages], words), bits)
    for kind in range(4):
        np.bitwise_or.at(marks[kind], words[kinds[kind]], bits[kinds[kind]])
    wanted = np.flatnonzero(kinds[WANTED])
    outputs = np.zeros((width, 64), np.int64)
    outputs[words[wanted], (bits[wanted] * _DE_BRUIJN) >> np.uint64(58)] = np.arange(len(wanted))
    found = np.zeros((-(-len(sessions) // 64), len(wanted)), np.uint64)
    reached, latest, step = np.zeros((3, width), np.uint64)
    _match(
        sessions.tokens,
        sessions.offsets,
        rows,
        masks,
        marks,
        outputs,
        gaps,
        reached,
        latest,
        step,
        found,
    )
    return found.T


@kernel
def _match(
    tokens: Array,
    offsets: Array,
    rows: Array,
    masks: Array,
    marks: Array,
    outputs: Array,
    gaps: bool,
    reached: Array,
    latest: Array,
    step: Array,
    found: Array,
) -> None:
    """Shift-and: a set bit says that its pattern has been followed up to that token."""
    width, last_row = masks.shape[1], len(rows) - 1
    has_itemsets = False
    for word in range(width):
        has_itemsets |= marks[FIRST, word] != marks[LAST, word]
    for session in range(len(offsets) - 1):
        at, stop, touched = offsets[session], offsets[session + 1], False
        while at < stop:
            row = rows[min(tokens[at] >> 1, last_row)]
            at += 1
            alone = at == stop or not tokens[at] & 1
            if gaps and alone and not has_itemsets:
                for word in range(width if row else 0):
                    ready = (reached[word] << ONE) | marks[OPENS, word]
                    reached[word] |= ready & masks[row, word]
                touched |= row != 0
                continue
            for word in range(width):
                step[word] = masks[row, word]
            while at < stop and tokens[at] & 1:
                for word in range(width):
                    step[word] |= masks[rows[min(tokens[at] >> 1, last_row)], word]
                at += 1
            for word in range(width):
                before = reached[word] if gaps else latest[word]
                new = now = ((before << ONE) | marks[OPENS, word]) & marks[FIRST, word] & step[word]
                while new:
                    new = (new << ONE) & ~marks[FIRST, word] & step[word]
                    now |= new
                latest[word] = now & marks[LAST, word]
                reached[word] |= latest[word]
            touched = True
        for word in range(width if touched else 0):
            done = reached[word] & marks[WANTED, word]
            reached[word] = latest[word] = ZERO
            while done:
                lowest = done & (~done + ONE)
                done ^= lowest
                output = outputs[word, (lowest * _DE_BRUIJN) >> np.uint64(58)]
                found[session >> 6, output] |= ONE << np.uint64(session & 63)
