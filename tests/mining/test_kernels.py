"""The compiled clustering, alignment, counting and grouping against their plain twins."""

import random

import numpy as np
import pytest

from smds_cli.config.settings import Smds
from smds_cli.mining.journeys import counting
from smds_cli.mining.smds.batch import Alignments, cluster
from smds_cli.model import Sequences
from smds_cli.visits.grouping import by_time, grouped
from tests.naive import smds as naive


def tokens(sequence):
    return tuple(2 * x + (at > 0) for step in sequence for at, x in enumerate(sorted(step)))


def generated(rng, count, lengths, items, widest, models=3):
    """Noisy copies of a few models, so that clusters form."""

    def step():
        return frozenset(rng.sample(range(items), rng.randint(1, widest)))

    bases = [[step() for _ in range(rng.choice(lengths))] for _ in range(models)]
    for _ in range(count):
        sequence = list(rng.choice(bases))
        for _ in range(rng.choice((0, 0, 1, 1, 2, len(sequence) // 4))):
            at = rng.randrange(len(sequence))
            sequence[at : at + rng.randint(0, 1)] = [step()] * rng.randint(len(sequence) < 3, 1)
        yield tuple(sequence)


CASES = [
    *((seed, 70, (1, 2, 4, 5, 7, 10), 9, 1, {}) for seed in range(12)),
    *((seed, 50, (3, 5, 8), 8, 3, {}) for seed in range(8)),
    *((seed, 8, (length,), 12, 2, {}) for seed, length in enumerate((63, 64, 65))),
    (0, 4, (129,), 5, 1, {}),
    *((seed, 14, (20, 23), items, 1, {}) for seed in range(4) for items in (2, 30)),
    *((seed, 50, (4, 6), 6, 2, {"k": "2", "min_similarity": "0.5"}) for seed in range(4)),
    *((seed, 40, (3, 9), 7, 1, {"tolerance": "2", "min_similarity": "0.3"}) for seed in range(4)),
    *((seed, 30, (6,), 7, 2, {"refresh_rank": "1", "k": "0.9"}) for seed in range(3)),
]


@pytest.mark.parametrize(("seed", "count", "lengths", "items", "widest", "rules"), CASES)
def test_clustering_equals_the_paper(seed, count, lengths, items, widest, rules):
    models = 1 if lengths[0] > 60 else 3
    sequences = list(generated(random.Random(seed), count, lengths, items, widest, models))
    clusters, labels = naive.cluster(sequences, **rules)
    values = {name.replace("tolerance", "length_tolerance"): float(v) for name, v in rules.items()}
    found = cluster(Sequences.of([tokens(s) for s in sequences]), Smds(min_size=0, **values))
    assert found.mined.limited == 0
    assert found.labels.tolist() == labels
    alignments = Alignments.of([found.mined], [np.arange(items)])
    assert [alignments.columns(n) for n in range(len(clusters))] == [c.columns for c in clusters]
    quality = np.array([c.quality() for c in clusters], float)
    assert found.quality == pytest.approx(quality)
    assert found.mined.da == pytest.approx(quality[:, 1].mean())


def test_seven_of_ten_is_not_close_enough():
    first = list(range(0, 20, 2))
    batch = Sequences.of([first, [*first[:7], 40, 42, 44], [*first[:8], 46, 48]])
    assert cluster(batch, Smds()).labels.tolist() == [0, 1, 0]


def test_refreshing_has_a_limit_that_is_reported():
    sequences = generated(random.Random(1), 400, (200,), 2, 1, models=1)
    mined = cluster(Sequences.of([tokens(s) for s in sequences]), Smds()).mined
    assert (mined.clusters, mined.clustered) == (1, 400)
    assert mined.limited > 0


@pytest.mark.parametrize("gaps", [True, False])
@pytest.mark.parametrize(("seed", "widest"), [(0, 1), (1, 1), (2, 3), (3, 3)])
def test_counting_equals_brute_force(seed, widest, gaps):
    rng = random.Random(seed)
    sessions = list(generated(rng, 70, (1, 3, 9, 80), 5, widest, models=12))
    patterns = list(generated(rng, 400, (1, 2, 3, 20), 6, rng.choice((1, widest)), models=60))
    patterns = [p for p in [*patterns, max(sessions, key=len)[:64]] if len(tokens(p)) <= 64] * 3
    flat, wanted = Sequences.of([tokens(s) for s in sessions]), [tokens(p) for p in patterns]

    def holding(pattern):
        return [n for n, session in enumerate(sessions) if naive.holds(session, pattern, gaps)]

    found = counting.matches(flat, wanted, gaps=gaps)
    truth = {pattern: holding(pattern) for pattern in set(patterns)}
    assert [counting.members(row).tolist() for row in found] == [truth[p] for p in patterns]
    prefixes = [p[: n + 1] for p in patterns[:20] for n in range(len(p))]
    found = counting.matches(flat, wanted[:20], gaps=gaps, each_step=True)
    assert counting.counts(found).tolist() == [len(holding(prefix)) for prefix in prefixes]


@pytest.mark.parametrize(("count", "kinds"), [(0, 1), (1, 1), (50, 3), (9000, 5000)])
def test_grouping_and_ordering_are_stable(count, kinds):
    rng = np.random.default_rng(count)
    keys = rng.integers(0, 2**63, kinds).astype(np.uint64)[rng.integers(0, kinds, count)]
    first = {key: row for row, key in reversed(list(enumerate(keys.tolist())))}
    assert grouped(keys).tolist() == sorted(range(count), key=lambda row: first[int(keys[row])])
    seconds, millis = (
        rng.integers(0, 40, count).astype("u4"),
        rng.integers(0, 3, count).astype("u2"),
    )
    expected = sorted(range(count), key=lambda row: (seconds[row], millis[row]))
    assert by_time(seconds, millis).tolist() == expected
