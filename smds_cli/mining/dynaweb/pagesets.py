"""DynaWeb's problem for the s2GA: subchromosomes are sets of pages, held as sorted rows."""

import numpy as np
from numpy.random import Generator

from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.centres import Centres
from smds_cli.mining.dynaweb.fitness import REACH, densities, robust_weights
from smds_cli.mining.dynaweb.kernels import PAD, WIDTH, pick_greedily
from smds_cli.mining.dynaweb.sample import Neighbours, Sample
from smds_cli.model import Array

MATING_COSINE = 0.6
MAX_PICKS = 100


class PageSets:
    """Fitness on one batch, with operators that keep the sets small and the niches apart."""

    def __init__(self, sample: Sample, settings: DynaWebSettings) -> None:
        self.sample = sample
        self.settings = settings
        self.min_support = min_support(sample.size, settings)
        self._known: dict[bytes, float] = {}

    def fitness(self, rows: Array) -> Array:
        keys = _keys(rows)
        new = {key: index for index, key in enumerate(keys) if key not in self._known}
        if new:
            near = self.sample.neighbours(rows[list(new.values())], REACH)
            scales = self.settings.min_scale, self.settings.max_scale
            found = densities(near, self.sample.counts, *scales)
            self._known.update(zip(new, found.tolist(), strict=True))
        return np.array([self._known[key] for key in keys], np.float64)

    def similarity(self, left: Array, right: Array) -> Array:
        _, repeated = _merged(left, right)
        cosines: Array = repeated.sum(axis=1) / np.sqrt(_sizes(left) * _sizes(right))
        return cosines

    def cross(self, left: Array, right: Array, rng: Generator) -> tuple[Array, Array]:
        """Deal out the pages in which related parents differ. Strangers' children are unfit."""
        related = self.similarity(left, right) >= MATING_COSINE
        return _exchange(left, right, related[:, None] & (rng.random((len(left), 2 * WIDTH)) < 0.5))

    def swap(self, left: Array, right: Array, start: Array, stop: Array) -> tuple[Array, Array]:
        """Fractions are of the parents' own pages, so the size of the site does not matter."""
        middles = (np.arange(2 * WIDTH) + 0.5) / (_sizes(left) + _sizes(right))[:, None]
        return _exchange(left, right, (middles >= start[:, None]) & (middles < stop[:, None]))

    def mutate(self, rows: Array, rate: float, rng: Generator) -> Array:
        """Drop one page, or add one from a session that shares a page with the set."""
        rows = rows.copy()
        sizes, chance = _sizes(rows), rng.random(len(rows))
        places = rng.integers(sizes)
        losers = np.flatnonzero((chance < rate / 2) & (sizes > 1))
        rows[losers, places[losers]] = PAD
        gainers = np.flatnonzero((chance >= rate / 2) & (chance < rate) & (sizes < WIDTH))
        added = self._seen_with(rows[gainers, places[gainers]], rng)
        rows[gainers, -1] = np.where((rows[gainers] == added[:, None]).any(axis=1), PAD, added)
        return np.sort(rows, axis=1)

    def refined(self, rows: Array) -> Array:
        """Each set moved to the centre of the sessions around it, if that is fitter."""
        sample, near = self.sample, self.fitting(rows)
        centres = Centres.of_groups(
            sample.sets, sample.page_count, near.sessions, self._counted(near), near.offsets
        ).cores()
        after, before = self.fitness(np.vstack([centres, rows])).reshape(2, -1, 1)
        return np.where(after > before, centres, rows)

    def fitting(self, rows: Array) -> Neighbours:
        return self.sample.neighbours(rows, self.settings.min_similarity)

    def weights(self, cosines: Array) -> Array:
        """Weights at one scale for all, so that they can be compared between sets."""
        return robust_weights(cosines, self.settings.max_scale)

    def pick(self, rows: Array, explained: Array, min_gain: float) -> Array:
        """The sets that each add `min_gain` to the weights that the sessions have already."""
        picks: Array = rows[self.pick_among(self.fitting(rows), explained, min_gain, MAX_PICKS)]
        return picks

    def pick_among(self, near: Neighbours, explained: Array, min_gain: float, limit: int) -> Array:
        bounds = np.full(len(near.offsets) - 1, np.inf)
        picks = np.empty(min(limit, len(bounds)), np.int64)
        weights, so_far = self._counted(near), explained.copy()
        count = pick_greedily(
            near.sessions, weights, near.offsets, float(min_gain), so_far, bounds, picks
        )
        return picks[:count]

    def _counted(self, near: Neighbours) -> Array:
        weights: Array = self.weights(near.cosines) * self.sample.counts.take(near.sessions)
        return weights

    def _seen_with(self, pages: Array, rng: Generator) -> Array:
        """A page from a session that visits each page, or from any session if none does."""
        sample = self.sample
        first, stop = sample.visit_offsets[pages], sample.visit_offsets[pages + 1]
        visited = stop > first
        sessions = rng.integers(len(sample), size=len(pages))
        sessions[visited] = sample.visits[rng.integers(first[visited], stop[visited])]
        offsets = sample.sets.offsets
        return sample.pages[rng.integers(offsets[sessions], offsets[sessions + 1])]


def min_support(sessions: int, settings: DynaWebSettings) -> float:
    """The fewest of so many sessions that make a profile."""
    return max(min(settings.min_sessions, max(2, sessions // 10)), settings.min_share * sessions)


def index_rows(rows: Array) -> dict[bytes, int]:
    """Each distinct row, with the place of its last copy."""
    return dict(zip(_keys(rows), range(len(rows)), strict=True))


def _keys(rows: Array) -> list[bytes]:
    keys: list[bytes] = rows.view(f"V{rows.itemsize * WIDTH}").ravel().tolist()
    return keys


def _sizes(rows: Array) -> Array:
    sizes: Array = (rows != PAD).sum(axis=1)
    return sizes


def _merged(left: Array, right: Array) -> tuple[Array, Array]:
    """Both rows' pages in order, and whether each but the last equals the next."""
    pages = np.sort(np.hstack([left, right]), axis=1)
    return pages, (pages[:, :-1] == pages[:, 1:]) & (pages[:, 1:] != PAD)


def _exchange(left: Array, right: Array, moved: Array) -> tuple[Array, Array]:
    """Move the marked places of the merged rows to the other side, unless both hold the page."""
    sided = np.sort(np.hstack([2 * left.astype(np.int64), 2 * right.astype(np.int64) + 1]), axis=1)
    pages = (sided >> 1).astype(np.int32)
    repeated = pages[:, :-1] == pages[:, 1:]
    moved[:, :-1] &= ~repeated
    moved[:, 1:] &= ~repeated
    goes_right = (sided & 1).astype(np.bool_) ^ moved
    first, second = (np.sort(np.where(side, pages, PAD)) for side in (~goes_right, goes_right))
    viable = np.ones((len(left), 1), np.bool_)
    for child in (first, second):
        viable[:, 0] &= (child[:, 0] != PAD) & (child[:, WIDTH] == PAD)
    return np.where(viable, first[:, :WIDTH], left), np.where(viable, second[:, :WIDTH], right)
