"""One batch of evolution: the s2GA's generations, with fresh sessions fed into them."""

import math

import numpy as np
from numpy.random import Generator

from smds_cli.mining.dynaweb.kernels import WIDTH
from smds_cli.mining.dynaweb.pagesets import PageSets, index_rows
from smds_cli.mining.dynaweb.s2ga import Population, Rules, next_generation
from smds_cli.model import Array

COVERED_COSINE = 0.6
PROGRESS = 0.6  # the weight that a new set must add, over the fewest sessions of a profile


def found_population(problem: PageSets, rng: Generator) -> Population:
    """Sessions drawn at random (section 6)."""
    shape = problem.settings.population, problem.settings.subchromosomes
    rows = problem.sample.rows(problem.sample.draw(math.prod(shape), rng))
    return Population.founded(rows.reshape(*shape, WIDTH), problem, rng)


class Evolution:
    """A population facing one batch."""

    def __init__(self, population: Population, problem: PageSets, rng: Generator) -> None:
        self.population = population
        self._problem = problem
        self._rng = rng
        self._settings = settings = problem.settings
        self._rules = Rules(
            settings.selection,
            settings.aggregation,
            settings.crossover,
            settings.crossover_rate,
            settings.mutation_rate,
            settings.activation_mutation_rate,
        )
        self._met: set[bytes] = set()
        self._closest = np.zeros(len(problem.sample))  # each session's best cosine to a set met

    def recall(self, archived: Array) -> None:
        """Bring back the archived profiles that explain sessions which the population does not."""
        self._meet_population()
        self._admit(self._worthwhile(archived))

    def run(self) -> int:
        """Evolve until a generation finds nothing worth a profile, and count the generations."""
        for generation in range(1, self._settings.generations + 1):
            self.step()
            if self._settings.stop_early and not len(self._worthwhile(self.population.rows)):
                return generation
        return self._settings.generations

    def step(self) -> None:
        self._meet_population()
        if self._settings.covering_rate:
            self._cover()
        self.population = next_generation(self.population, self._problem, self._rules, self._rng)
        if self._settings.refinement_rate:
            self._refine()
        if self._rng.random() < self._settings.injection_rate:
            self._inject()

    def _cover(self) -> None:
        """Seed new niches with sessions that are far from every subchromosome."""
        sample = self._problem.sample
        strays = np.flatnonzero(self._closest < COVERED_COSINE)
        wanted = math.ceil(self._settings.covering_rate * self.population.fitness.size)
        # The smallest exponential keys are a weighted draw without replacement.
        keys = self._rng.exponential(size=len(strays)) / sample.counts[strays]
        self._admit(self._problem.refined(sample.rows(strays[np.argsort(keys)[:wanted]])))

    def _refine(self) -> None:
        rows = self.population.rows
        slots = np.flatnonzero(self._rng.random(len(rows)) < self._settings.refinement_rate)
        refined = self._problem.refined(rows[slots])
        self.population = self.population.with_rows(slots, refined, self._problem)

    def _inject(self) -> None:
        """Viral injection: a session replaces the worst individual's most active part."""
        population, sample = self.population, self._problem.sample
        worst = population.chromosome_fitness(self._settings.aggregation).argmin(0, keepdims=True)
        slot = worst * self._settings.subchromosomes + population.activations()[worst].argmax()
        virus = sample.rows(sample.draw(1, self._rng))
        self.population = population.with_rows(slot, virus, self._problem)

    def _admit(self, rows: Array) -> None:
        """Overwrite copies of other subchromosomes first, then the least fit."""
        if not len(rows):
            return
        by_fitness = np.argsort(self.population.fitness.ravel(), kind="stable")
        copies = np.ones(len(by_fitness), np.bool_)
        copies[list(index_rows(self.population.rows[by_fitness]).values())] = False
        slots = np.concatenate([by_fitness[copies], by_fitness[~copies]])[: len(rows)]
        self.population = self.population.with_rows(slots, rows[: len(slots)], self._problem)

    def _unmet(self, rows: Array) -> Array:
        return rows[[index for key, index in index_rows(rows).items() if key not in self._met]]

    def _meet_population(self) -> None:
        rows = self._unmet(self.population.rows)
        self._met.update(index_rows(rows))
        near = self._problem.sample.neighbours(rows, self._settings.min_similarity)
        np.maximum.at(self._closest, near.sessions, near.cosines)

    def _worthwhile(self, rows: Array) -> Array:
        problem = self._problem
        explained = problem.weights(self._closest) * (self._closest > 0) * problem.sample.counts
        return problem.pick(self._unmet(rows), explained, PROGRESS * problem.min_support)
