from collections import Counter

import numpy as np
import pytest

from smds_cli.mining.dynaweb.evolution import Evolution, found_population
from smds_cli.mining.dynaweb.s2ga import Population
from tests.dynaweb.helpers import problem_of, random_sets, random_visits, rows_of, sets_of
from tests.naive import dynaweb as naive


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_similarity_is_the_cosine(rng):
    left, right = random_sets(rng, 200), random_sets(rng, 200)
    found = problem_of([[0]]).similarity(rows_of(left), rows_of(right))
    assert found == pytest.approx(list(map(naive.cosine, left, right, strict=True)))


@pytest.mark.parametrize("operator", ["cross", "swap"])
def test_crossovers_only_move_pages_between_the_parents(rng, operator):
    left, right = random_sets(rng, 500), random_sets(rng, 500)
    arguments = [rng] if operator == "cross" else np.sort(rng.random((2, 500)), axis=0)
    children = getattr(problem_of([[0]]), operator)(rows_of(left), rows_of(right), *arguments)
    assert sets_of(children[0]) != left
    assert all((rows == rows_of(sets_of(rows))).all() for rows in children)
    for mother, father, first, second in zip(left, right, *map(sets_of, children), strict=True):
        assert first and second
        assert Counter([*first, *second]) == Counter([*mother, *father])
        if operator == "cross" and naive.cosine(mother, father) < 0.59:
            assert first == mother


def test_mutation_drops_a_page_or_adds_one_seen_with_the_set(rng):
    problem = problem_of([[1, 2, 3], [7, 8]])
    mutants = sets_of(problem.mutate(rows_of([{1, 2}] * 100), 1, rng))
    assert set(map(frozenset, mutants)) == set(map(frozenset, [{1}, {2}, {1, 2}, {1, 2, 3}]))


def test_mutation_keeps_rows_well_formed(rng):
    problem, rows = problem_of(random_visits(rng, 20)), rows_of(random_sets(rng, 100))
    for _ in range(50):
        rows = problem.mutate(rows, 1, rng)
        assert all(sets_of(rows)) and (rows == rows_of(sets_of(rows))).all()


def test_refinement_moves_to_the_centre():
    problem = problem_of([[1, 2, 3]] * 9 + [[1, 2, 9], [20]])
    assert sets_of(problem.refined(rows_of([{1, 2}, {30}]))) == [{1, 2, 3}, {30}]


STILL = {"covering_rate": 0, "refinement_rate": 0, "mutation_rate": 0, "crossover_rate": 0}


def stale_evolution(rng, **settings):
    """A population that knows only page 50 meets sessions on pages 1 and 2."""
    problem = problem_of([[1, 2]] * 40, **STILL | settings)
    old = found_population(problem_of([[50]]), rng)
    return Evolution(Population.of(old.genes, old.activation_bits, problem), problem, rng)


def test_injection_replaces_one_most_active_subchromosome(rng):
    evolution = stale_evolution(rng, injection_rate=1)
    evolution.step()
    population = evolution.population
    [(chromosome, part)] = np.argwhere(population.fitness > 0)
    assert sets_of(population.genes[chromosome])[part] == {1, 2}
    assert population.activations()[chromosome].argmax() == part


def test_recall_brings_back_only_what_fits(rng):
    evolution = stale_evolution(rng)
    evolution.recall(rows_of([{30, 31}, {1, 2}]))
    assert set(map(frozenset, sets_of(evolution.population.rows))) == {
        frozenset({50}),
        frozenset({1, 2}),
    }


def test_evolution_stops_once_adapted_and_never_before_one_generation(rng):
    evolution = stale_evolution(rng, covering_rate=0.1)
    assert [evolution.run(), evolution.run()] == [2, 1]
    assert stale_evolution(rng, stop_early=False, generations=7).run() == 7
