"""Profiles as vectors: pages with relevance weights (Table 1), and the sessions that fit them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from smds_cli.mining.dynaweb.kernels import (
    PAD,
    WIDTH,
    blend_rows,
    find_nearest,
    multiply_rows,
    tally_pages,
)
from smds_cli.model import Array, Sequences, offsets_of

MIN_RELEVANCE = 0.1
MIN_BLENDED = 0.01
DUPLICATE_COSINE = 0.8


@dataclass(frozen=True)
class Centres:
    """One row of pages per profile, heaviest first. `PAD` weighs 0."""

    pages: Array
    weights: Array

    @classmethod
    def of_rows(cls, rows: Array) -> Self:
        return cls(rows, (rows != PAD).astype(np.float64))

    @classmethod
    def of_groups(
        cls, sessions: Sequences, page_count: int, members: Array, weights: Array, offsets: Array
    ) -> Self:
        """The weighted mean of each group of sessions, `members[offsets[i] : offsets[i + 1]]`."""
        shape = len(offsets) - 1, WIDTH
        pages, shares = np.full(shape, PAD, np.int32), np.zeros(shape)
        tally_pages(
            sessions.tokens,
            sessions.offsets,
            members.astype(np.uint32, copy=False),
            weights,
            offsets,
            MIN_RELEVANCE,
            np.zeros(page_count, np.int64),
            np.empty(page_count + 1, np.int32),
            np.zeros(page_count),
            pages,
            shares,
        )
        return cls(pages, shares)

    def __len__(self) -> int:
        return len(self.pages)

    def at(self, index: Array) -> Centres:
        return Centres(self.pages[index], self.weights[index])

    def cores(self) -> Array:
        """The plain set of pages that is nearest to each profile, as a subchromosome."""
        cosines = self.weights.cumsum(axis=1) / np.sqrt(np.arange(1, WIDTH + 1))
        inside = np.arange(WIDTH) <= cosines.argmax(axis=1)[:, None]
        return np.sort(np.where(inside, self.pages, np.int32(PAD)), axis=1)

    def cosines(self, others: Centres) -> Array:
        """A row for each of these profiles, and a column for each of the others."""
        products = np.zeros((len(self), len(others)))
        multiply_rows(self.pages, self._unit_weights, *others._by_page(0), products)
        return products

    def nearest(self, sessions: Sequences, page_count: int) -> tuple[Array, Array]:
        """Two rows of profiles, the nearest and the next (-1 for none), and two of cosines."""
        nearest, cosines = np.empty((2, len(sessions)), np.int16), np.empty((2, len(sessions)))
        find_nearest(
            sessions.tokens,
            sessions.offsets,
            *self._by_page(page_count),
            np.zeros(page_count, np.int64),
            np.zeros(len(self)),
            nearest,
            cosines,
        )
        return nearest, cosines

    def owners(self, sessions: Sequences, page_count: int, min_cosine: float) -> Array:
        """The profile that each session belongs to, or -1."""
        nearest, cosines = self.nearest(sessions, page_count)
        return np.where(cosines[0] >= min_cosine, nearest[0], np.int16(-1))

    def blended(self, others: Centres, rate: Array | float) -> Centres:
        """Each profile moved by `rate` towards the other in its row."""
        pages, weights = np.full_like(self.pages, PAD), np.zeros_like(self.weights)
        own, theirs = (1 - rate) * self.weights, rate * others.weights
        blend_rows(self.pages, own, others.pages, theirs, MIN_BLENDED, pages, weights)
        return Centres(pages, weights)

    def moved(self, index: Array, targets: Centres, rate: Array | float) -> Centres:
        """The same profiles, with those at `index` blended with the targets."""
        pages, weights = self.pages.copy(), self.weights.copy()
        blend = self.at(index).blended(targets, rate)
        pages[index], weights[index] = blend.pages, blend.weights
        return Centres(pages, weights)

    def merged(self, keepers: Array, absorbed: Array, support: Array) -> Centres:
        rate = support[absorbed] / (support[keepers] + support[absorbed])
        grown = self.moved(keepers, self.at(absorbed), rate[:, None])
        return grown.at(np.delete(np.arange(len(self)), absorbed))

    @cached_property
    def _unit_weights(self) -> Array:
        norms = np.sqrt(np.square(self.weights).sum(axis=1, keepdims=True))
        return self.weights / np.where(norms > 0, norms, 1)

    def _by_page(self, page_count: int) -> tuple[Array, Array, Array]:
        """The profiles that hold each page, its unit weight in each, and offsets by page."""
        places = np.flatnonzero(self.pages != PAD)
        pages = self.pages.take(places)
        places = ordered_by(pages, places)
        return (
            places // WIDTH,
            self._unit_weights.take(places),
            offsets_of(np.bincount(pages, minlength=page_count)),
        )


def ordered_by(pages: Array, values: Array) -> Array:
    """Values below 2 ** 32, by page and then by value. Sorting packed keys beats `argsort`."""
    return np.sort(pages.astype(np.int64) << 32 | values).astype(np.uint32)


def grouped(owners: Array, profile_count: int) -> tuple[Array, Array]:
    """The sessions of each profile in turn, and where each profile's begin."""
    sizes = np.bincount(owners + 1, minlength=profile_count + 1)
    return np.argsort(owners, kind="stable")[sizes[0] :], offsets_of(sizes[1:])
