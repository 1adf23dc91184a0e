"""From candidate sets to a batch's profiles. The paper stops short of this step."""

import numpy as np

from smds_cli.dynaweb.centres import DUPLICATE_COSINE, Centres, grouped
from smds_cli.dynaweb.pagesets import PageSets, row_keys
from smds_cli.model import Array

COMMONEST_SESSIONS = 100
PASSES = 4
MIN_DISTINCTNESS = 0.3


def extract(candidates: Array, problem: PageSets) -> tuple[Centres, Array]:
    """The profiles and their numbers of sessions. How many there are follows from the data."""
    sample = problem.sample
    repeated = np.flatnonzero(sample.counts[:COMMONEST_SESSIONS] > 1)
    rows = np.vstack([candidates, sample.rows(repeated)])
    rows = rows[list({key: index for index, key in enumerate(row_keys(rows))}.values())]
    centres = Centres.of_rows(problem.pick(rows, np.zeros(len(sample))))
    for _ in range(PASSES):
        centres, support = _recentre(centres, problem)
        centres = centres.at(support >= problem.min_support / 2)
        centres = centres.at(needed(centres, problem))
    centres, support = _recentre(centres, problem)
    large = support >= problem.min_support
    return centres.at(large), support[large]


def needed(centres: Centres, problem: PageSets) -> Array:
    """A mask without the profiles whose sessions would fit another nearly as well.

    Of two that stand in for each other only the one with less to lose goes.
    """
    sample, size = problem.sample, len(centres)
    nearest, cosines = centres.nearest(sample.sets, sample.page_count)
    fits = cosines >= problem.settings.min_similarity
    weights = (problem.weights(cosines) * fits * sample.counts)[:, fits[0]]
    owner, heir = nearest[:, fits[0]].astype(np.int64)
    mass = np.bincount(owner, weights[0], size)
    loss = np.bincount(owner, weights[0] - weights[1], size)
    inherited = np.bincount(owner * size + np.maximum(heir, 0), weights[1], size * size)
    twins = centres.cosines(centres) - np.eye(size) >= DUPLICATE_COSINE
    spare = np.flatnonzero((loss < MIN_DISTINCTNESS * mass) | twins.any(axis=1))
    kept, relied_on = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    for profile in spare[np.argsort(loss[spare], kind="stable")]:
        shares = inherited[profile * size : (profile + 1) * size]
        main_heir = twins[profile].argmax() if twins[profile].any() else shares.argmax()
        if kept[main_heir] and not relied_on[profile]:
            kept[profile], relied_on[main_heir] = False, True
    return kept


def _recentre(centres: Centres, problem: PageSets) -> tuple[Centres, Array]:
    sample = problem.sample
    owners = centres.owners(sample.sets, sample.page_count, problem.settings.min_similarity)
    members, offsets = grouped(owners, len(centres))
    counts = sample.counts[members]
    moved = Centres.of_groups(sample.sets, sample.page_count, members, counts, offsets)
    return moved, np.bincount(owners[members], counts, len(centres))
