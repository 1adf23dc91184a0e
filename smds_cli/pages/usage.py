"""How the branches of one folder are used: what comes before and after them, and what they hold.

A branch is a name in the folder, with all pages below it.
"""

from itertools import chain

import numpy as np

from smds_cli.model import Array, Sequences, offsets_of, ranges, scattered

ALL_SESSIONS_UP_TO = 40_000
MOST_VIEWS = 1 << 15
FEWEST_VIEWS = 32
"""With fewer, nothing is said of how a branch is used."""
IN_A_ROW = 0.5
DEPTHS = 4
# What a neighbouring view is: none, in the same branch, or in another with a short or long name.
# A page elsewhere goes by its depth and whether it has a query, from ELSEWHERE on.
NOTHING, OWN, SHORT_SIBLING, LONG_SIBLING, ELSEWHERE = range(5)
LABELS = ELSEWHERE + 2 * DEPTHS
BEFORE, AFTER, WITHIN = range(3)
"""What is noted of a view: its two neighbours, and how deep in its branch it lies."""


class Views:
    """A sample of the page views that later sessions only add to."""

    def __init__(self, sessions: Sequences, depths: Array, has_query: Array) -> None:
        if len(sessions) > ALL_SESSIONS_UP_TO:
            turns = scattered(len(sessions)) * np.arange(len(sessions))
            sessions = sessions.take(np.flatnonzero(turns < ALL_SESSIONS_UP_TO))
        self.pages, self.depths = sessions.tokens >> 1, depths
        self.before, self.after = np.roll(self.pages, 1), np.roll(self.pages, -1)
        self.before[sessions.offsets[:-1]] = self.after[sessions.offsets[1:] - 1] = -1
        labels = ELSEWHERE + depths.clip(0, DEPTHS - 1) + DEPTHS * has_query
        self.labels = np.append(labels, NOTHING)  # one spare, for page -1
        self.branches = np.full(len(self.labels), -1)  # scratch space
        self._counts = np.bincount(self.pages, minlength=len(depths))
        self._starts = offsets_of(self._counts)
        self._by_page = np.sort(self.pages.astype(np.int64) << 32 | np.arange(len(self.pages)))

    def checkpoints(self, pages: Array) -> list[Array]:
        """The earliest views of these pages: 32 of them, 64, and so on. All, if there are fewer.

        What is judged from them stands until they have doubled, so it cannot flicker.
        """
        rows = ranges(self._starts[pages], self._counts[pages])
        places = np.sort(self._by_page[rows] & 0xFFFFFFFF)
        counts = [1 << n for n in range(len(places).bit_length()) if 1 << n >= FEWEST_VIEWS]
        turns = scattered(len(places))
        return [places[:n][turns[:n] * n < MOST_VIEWS] for n in counts] or [places]


class Usage:
    """Some views of a folder's branches."""

    def __init__(
        self, views: Views, places: Array, branches: list[list[int]], is_short: Array, depth: int
    ) -> None:
        """Each branch is a list of pages. `depth` is that of their names."""
        pages = list(chain.from_iterable(branches))
        views.branches[pages] = np.repeat(np.arange(len(branches)), list(map(len, branches)))
        self._branches = views.branches[views.pages[places]]
        self._next_branches = views.branches[views.after[places]]
        self._labels = np.empty((len(places), 3), np.int64)
        for side, neighbours in ((BEFORE, views.before[places]), (AFTER, views.after[places])):
            other = views.branches[neighbours]
            self._labels[:, side] = np.select(
                [other < 0, other == self._branches, is_short[other]],
                [views.labels[neighbours], OWN, SHORT_SIBLING],
                LONG_SIBLING,
            )
        self._labels[:, WITHIN] = (views.depths[views.pages[places]] - depth).clip(0, DEPTHS)
        views.branches[pages] = -1
        self.views = np.bincount(self._branches, minlength=len(is_short))

    def roles(self, units: list[list[int]]) -> Roles:
        """Each branch is in one unit."""
        count, unit_of = len(units), np.full(len(self.views) + 1, len(units))
        unit_of[list(chain.from_iterable(units))] = np.repeat(
            np.arange(count), list(map(len, units))
        )
        own, following = unit_of[self._branches], unit_of[self._next_branches]
        cells = (3 * own[:, None] + np.arange(3)) * LABELS + self._labels
        moves = np.bincount(own * (count + 1) + following, minlength=count * (count + 1))
        return Roles(
            np.bincount(cells.ravel(), minlength=count * 3 * LABELS).reshape(count, 3, LABELS),
            moves.reshape(count, -1)[:, :-1],
        )


class Roles:
    """How some units of branches compare."""

    def __init__(self, tallies: Array, moves: Array) -> None:
        self._tallies = tallies  # views by unit, side and label
        self.views = views = tallies[:, WITHIN].sum(axis=1)
        shares = tallies / np.maximum(views, 1)[:, None, None]
        # The neighbours' total variation distance, or the views at depths that the other lacks.
        sides, depths = shares[:, [BEFORE, AFTER]], shares[:, WITHIN]
        apart = np.abs(sides[:, None] - sides).sum(axis=(2, 3)) / 4
        lacking = 2 * (depths * (depths[:, None] < depths / 10)).sum(axis=2)
        self.distances = np.maximum(apart, np.maximum(lacking, lacking.T)).clip(0, 1)
        scatter = 1 / np.maximum(views, 0.25)
        self.chance = 0.75 * np.sqrt(scatter[:, None] + scatter)  # in a distance
        # The steps of a process, such as a checkout: one mostly leads on to the other.
        self.in_a_row = np.abs(moves - moves.T) > IN_A_ROW * np.sqrt(np.outer(views, views))

    def hold_pages(self, units: list[int]) -> bool:
        return self._shares(units, WITHIN)[1:].sum() > 0.25

    def have_index(self, units: list[int]) -> bool:
        return self._shares(units, WITHIN)[0] > 0.1

    def are_lists(self, units: list[int]) -> bool:
        """Whether they mostly lead to long names beside them, or to pages that a query chooses."""
        shares = self._shares(units, AFTER)
        return max(shares[LONG_SIBLING], shares[ELSEWHERE + DEPTHS :].max()) > 1 / 3

    def _shares(self, units: list[int], side: int) -> Array:
        views = self._tallies[units, side].sum(axis=0)
        return views / max(1, views.sum())
