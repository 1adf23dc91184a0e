"""Sessions as flat arrays: the one shape that both miners and all counting work on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

Columns = dict[str, Array]
"""A table: its columns by name, all of one length."""

Pattern = tuple[int, ...]
"""Tokens in order. A token is `2 * page`, plus 1 if the page shares the previous token's step."""

ODD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it scatters keys."""


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def take(columns: Columns, rows: Array | slice) -> Columns:
    """`rows` are numbers, a mask or a slice."""
    if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
        rows = slice(None) if rows.all() else np.flatnonzero(rows)
    if isinstance(rows, slice):
        return {name: column[rows] for name, column in columns.items()}
    return {name: column.take(rows) for name, column in columns.items()}


def within(seconds: Array, span: tuple[int, int]) -> Array:
    return (seconds >= span[0]) & (seconds < span[1])


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Array:
    """All the indexes of the ranges `start : start + length`, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def distinct(values: Array) -> Array:
    """Like `np.unique`, which is many times slower on integers."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def run_starts(values: Array) -> Array:
    """A mask of the values that differ from the one before."""
    mask = np.ones(len(values), np.bool_)
    mask[1:] = values[1:] != values[:-1]
    return mask


def ranks_of(values: Array) -> Array:
    """Small numbers in the place of hashes, equal where those are."""
    return np.unique(values, return_inverse=True)[1]


def distinct_counts(groups: Array, values: Array, count: int) -> Array:
    """How many different values each of so many groups has."""
    numbers = ranks_of(values)
    return np.bincount(distinct(groups.astype(np.int64) << 32 | numbers) >> 32, minlength=count)


def summed(keys: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The distinct keys, in order, and each one's count or total weight."""
    if weights is None:
        return np.unique(keys, return_counts=True)
    found, which = np.unique(keys, return_inverse=True)
    return found, np.bincount(which, weights, len(found)).astype(np.int64)


def commonest_in_groups(
    pairs: Array, counts: Array, names: Sequence[str], most: int
) -> dict[int, dict[str, int]]:
    """Each pair, in order, is `group << 32 | place`. Gives each group's commonest names."""
    order = np.lexsort((-counts, pairs >> 32))
    groups, places = pairs[order] >> 32, pairs[order] & 0xFFFFFFFF
    wanted = np.arange(len(order)) - groups.searchsorted(groups) < most
    found: dict[int, dict[str, int]] = {}
    for group, place, count in zip(
        *(column[wanted].tolist() for column in (groups, places, counts[order])), strict=True
    ):
        found.setdefault(group, {})[names[place]] = count
    return found


def commonest(counts: Array, most: int) -> Array:
    """The places of the highest counts above zero. Of equal ones, the earlier wins."""
    seen = np.flatnonzero(counts)
    return seen[np.argsort(-counts[seen], kind="stable")[:most]]


def commonest_by_name(counts: Array, names: Sequence[str], most: int) -> dict[str, int]:
    return {names[at]: int(counts[at]) for at in commonest(counts, most).tolist()}


def scattered(count: int) -> Array:
    """Numbers from 0 to 1 to sample by. Steps of the golden ratio fall in with no rhythm."""
    return np.arange(count) * 0.6180339887498949 % 1


def itemsets(pattern: Iterable[int]) -> list[list[int]]:
    """The pages of each step."""
    steps: list[list[int]] = []
    for token in pattern:
        if not token & 1:
            steps.append([])
        steps[-1].append(token >> 1)
    return steps


def steps_of(pattern: Iterable[int], pages: Sequence[str]) -> list[list[str]]:
    return [[pages[page] for page in step] for step in itemsets(pattern)]


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `tokens[offsets[i] : offsets[i + 1]]`; pages ascend within a step."""

    tokens: Array  # int32
    offsets: Array  # int64

    @classmethod
    def of(cls, patterns: Sequence[Sequence[int]]) -> Self:
        tokens = np.fromiter(chain.from_iterable(patterns), np.int32)
        return cls(tokens, offsets_of([len(pattern) for pattern in patterns]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def pattern(self, index: int) -> Pattern:
        return tuple(self.tokens[self.offsets[index] : self.offsets[index + 1]].tolist())

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The number of each token's sequence."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def first_pages(self) -> Array:
        return self.tokens[self.offsets[:-1]] >> 1

    def between(self, first: int, stop: int) -> Sequences:
        offsets = self.offsets[first : stop + 1]
        return Sequences(self.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])

    def positions(self, indexes: Array) -> Array:
        return ranges(self.offsets[indexes], self.lengths[indexes])

    def take(self, indexes: Array) -> Sequences:
        return Sequences(self.tokens[self.positions(indexes)], offsets_of(self.lengths[indexes]))

    def starts(self, most: int | Array) -> Sequences:
        """`most` tokens of each, or as many as it gives for each."""
        if (self.lengths <= most).all():
            return self
        lengths = np.minimum(self.lengths, most)
        return Sequences(self.tokens[ranges(self.offsets[:-1], lengths)], offsets_of(lengths))

    def renumbered(self) -> tuple[Sequences, Array]:
        """The same sequences with pages numbered from 0, in the same order, and the old numbers."""
        pages = self.tokens >> 1
        used = distinct(pages)
        new = np.empty(used[-1] + 1 if len(used) else 0, np.int32)
        new[used] = np.arange(0, 2 * len(used), 2)
        return Sequences(new[pages] | (self.tokens & 1), self.offsets), used


FAILED_PAGE, FAILED_ASSET, POSTED = range(3)
"""The kinds of action. An action is a person's request that is no view but tells of the visit."""


class Labels(NamedTuple):
    """One attribute: session `i` has the value `names[codes[i]]`."""

    codes: Array
    names: Sequence[str | None]

    def of(self, sessions: Array | slice) -> list[str | None]:
        return list(map(self.names.__getitem__, self.codes[sessions].tolist()))


class PageTypes(NamedTuple):
    """Page `i` is of the type `names[codes[i]]`, which may be its own name."""

    codes: Array  # -1 for a page that nobody viewed
    names: list[str]  # sorted
    is_shared: Array  # whether each stands for several pages, as a learnt type or a user's group

    @property
    def sizes(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    @property
    def typed_pages(self) -> Array:
        """A mask of the pages that share a learnt type with another."""
        return np.append(self.sizes > 1, False)[self.codes]


@dataclass(frozen=True)
class Sessions:
    """Every kept session, ordered by (end, start, pages)."""

    pages: list[str]  # sorted, so that page numbers compare as their names do
    sequences: Sequences
    visitors: Array  # uint64 per session; only equality means anything
    times: Array | None  # uint32 UTC seconds per token; SPMF input has none
    ends: Array | None  # per session, counting reloads of its last page
    actions: Columns | None = None
    """In order of time: each one's `kind`, `time`, `page`, `status`, `visitor`, `session` and the
    page seen last (`came_from`). The last two are -1 for a failure outside any session."""
    hosts: tuple[str, ...] = ()  # that the log names; the first one's pages go without it
    types: PageTypes | None = None  # learnt from the whole history, whatever is selected
    durations: Array | None = None  # milliseconds per token, or -1. None if the log has none.
    # The rest is made only for a lasting store, and for the runs that use it.
    attributes: dict[str, Labels] = field(default_factory=dict)
    referring_pages: Array | None = None  # per token, or -1
    links: tuple[str, ...] = ()
    """Own pages and files, and outside hosts. Actions have their referrer as a `link` and as a
    `referring_page`, and say if they are `by_person`, and a `variant` of a page that exists."""

    def __len__(self) -> int:
        return len(self.sequences)

    @cached_property
    def starts(self) -> Array | None:
        if self.times is None:
            return None
        return self.times[self.sequences.offsets[:-1]].astype(np.int64)

    def take(self, chosen: Array, with_lone_actions: Array | bool = False) -> Sessions:
        """The chosen sessions, with their actions. Pages keep their numbers.

        `with_lone_actions` says which of the actions outside any session stay.
        """
        positions, actions = self.sequences.positions(chosen), self.actions
        if actions is not None:
            numbers = np.full(len(self) + 1, -1, np.int64)  # one spare, so that -1 maps to -1
            numbers[chosen] = np.arange(len(chosen))
            new = numbers[actions["session"]]
            stays = (new >= 0) | ((actions["session"] < 0) & with_lone_actions)
            actions = take(actions | {"session": new}, stays)
        lengths = self.sequences.lengths[chosen]
        return replace(
            self,
            sequences=Sequences(self.sequences.tokens[positions], offsets_of(lengths)),
            visitors=self.visitors[chosen],
            times=_at(self.times, positions),
            ends=_at(self.ends, chosen),
            actions=actions,
            attributes={
                name: Labels(labels.codes[chosen], labels.names)
                for name, labels in self.attributes.items()
            },
            durations=_at(self.durations, positions),
            referring_pages=_at(self.referring_pages, positions),
        )

    @cached_property
    def by_type(self) -> Sessions:
        """With types in the place of pages. These very sessions, if no pages share a type."""
        if self.types is None or self.types.sizes.max(initial=0) < 2:
            return self
        tokens = (2 * self.types.codes).take(self.sequences.tokens >> 1)
        sequences = Sequences(tokens, self.sequences.offsets)
        return Sessions(self.types.names, sequences, self.visitors, self.times, self.ends)

    def batch_count(self, size: int) -> int:
        return -(-len(self) // size)

    def batch(self, number: int, size: int) -> Sequences:
        return self.sequences.between(number * size, (number + 1) * size)


def _at(values: Array | None, places: Array) -> Array | None:
    return None if values is None else values[places]
