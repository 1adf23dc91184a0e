"""Every profile met so far, under a lasting id. Chromosomes alone forget dormant ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smds_cli.mining.dynaweb.centres import DUPLICATE_COSINE, Centres
from smds_cli.mining.dynaweb.kernels import WIDTH
from smds_cli.model import Array

SAME_PROFILE_COSINE = 0.6
DRIFT = 0.3


@dataclass(frozen=True)
class Archive:
    """Oldest first. An id is never given out twice."""

    centres: Centres
    ids: Array
    support: Array  # sessions in all the batches in which each was found
    next_id: int

    @classmethod
    def empty(cls) -> Self:
        nothing = Centres.of_rows(np.empty((0, WIDTH), np.int32))
        return cls(nothing, np.empty(0, np.int64), np.empty(0), 1)

    def at(self, index: Array) -> Archive:
        return Archive(self.centres.at(index), self.ids[index], self.support[index], self.next_id)

    def updated(self, found: Centres, support: Array, capacity: int) -> Archive:
        """Let a batch's profiles refresh the entries that they match, and add the rest."""
        matched, entries = match(found.cosines(self.centres), SAME_PROFILE_COSINE)
        new = np.argsort(-support, kind="stable")
        new = new[~np.isin(new, matched)]
        centres = Centres(
            np.vstack([self.centres.pages, found.pages[new]]),
            np.vstack([self.centres.weights, found.weights[new]]),
        ).moved(entries, found.at(matched), DRIFT)
        totals = np.concatenate([self.support, support[new]])
        totals[entries] += support[matched]
        ids = np.concatenate([self.ids, self.next_id + np.arange(len(new))])
        live = np.arange(len(ids)) >= len(self.ids)
        live[entries] = True
        return Archive(centres, ids, totals, self.next_id + len(new))._trimmed(live, capacity)

    def _trimmed(self, live: Array, capacity: int) -> Archive:
        """Of two that have drifted together keep the larger; then evict the smallest dormant."""
        kept = np.ones(len(self.ids), np.bool_)
        moved = np.flatnonzero(live)
        twins = self.centres.at(moved).cosines(self.centres) >= DUPLICATE_COSINE
        twins[np.arange(len(moved)), moved] = False
        for row, other in np.argwhere(twins):
            one = moved[row]
            if kept[one] and kept[other]:
                kept[one if self.support[one] <= self.support[other] else other] = False
        by_worth = np.lexsort((-self.support, ~live))
        return self.at(np.sort(by_worth[kept[by_worth]][:capacity]))


def match(cosines: Array, min_cosine: float) -> tuple[Array, Array]:
    """Pair rows with columns, one to one, closest first."""
    close = np.argwhere(cosines >= min_cosine)
    pairs: dict[int, int] = {}
    for row, column in close[np.argsort(-cosines[tuple(close.T)], kind="stable")].tolist():
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return np.array(list(pairs), np.int64), np.array(list(pairs.values()), np.int64)
