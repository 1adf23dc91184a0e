"""The paper's own operators, on subchromosomes that are rows of bits (sections 3 and 5)."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from smds_cli.mining.dynaweb.s2ga import cross_one_point, swap_segments
from smds_cli.model import Array


@dataclass(frozen=True)
class BitStrings:
    objective: Callable[[Array], Array]
    phenotype: Callable[[Array], Array]  # one row of values from 0 to 1 per row of bits

    cross = staticmethod(cross_one_point)
    swap = staticmethod(swap_segments)

    def fitness(self, rows: Array) -> Array:
        return self.objective(self.phenotype(rows))

    def similarity(self, left: Array, right: Array) -> Array:
        distance: Array = abs(self.phenotype(left) - self.phenotype(right)).mean(axis=1)
        return 1 - distance

    def mutate(self, rows: Array, rate: float, rng: Generator) -> Array:
        return rows ^ (rng.random(rows.shape) < rate)
