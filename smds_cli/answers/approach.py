"""Sessions on their way to a goal: each one up to its conversion, or whole if it has none."""

from functools import cached_property

import numpy as np

from smds_cli.answers.runs import Runs, runs_of
from smds_cli.answers.walks import Walks
from smds_cli.model import Array, Sequences, Sessions, run_starts

NEARLY_ALL = 0.9
MOST, HARDLY_WITHOUT = 0.75, 10
"""A step is required if nearly all who convert took it, or if most did, and those who skip it
convert so many times less often."""


class Approach:
    def __init__(self, sessions: Sessions, views_before: Array) -> None:
        self.sessions, self.converted = sessions, views_before >= 0
        whole = sessions.sequences
        self.steps = whole.starts(np.where(self.converted, views_before, whole.lengths))
        self.pages = self.steps.tokens >> 1
        self.under_way = self.converted & (self.steps.lengths > 0)  # not those who land on it

    @cached_property
    def by_page(self) -> Sessions:
        return Sessions(self.sessions.pages, self.steps, self.sessions.visitors, None, None)

    @cached_property
    def of_pages(self) -> Runs:
        return runs_of(self.steps, 1)

    @cached_property
    def required_pages(self) -> Array:
        return self._required(self.of_pages, len(self.sessions.pages))

    @cached_property
    def kinds(self) -> tuple[Array, list[str]]:
        """Each page's type among some names. Several required pages of one type stand apart."""
        sessions, types = self.sessions, self.sessions.types
        if types is None or sessions.by_type is sessions:
            return np.arange(len(sessions.pages), dtype=np.int32), sessions.pages
        codes, apart = types.codes.copy(), np.flatnonzero(self.required_pages)
        apart = apart[np.bincount(codes[apart])[codes[apart]] > 1]
        codes[apart] = len(types.names) + np.arange(len(apart))
        return codes, [*types.names, *(sessions.pages[page] for page in apart.tolist())]

    @cached_property
    def by_kind(self) -> Sessions:
        codes, names = self.kinds
        steps = Sequences(codes[self.pages] << 1 | self.steps.tokens & 1, self.steps.offsets)
        return Sessions(names, steps, self.sessions.visitors, None, None)

    @cached_property
    def of_kinds(self) -> Runs:
        return runs_of(self.by_kind.sequences, 1)

    @cached_property
    def required_kinds(self) -> Array:
        return self._required(self.of_kinds, len(self.by_kind.pages))

    @cached_property
    def walks_by_kind(self) -> Walks:
        return Walks(self.by_kind, 0)

    def ends_on_a_required_type(self) -> Array:
        """If all who convert come last by one type, such as a product: a mask of those who did.

        That view is then part of converting, and not of the browsing before it.
        """
        at = np.flatnonzero(~self.required_pages[self.pages])
        at = at[np.roll(run_starts(self.steps.owners[at]), -1)]
        kinds, converted = self.kinds[0][self.pages[at]], self.converted[self.steps.owners[at]]
        if converted.all() or not converted.any():
            return np.zeros_like(self.converted)
        elsewhere = kinds != np.bincount(kinds[converted]).argmax()
        by_chance = elsewhere[~converted].mean() * converted.sum()
        is_rule = HARDLY_WITHOUT * (elsewhere[converted].sum() + 1) <= by_chance
        # So it is for those who go on from it into the same last steps, but stop short.
        goes_on = at + 1 < self.steps.offsets[self.steps.owners[at] + 1]
        following = np.where(goes_on, self.pages.take(at + 1, mode="clip") + 1, 0)
        onward = goes_on & (following == np.bincount(following[converted]).argmax())
        found = np.zeros_like(self.converted)
        found[self.steps.owners[at[(converted | onward) & ~elsewhere]]] = is_rule
        return found

    def _required(self, runs: Runs, count: int) -> Array:
        converted, total = runs.sums(self.converted), int(self.under_way.sum())
        others = np.count_nonzero(self.steps.lengths) - runs.sizes
        hardly_without = converted * others >= HARDLY_WITHOUT * (total - converted) * runs.sizes
        found = (converted >= NEARLY_ALL * total) | (converted >= MOST * total) & hardly_without
        mask = np.zeros(count, np.bool_)
        mask[runs.pages[found & (converted > 0), 0]] = True
        return mask
