import numpy as np
import pytest

from benchmarks.bitstrings import BitStrings
from benchmarks.paper_dynaweb import expressed_slots
from smds_cli.mining.dynaweb.s2ga import Population, Rules, align, next_generation

ONES = BitStrings(lambda bits: bits.mean(axis=1), lambda bits: bits.astype(float))


def bits(*chromosomes):
    return np.array([[[bit == "1" for bit in part] for part in c.split()] for c in chromosomes])


def opposites(size, parts):
    """Half the chromosomes are all zeros and half all ones, so a child's bits show their source."""
    ones = (np.arange(size) % 2 == 1)[:, None, None]
    return Population.of(np.tile(ones, (1, parts, 30)), np.tile(ones, (1, parts, 3)), ONES)


def bred(population, **rules):
    flat = BitStrings(lambda rows: np.zeros(len(rows)), ONES.phenotype)
    rules = Rules(**{"mutation_rate": 0, "activation_mutation_rate": 0} | rules)
    population = Population.of(population.genes, population.activation_bits, flat)
    return next_generation(population, flat, rules, np.random.default_rng(0))


def test_activation_fitness_and_expression():
    population = Population.of(
        bits(*["1111 1000"] * 3), bits("001 011", "000 000", "110 000"), ONES
    )
    assert population.activations().tolist() == [[0.25, 0.75], [0.5, 0.5], [1, 0]]
    assert population.chromosome_fitness("weighted").tolist() == [0.4375, 0.625, 1]
    assert population.chromosome_fitness("maximum").tolist() == [0.25, 1, 1]
    # In the first, the fitter subchromosome is below the threshold of 0.4.
    assert expressed_slots(population).tolist() == [1, 2, 4]


def test_mates_are_aligned_with_their_activations():
    genes = bits("0000 1111 0011", "1110 0011 1000")
    aligned = align(Population.of(genes, bits("000 000 000", "001 010 100"), ONES), ONES)
    assert (aligned.genes == bits("0000 1111 0011", "1000 1110 0011")).all()
    assert (aligned.activation_bits[1] == bits("100 001 010")).all()


def test_two_point_crossover_hands_down_as_much_activation_as_structure():
    children = bred(opposites(200, 4), crossover="two-point", crossover_rate=1)
    genes = children.genes.reshape(200, -1)
    assert np.abs(np.diff(genes.astype(int))).sum(axis=1).max() == 2
    assert (genes[:100].sum(axis=1) + genes[100:].sum(axis=1)).sum() == genes.size / 2
    inherited = children.activation_bits.mean(axis=(1, 2))
    assert inherited == pytest.approx(genes.mean(axis=1), abs=1 / 12 + 1 / 120)


def test_specialised_crossover_cuts_each_subchromosome_once():
    children = bred(opposites(200, 4), crossover_rate=1)
    for strings in (children.genes, children.activation_bits):
        cuts = np.abs(np.diff(strings.astype(int))).sum(axis=2)
        assert set(map(tuple, cuts)) == {(0, 0, 0, 0), (1, 1, 1, 1)}


def test_structure_and_activation_mutate_at_their_own_rates():
    zeros = opposites(1000, 4).at(np.zeros(1000, int))
    children = bred(zeros, mutation_rate=0.01, activation_mutation_rate=0.05)
    assert children.genes.mean() == pytest.approx(0.01, rel=0.15)
    assert children.activation_bits.mean() == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize("crossover", ["specialised", "two-point"])
@pytest.mark.parametrize("parts", [1, 3])
def test_crowding_improves_and_never_loses_ground(parts, crossover):
    rng = np.random.default_rng(1)
    population = Population.founded(rng.random((20, parts, 12)) < 0.5, ONES, rng)
    rules = Rules("crowding", crossover=crossover, mutation_rate=0.05)
    for _ in range(60):
        before = np.sort(population.fitness, axis=None)
        population = next_generation(population, ONES, rules, rng)
        assert (np.sort(population.fitness, axis=None) >= before).all()
    assert population.fitness.mean() > 0.9
    assert (population.fitness == population.genes.mean(axis=2)).all()
