"""The soft structured genetic algorithm (section 3), for any kind of subchromosome.

A subchromosome is a row of numbers that only the `Problem` understands. With one subchromosome
to a chromosome this is the simple GA.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np
from numpy.random import Generator

from smds_cli.model import Array

Aggregation = Literal["weighted", "maximum"]

ACTIVATION_BITS = 3
NICHE_SIMILARITY = 0.5


class Problem(Protocol):
    """Fitness and operators. Each takes subchromosomes as rows, and pairs them row by row."""

    def fitness(self, rows: Array) -> Array: ...

    def similarity(self, left: Array, right: Array) -> Array:
        """From 0 to 1."""

    def cross(self, left: Array, right: Array, rng: Generator) -> tuple[Array, Array]: ...

    def swap(self, left: Array, right: Array, start: Array, stop: Array) -> tuple[Array, Array]:
        """Exchange the genes from `start` to `stop`, both fractions of the length."""

    def mutate(self, rows: Array, rate: float, rng: Generator) -> Array: ...


@dataclass(frozen=True)
class Rules:
    """The defaults are those of section 5, which names no selection."""

    selection: Literal["crowding", "roulette"] = "roulette"
    aggregation: Aggregation = "weighted"
    crossover: Literal["specialised", "two-point"] = "specialised"
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    activation_mutation_rate: float = 0.05


@dataclass(frozen=True)
class Population:
    """Each array is indexed by chromosome, then by subchromosome."""

    genes: Array
    activation_bits: Array
    fitness: Array

    @classmethod
    def of(cls, genes: Array, activation_bits: Array, problem: Problem) -> Self:
        return cls(genes, activation_bits, problem.fitness(_rows(genes)).reshape(genes.shape[:2]))

    @classmethod
    def founded(cls, genes: Array, problem: Problem, rng: Generator) -> Self:
        return cls.of(genes, rng.random((*genes.shape[:2], ACTIVATION_BITS)) < 0.5, problem)

    @property
    def rows(self) -> Array:
        """Every subchromosome, active or not. A slot is an index into this."""
        return _rows(self.genes)

    def activations(self) -> Array:
        """Equation 1."""
        values = self.activation_bits @ (1 << np.arange(ACTIVATION_BITS)[::-1])
        values[~values.any(axis=1)] = 1
        activations: Array = values / values.sum(axis=1, keepdims=True)
        return activations

    def chromosome_fitness(self, aggregation: Aggregation) -> Array:
        """Equation 2, or the fitness of the most active subchromosome."""
        shares = self.activations()
        if aggregation == "maximum":
            shares = np.eye(shares.shape[1])[shares.argmax(axis=1)]
        fitness: Array = (shares * self.fitness).sum(axis=1)
        return fitness

    def with_rows(self, slots: Array, rows: Array, problem: Problem) -> Population:
        genes, fitness = self.genes.copy(), self.fitness.copy()
        _rows(genes)[slots] = rows
        fitness.flat[slots] = problem.fitness(rows)
        return Population(genes, self.activation_bits, fitness)

    def at(self, index: Array | tuple[Array, Array]) -> Population:
        return Population(self.genes[index], self.activation_bits[index], self.fitness[index])


def next_generation(
    population: Population, problem: Problem, rules: Rules, rng: Generator
) -> Population:
    """Breed an even number of chromosomes: the first half of the parents mates with the second."""
    parents = population.at(_select(population, rules, rng))
    if rules.crossover == "specialised":
        parents = align(parents, problem)
        genes, bits = _cross_specialised(parents, problem, rules.crossover_rate, rng)
    else:
        genes, bits = _cross_two_point(parents, problem, rules.crossover_rate, rng)
    genes = problem.mutate(_rows(genes), rules.mutation_rate, rng).reshape(genes.shape)
    bits = bits ^ (rng.random(bits.shape) < rules.activation_mutation_rate)
    children = Population.of(genes, bits, problem)
    if rules.selection == "crowding":
        return _crowd(parents, children, problem, rules.aggregation)
    return children


def swap_segments(left: Array, right: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    """`Problem.swap` for rows that hold one gene per position."""
    middles = (np.arange(left.shape[1]) + 0.5) / left.shape[1]
    inside = (middles >= start[:, None]) & (middles < stop[:, None])
    return np.where(inside, right, left), np.where(inside, left, right)


def cross_one_point(left: Array, right: Array, rng: Generator) -> tuple[Array, Array]:
    count, length = left.shape
    return swap_segments(left, right, rng.integers(1, length, count) / length, np.ones(count))


def align(parents: Population, problem: Problem) -> Population:
    """Reorder each mate's subchromosomes to face the most similar ones, best pair first."""
    size, parts = parents.fitness.shape
    left, right = _halves(parents.genes)
    alike = problem.similarity(
        _rows(np.repeat(left, parts, axis=1)), _rows(np.tile(right, (1, parts, 1)))
    ).reshape(-1, parts, parts)
    couples = np.arange(size // 2)
    order = np.tile(np.arange(parts), (size, 1))
    for _ in range(parts):
        own, mate = np.divmod(alike.reshape(len(couples), -1).argmax(axis=1), parts)
        order[size // 2 + couples, own] = mate
        alike[couples, own, :] = alike[couples, :, mate] = -1
    return parents.at((np.arange(size)[:, None], order))


def _select(population: Population, rules: Rules, rng: Generator) -> Array:
    size = len(population.genes)
    if rules.selection == "roulette":
        fitness = population.chromosome_fitness(rules.aggregation)
        if fitness.any():
            return rng.choice(size, size, p=fitness / fitness.sum())
    return rng.permutation(size)


def _cross_specialised(
    parents: Population, problem: Problem, rate: float, rng: Generator
) -> tuple[Array, Array]:
    genes, bits = parents.genes.copy(), parents.activation_bits.copy()
    crossed = rng.random(parents.fitness.size // 2) < rate
    for strings, cross in ((genes, problem.cross), (bits, cross_one_point)):
        left, right = _halves(_rows(strings))
        left[crossed], right[crossed] = cross(left[crossed], right[crossed], rng)
    return genes, bits


def _cross_two_point(
    parents: Population, problem: Problem, rate: float, rng: Generator
) -> tuple[Array, Array]:
    """Both strings are cut at the same two fractions, so a child inherits as much of each."""
    size, parts = parents.fitness.shape
    points = np.sort(rng.random((2, size // 2)), axis=0) * (rng.random(size // 2) < rate)
    start, stop = np.clip(points[:, :, None] * parts - np.arange(parts), 0, 1).reshape(2, -1)
    genes, bits = parents.genes.copy(), parents.activation_bits.copy()
    for strings, swap in ((genes, problem.swap), (bits, swap_segments)):
        left, right = _halves(_rows(strings))
        left[:], right[:] = swap(left, right, start, stop)
    return genes, bits


def _crowd(
    parents: Population, children: Population, problem: Problem, aggregation: Aggregation
) -> Population:
    """Deterministic crowding by slot: a child can displace only the parent that it resembles."""
    old, new = parents.rows, children.rows
    own = np.arange(len(old))
    mate = np.roll(own, len(old) // 2)
    straight, crosswise = problem.similarity(old, new), problem.similarity(old, new[mate])
    exchanged = crosswise + crosswise[mate] > straight + straight[mate]
    rival = np.where(exchanged, mate, own)
    wins = (children.fitness.ravel()[rival] > parents.fitness.ravel()) & (
        np.where(exchanged, crosswise, straight) >= NICHE_SIMILARITY
    )
    kept = parents.with_rows(own[wins], new[rival[wins]], problem)
    tried = Population(kept.genes, children.activation_bits, kept.fitness)
    no_worse = tried.chromosome_fitness(aggregation) >= kept.chromosome_fitness(aggregation)
    bits = np.where(no_worse[:, None, None], tried.activation_bits, kept.activation_bits)
    return Population(kept.genes, bits, kept.fitness)


def _rows(strings: Array) -> Array:
    return strings.reshape(-1, strings.shape[-1])


def _halves(values: Array) -> tuple[Array, Array]:
    return values[: len(values) // 2], values[len(values) // 2 :]
