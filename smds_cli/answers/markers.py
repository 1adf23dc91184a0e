"""The pages and journeys that go with converting, or against it. docs/goals.md has the method."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from smds_cli.answers.approach import HARDLY_WITHOUT, Approach
from smds_cli.answers.runs import Runs, runs_of
from smds_cli.answers.statistics import p_value
from smds_cli.answers.strata import Strata
from smds_cli.answers.walks import Walks
from smds_cli.model import Array, Sessions, commonest, ranks_of
from smds_cli.results.common import Steps
from smds_cli.results.goals import Marker

SIGNIFICANCE, MIN_RATIO = 0.02, 1.25
FEWEST_SESSIONS, FOLLOWED_UP, MOST_MARKERS = 20, 30, 16
PROMISING = 2.5
"""In standard deviations, at a first look."""
CONFIRMED, MORE_THAN_ITS_PARTS = 2.5**2, 3**2
"""The statistics that a second look must reach, and a journey against each of its two pages."""


class _Candidate(NamedTuple):
    steps: Steps
    holders: Array
    views: Array  # of its pages, for each holder
    peers: Array  # a mask of the pages that a visitor could have seen in its place


class Markers:
    def __init__(self, approach: Approach) -> None:
        self._approach, self.tested = approach, 0
        self._visitors = ranks_of(approach.sessions.visitors)
        self._lengths = (
            self._views_of(~approach.required_pages) - approach.ends_on_a_required_type()
        )
        self._groups = np.zeros(len(self._lengths), np.int64)
        self._base = self._now = self._strata(self._lengths)
        self._of_peers: dict[bytes, Strata] = {}

    def found(self) -> tuple[list[Marker], list[Marker]]:
        """Those towards the goal and those away. Each must add to what the clearer ones say."""
        # All must be counted as tested before any is judged.
        candidates = {str(item.steps): item for item in self._candidates()}
        strengths = ((self._strength(item), item) for item in candidates.values())
        queue = [
            (-round(abs(strength), 6), item.steps, strength, item)
            for strength, item in strengths
            if strength
        ]
        heapq.heapify(queue)
        towards, away = list[Marker](), list[Marker]()
        while queue and len(towards) + len(away) < MOST_MARKERS:
            *_, earlier, item = heapq.heappop(queue)
            # Evidence seldom grows as markers are allowed for, so only the leader is tested again.
            if (strength := self._strength(item)) * earlier <= 0:
                continue
            entry = -round(abs(strength), 6), item.steps, strength, item
            if queue and entry[:2] > queue[0][:2]:
                heapq.heappush(queue, entry)
            else:
                (towards if strength > 0 else away).append(self._marker(item, strength))
                self._allow_for(item)
        return towards, away

    def _marker(self, item: _Candidate, strength: float) -> Marker:
        converted = int(self._approach.converted[item.holders].sum())
        expected = float(self._base.rates[item.holders].sum())
        return Marker(
            steps=item.steps,
            sessions=len(item.holders),
            converted=converted,
            lift=round(converted / expected, 2),
            expected=round(expected, 1),
            p_value=float(f"{min(1, self.tested * p_value(strength)):.2g}"),
        )

    def _strata(self, lengths: Array) -> Strata:
        return Strata(self._approach.converted, lengths, self._groups)

    def _views_of(self, pages: Array) -> Array:
        steps = self._approach.steps
        return np.bincount(steps.owners[pages[self._approach.pages]], minlength=len(steps))

    def _allow_for(self, marker: _Candidate) -> None:
        # Among those who got as far as a basket, what led them there would no longer show.
        if self._now.compare(marker.holders).ratio < HARDLY_WITHOUT:
            split = 2 * self._groups
            split[marker.holders] += 1
            self._groups = (np.cumsum(np.bincount(split) > 0) - 1)[split]
        self._lengths = self._lengths.copy()
        self._lengths[marker.holders] -= marker.views
        self._now, self._of_peers = self._strata(self._lengths), {}

    def _strength(self, item: _Candidate) -> float:
        """The weakest evidence, however length is counted. Zero if that is not enough."""
        first = self._now.compare(item.holders)
        if 1 / MIN_RATIO < first.ratio < MIN_RATIO or not self._is_clear(abs(first.statistic)):
            return 0
        direction, ways = np.sign(first.statistic), [first]
        if (key := item.peers.tobytes()) not in self._of_peers:
            self._of_peers[key] = self._strata(self._views_of(item.peers))
        if 2 * (among := self._of_peers[key].compare(item.holders)).variance >= first.variance:
            ways.append(among)
        widening = self._now.repetition(item.holders, self._visitors)
        weakest = min(direction * way.statistic for way in ways) / widening
        # A page that people see on top of their usual ones makes a session longer, but no keener.
        own_views = np.minimum(item.views, self._lengths[item.holders] - 1).clip(0)
        on_top = direction * self._now.compare(item.holders, own_views).statistic / widening
        return float(direction * weakest) if self._is_clear(weakest) and on_top >= CONFIRMED else 0

    def _is_clear(self, statistic: float) -> bool:
        return statistic > 0 and self.tested * p_value(statistic) <= SIGNIFICANCE

    def _candidates(self) -> Iterator[_Candidate]:
        approach, (codes, _) = self._approach, self._approach.kinds
        sizes = np.bincount(codes + 1, minlength=len(approach.by_kind.pages) + 1)[1:]
        free_pages, free_kinds = ~approach.required_pages, ~approach.required_kinds
        outside_required = free_pages & free_kinds[codes]

        def peers_of(page: int) -> Array:
            return codes == codes[page] if sizes[codes[page]] > 1 else outside_required

        for [page] in self._promising(approach.of_pages, free_pages):
            yield self._single(
                approach.by_page.pages[page], np.arange(len(codes)) == page, peers_of(page)
            )
        for [kind] in self._promising(approach.of_kinds, free_kinds & (sizes > 1)):
            yield self._single(approach.by_kind.pages[kind], codes == kind, outside_required)
        yield from self._journeys(approach.by_page, free_pages, free_pages, peers_of)
        if (sizes > 1).any():
            yield from self._journeys(
                approach.by_kind, free_kinds, sizes > 1, lambda _: outside_required
            )

    def _single(self, name: str, pages: Array, peers: Array) -> _Candidate:
        views = self._views_of(pages)
        return _Candidate([[name]], np.flatnonzero(views), views[views > 0], peers)

    def _journeys(
        self, level: Sessions, free: Array, needed: Array, peers_of: Callable[[int], Array]
    ) -> Iterator[_Candidate]:
        walks = Walks(level, 0)
        for pair in self._promising(runs_of(level.sequences, 2, free), needed):
            holders = walks.holding(pair)
            if all(self._stands_out(holders, walks.holding([page])) for page in pair):
                steps, peers = (
                    [[level.pages[page]] for page in pair],
                    peers_of(pair[0]) | peers_of(pair[1]),
                )
                yield _Candidate(steps, holders, np.full(len(holders), len(pair)), peers)

    def _stands_out(self, holders: Array, among: Array) -> bool:
        strata = Strata(self._approach.converted[among], self._lengths[among], self._groups[among])
        within = strata.compare(among.searchsorted(holders)).statistic
        return within * np.sign(self._base.compare(holders).statistic) >= MORE_THAN_ITS_PARTS

    def _promising(self, runs: Runs, needed: Array) -> list[list[int]]:
        """A quick look at every run that has one of these pages. All count as tested."""
        rates = self._base.rates
        eligible = (runs.sizes >= FEWEST_SESSIONS) & needed[runs.pages].any(axis=1)
        self.tested += int(eligible.sum())
        # A page that most sessions hold leaves few to differ from.
        spread = runs.sums(rates * (1 - rates)) * (1 - runs.sizes / len(rates))
        leads = np.abs(runs.sums(self._approach.converted - rates)) / np.sqrt(spread + 1)
        best = commonest(leads.round(6) * (eligible & (leads >= PROMISING)), FOLLOWED_UP)
        return list(runs.pages[best].tolist())
