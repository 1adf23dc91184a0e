"""Mines one batch. A pure function, for any executor."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from smds_cli.config.settings import MOST_STEPS, Smds
from smds_cli.mining.smds import clustering, workspace
from smds_cli.mining.smds.workspace import MILLION, NONE
from smds_cli.model import Array, Sequences, offsets_of, run_starts

CLUSTER, COLUMN, USERS, PAGE, WEIGHT = range(5)


class MinedBatch(msgspec.Struct, array_like=True):
    """A batch's figures and its clusters' alignments, with pages in its own numbering."""

    sessions: int
    clustered: int
    clusters: int
    refreshes: int
    limited: int
    diameter: float
    worst_ad: float
    da: float
    sizes: bytes
    entries: bytes


class Clustering(NamedTuple):
    labels: Array  # NONE for a one-page session
    quality: Array  # per cluster: diameter and AD
    mined: MinedBatch


def tree_threshold(settings: Smds, sessions: int) -> int:
    """The smallest cluster that is larger than minSize."""
    if settings.min_size >= 1:
        return math.floor(settings.min_size) + 1
    # In a short batch the share is below one session, and a single session summarises nothing.
    return max(_millionths(settings.min_size) * sessions // MILLION, settings.min_size > 0) + 1


def filter_for(k: float, sizes: Array) -> Array:
    """`k` as a number of sessions, for clusters of these sizes."""
    if k >= 1:
        return np.full(len(sizes), math.ceil(k))
    return np.maximum(1, -(-_millionths(k) * sizes.astype(np.int64) // MILLION))


def mine_batch(batch: Sequences, settings: Smds) -> MinedBatch:
    """Aligning takes quadratic time, so a huge sequence proposes from its start alone."""
    return cluster(batch.starts(MOST_STEPS), settings).mined


def cluster(batch: Sequences, settings: Smds) -> Clustering:
    """Pages must be numbered from 0 without large gaps."""
    tokens, offsets = (
        np.require(batch.tokens, np.int32, ["W"]),
        np.require(batch.offsets, None, ["W"]),
    )
    longest, page_count = int(batch.lengths.max()), int(tokens.max()) // 2 + 1
    words, widest = (longest + 63) // 64, 6 * longest + 64
    shares = (settings.min_similarity, settings.length_tolerance, min(settings.k, 1))
    count_k = math.ceil(settings.k) if settings.k >= 1 else 0
    rules = np.array([*map(_millionths, shares), count_k, _millionths(settings.refresh_rank)])
    labels, nodes = np.full(len(batch), NONE, np.int32), np.zeros((len(tokens), 8), np.int32)
    clusters, members = np.zeros((len(batch), 9), np.int64), np.zeros((len(batch), 3), np.int64)
    pages = np.zeros((page_count, workspace.POSTINGS + workspace.LENGTHS), np.int32)
    clusters[:, [workspace.FIRST_COLUMN, workspace.FIRST_MEMBER, workspace.SEEN_BY]] = NONE
    members[:, workspace.NEXT_MEMBER] = pages[:, workspace.FIRST_POSTING : workspace.POSTINGS] = (
        NONE
    )
    masks, bits = np.zeros((page_count, words), np.uint64), np.zeros((2, words), np.uint64)
    steps, costs, order, ranked = (
        np.empty(size, np.int64)
        for size in (longest + 1, longest + 1, widest, clustering.MOST_MEMBERS)
    )
    count, refreshes, limited = clustering.cluster_batch(
        *(tokens, offsets, rules, labels, nodes, clusters, members, pages, masks, bits),
        *(steps, costs, order, ranked, np.empty(widest * longest, np.uint8)),
    )
    clusters, quality = clusters[:count], np.zeros((count, 2))
    totals = np.zeros(len(batch))
    clustering.measure(tokens, offsets, clusters, members, masks, bits, steps, totals, quality)
    least_size = min(2, tree_threshold(settings, len(batch)))
    entries = np.empty((5, len(tokens)), np.int32)
    entries = entries[:, : clustering.export(tokens, nodes, clusters, least_size, entries)]
    sizes = clusters[:, workspace.SIZE].astype("<i4")
    means = quality.sum(axis=0) / max(count, 1)
    mined = MinedBatch(
        *(len(batch), int(sizes.sum()), count, refreshes, limited),
        *(float(means[0]), float(quality[:, 1].max(initial=0)), float(means[1])),
        *(sizes[sizes >= least_size].tobytes(), entries.astype("<i4").tobytes()),
    )
    return Clustering(labels, quality, mined)


def _millionths(share: float) -> int:
    return round(share * MILLION)


@dataclass(frozen=True)
class Alignments:
    """The clusters of many batches, with pages in the common numbering."""

    sizes: Array
    batches: Array
    entries: Array  # CLUSTER, COLUMN, USERS, PAGE and WEIGHT, in order of the first, second, fourth

    @classmethod
    def of(cls, mined: list[MinedBatch], page_numbers: list[Array]) -> Alignments:
        sizes = [np.frombuffer(batch.sizes, "<i4") for batch in mined]
        firsts = offsets_of([len(some) for some in sizes])
        parts = [np.empty((5, 0), np.int32)]
        for batch, numbers, first in zip(mined, page_numbers, firsts, strict=False):
            entries = np.frombuffer(batch.entries, "<i4").reshape(5, -1).copy()
            entries[CLUSTER] += first
            entries[PAGE] = numbers[entries[PAGE]]
            parts.append(entries)
        batches = np.repeat(np.arange(len(mined)), np.diff(firsts))
        return cls(np.concatenate([np.empty(0, np.int32), *sizes]), batches, np.hstack(parts))

    def filtered(self, least: Array, one_page_per_step: bool = False) -> Sequences:
        """Each cluster's pattern: the items that at least `least` of its sequences share."""
        entries = self.entries[:, self.entries[WEIGHT] >= least[self.entries[CLUSTER]]]
        opens = run_starts(entries[CLUSTER]) | run_starts(entries[COLUMN])
        if one_page_per_step and len(opens):
            column = np.cumsum(opens) - 1
            heaviest = np.maximum.reduceat(entries[WEIGHT], np.flatnonzero(opens))
            rows = np.flatnonzero(entries[WEIGHT] == heaviest[column])
            entries = entries[:, rows[run_starts(column[rows])]]
            opens = np.ones(entries.shape[1], np.bool_)
        lengths = np.bincount(entries[CLUSTER], minlength=len(self.sizes))
        return Sequences((2 * entries[PAGE] + ~opens).astype(np.int32), offsets_of(lengths))

    def columns(self, number: int) -> list[tuple[int, dict[int, int]]]:
        """One cluster's weighted sequence: for each column, its users and each page's weight."""
        first, stop = self.entries[CLUSTER].searchsorted([number, number + 1])
        columns: dict[int, tuple[int, dict[int, int]]] = {}
        for _, column, users, page, weight in self.entries[:, first:stop].T.tolist():
            columns.setdefault(column, (users, {}))[1][page] = weight
        return list(columns.values())
