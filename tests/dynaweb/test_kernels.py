"""Each compiled loop against its naive twin."""

import numpy as np
import pytest

from benchmarks.planted_profiles import sequences_of
from smds_cli.mining.dynaweb import pagesets
from smds_cli.mining.dynaweb.centres import MIN_BLENDED, MIN_RELEVANCE, Centres
from smds_cli.mining.dynaweb.kernels import WIDTH
from smds_cli.model import offsets_of
from tests.dynaweb import helpers
from tests.dynaweb.helpers import PAGES, centres_of, dicts_of, random_sets, random_visits, rows_of
from tests.naive import dynaweb as naive

REACH = 0.3001  # no cosine of small sets is this, so rounding cannot decide


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def random_profiles(rng, count):
    return [{page: rng.uniform(0.01, 1) for page in pages} for pages in random_sets(rng, count)]


@pytest.mark.parametrize("scales", [(0.1, 0.1), (0.05, 0.1), (0.001, 1)])
def test_fitness_is_the_papers_density(rng, scales, monkeypatch):
    monkeypatch.setattr(pagesets, "REACH", REACH)
    visits, sets = random_visits(rng, 80), [set(), *random_sets(rng, 25), {PAGES - 1}]
    problem = helpers.problem_of(visits, min_scale=scales[0], max_scale=scales[1])
    expected = [naive.density(pages, visits, *scales, REACH) for pages in sets]
    assert problem.fitness(rows_of(sets)) == pytest.approx(expected)


def test_each_pick_adds_the_most_until_none_adds_enough(rng):
    visits, sets = random_visits(rng, 60), random_sets(rng, 15)
    problem = helpers.problem_of(visits, min_similarity=REACH)
    picks = helpers.sets_of(problem.pick(rows_of(sets), np.zeros(len(problem.sample)), 1))
    assert picks

    def gain(pages, count):
        return naive.gain(pages, picks[:count], visits, 0.1, REACH)

    for count, pick in enumerate(picks):
        assert gain(pick, count) == pytest.approx(max(1, *(gain(pages, count) for pages in sets)))
    assert max(gain(pages, len(picks)) for pages in sets) < 1 + 1e-9


@pytest.mark.parametrize("count", [0, 1, 12])
def test_two_nearest_profiles(rng, count):
    visits, profiles = random_visits(rng, 60), random_profiles(rng, count)
    nearest, cosines = centres_of(profiles).nearest(sequences_of(visits), PAGES)
    for visit, indexes, found in zip(visits, nearest.T, cosines.T, strict=True):
        every = [*(naive.cosine(visit, profile) for profile in profiles), 0, 0]
        assert found == pytest.approx(sorted(every, reverse=True)[:2])
        assert [every[index] for index in indexes] == pytest.approx(found)
        assert ((indexes == -1) == (found == 0)).all()


def test_relevance_of_groups(rng):
    visits, sizes = random_visits(rng, 50), [0, 1, 2, 30, 0, 5, 3]
    members, offsets = rng.integers(50, size=sum(sizes)), offsets_of(sizes)
    members[0] = np.argmax([len(set(visit)) for visit in visits])
    weights = rng.integers(1, 4, len(members)).astype(float)
    found = Centres.of_groups(sequences_of(visits), PAGES, members, weights, offsets)
    for group, profile in enumerate(dicts_of(found)):
        part = slice(*offsets[group : group + 2])
        own = [visits[member] for member in members[part]]
        expected = naive.relevance(own, weights[part], MIN_RELEVANCE, WIDTH)
        assert list(profile.items()) == list(expected.items())


def test_cosines_between_profiles(rng):
    left, right = random_profiles(rng, 9), [{}, *random_profiles(rng, 6)]
    expected = [[naive.cosine(one, other) for other in right] for one in left]
    assert centres_of(left).cosines(centres_of(right)) == pytest.approx(np.array(expected))


def test_blending(rng):
    old, new = random_profiles(rng, 40), random_profiles(rng, 40)
    blends = dicts_of(centres_of(old).blended(centres_of(new), 0.3))
    for before, after, blend in zip(old, new, blends, strict=True):
        expected = naive.blend(before, after, 0.3, MIN_BLENDED, WIDTH)
        assert list(blend) == list(expected)
        assert blend == pytest.approx(expected)
