"""Follows sessions from step to step: a page's neighbours, and a funnel. It needs no compiler."""

from collections.abc import Iterable, Sequence

import numpy as np

from smds_cli.model import (
    FAILED_PAGE,
    Array,
    Sessions,
    commonest,
    commonest_by_name,
    ranges,
    run_starts,
)
from smds_cli.results.paths import (
    Failed,
    FailedRequest,
    FunnelStep,
    Neighbours,
    PageCount,
    Ranking,
)


class Walks:
    """All sessions' steps, numbered end to end. A set of pages is a mask over `sessions.pages`."""

    def __init__(self, sessions: Sessions, top: int) -> None:
        self.sessions, self.top = sessions, top
        tokens = sessions.sequences.tokens
        self.pages = tokens >> 1
        self._bounds = np.append(np.flatnonzero(tokens & 1 == 0), len(tokens))
        self._has_itemsets = len(self._bounds) <= len(tokens)
        self.offsets = self._bounds.searchsorted(sessions.sequences.offsets)  # in steps
        # Whether a step opens its session, and so whether the one before closes one.
        self._opens = np.zeros(len(self._bounds), np.bool_)
        self._opens[self.offsets] = True

    def lowest(self, values: Array) -> Array:
        """For each step, the lowest of its pages' values."""
        found = values.take(self.pages)
        return np.minimum.reduceat(found, self._bounds[:-1]) if self._has_itemsets else found

    def neighbours(self, name: str, mask: Array) -> Neighbours:
        steps = self._steps_at(mask)
        entering, leaving = self._opens[steps], self._opens[steps + 1]
        return Neighbours(
            page=name,
            sessions=int(run_starts(self._session_of(steps)).sum()),
            views=len(steps),
            entries=int(entering.sum()),
            exits=int(leaving.sum()),
            before=self._ranking(steps[~entering] - 1),
            after=self._ranking(steps[~leaving] + 1),
            linked_from=self._linked_from(steps),
            failed_from=self.failed(came_from=np.append(mask, False)),
            failed_for=self.failed(pages=mask),
        )

    def funnel(self, names: Sequence[str], masks: Sequence[Array]) -> list[FunnelStep]:
        """A session takes each step at its first chance, which gets it as far as any choice can."""
        here, funnel, seconds = self._first_at(masks[0]), [], None
        for number, (name, mask) in enumerate(zip(names, masks, strict=True), 1):
            onward, goes_on = here, np.ones(len(here), np.bool_)
            if number < len(masks):
                onward, goes_on = self._next_at(here, masks[number])
            leavers = here[~goes_on]
            ended = self._opens[leavers + 1]
            funnel.append(
                FunnelStep(
                    page=name,
                    sessions=len(here),
                    median_seconds=seconds,
                    left=len(leavers),
                    exits=int(ended.sum()),
                    went_to=self._ranking(leavers[~ended] + 1),
                    failed_from=self.failed(came_from=np.append(mask, False)),
                )
            )
            seconds = self._median_seconds(here[goes_on], onward[goes_on])
            here = onward[goes_on]
        return funnel

    def finishing(self, masks: Sequence[Array]) -> Array:
        """The numbers of the sessions that get through a funnel."""
        here = self._first_at(masks[0])
        for mask in masks[1:]:
            onward, goes_on = self._next_at(here, mask)
            here = onward[goes_on]
        return self._session_of(here)

    def holding(self, pages: Iterable[int]) -> Array:
        """The numbers of the sessions that hold these pages in order."""
        numbers = np.arange(len(self.sessions.pages))
        return self.finishing([numbers == page for page in pages])

    def failed(self, came_from: Array | None = None, pages: Array | None = None) -> Failed:
        """The mask `came_from` has one more place, for the requests that came from no page."""
        actions, names = self.sessions.actions, self.sessions.pages
        if actions is None:
            return Failed(0, [])
        wanted = actions["kind"] == FAILED_PAGE
        for mask, column in ((came_from, actions["came_from"]), (pages, actions["page"])):
            if mask is not None:
                wanted &= mask[column]
        table = np.stack(
            [actions["came_from"][wanted], actions["page"][wanted], actions["status"][wanted]]
        )
        table = table[:, np.lexsort(table[::-1])]
        firsts = np.flatnonzero(np.logical_or.reduce([run_starts(column) for column in table]))
        counts = np.diff(firsts, append=table.shape[1])
        best = commonest(counts, self.top)
        rows = zip(*table[:, firsts[best]].tolist(), counts[best].tolist(), strict=True)
        requests = [
            FailedRequest(names[before] if before >= 0 else None, names[page], status, count)
            for before, page, status, count in rows
        ]
        return Failed(table.shape[1], requests)

    def _steps_at(self, mask: Array) -> Array:
        if not self._has_itemsets and len(pages := np.flatnonzero(mask)) == 1:
            return np.flatnonzero(self.pages == int(pages[0]))
        return np.flatnonzero(~self.lowest(~mask))

    def _first_at(self, mask: Array) -> Array:
        steps = self._steps_at(mask)
        return steps[run_starts(self._session_of(steps))]

    def _next_at(self, here: Array, mask: Array) -> tuple[Array, Array]:
        """The next step at these pages after each of `here`, and whether it is in that session."""
        steps = np.append(self._steps_at(mask), self.offsets[-1])
        onward = steps[steps.searchsorted(here, "right")]
        return onward, onward < self.offsets[self._session_of(here) + 1]

    def _session_of(self, steps: Array) -> Array:
        return self.sessions.sequences.owners[self._bounds[steps]]

    def _ranking(self, steps: Array) -> Ranking:
        if self._has_itemsets:
            steps = ranges(self._bounds[steps], self._bounds[steps + 1] - self._bounds[steps])
        return self._ranked(self.pages[steps])

    def _linked_from(self, steps: Array) -> Ranking:
        referring = self.sessions.referring_pages
        pages = self.pages[:0] if referring is None else referring[self._bounds[steps]]
        return self._ranked(pages[pages >= 0])

    def _ranked(self, pages: Array) -> Ranking:
        typed, types = self.sessions.by_type, self.sessions.types
        codes = pages if typed is self.sessions or types is None else types.codes[pages]
        by_page = self._listed(pages, self.sessions.pages)
        return Ranking(len(pages), by_page, self._listed(codes, typed.pages))

    def _listed(self, pages: Array, names: list[str]) -> list[PageCount]:
        listed = commonest_by_name(np.bincount(pages), names, self.top)
        return [PageCount(*item) for item in listed.items()]

    def _median_seconds(self, earlier: Array, later: Array) -> float | None:
        times = self.sessions.times
        if times is None or not len(earlier):
            return None
        return float(np.median(times[self._bounds[later]] - times[self._bounds[earlier]]))
