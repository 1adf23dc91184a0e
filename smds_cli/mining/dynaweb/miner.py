"""DynaWeb as a stream miner: one population and one archive, carried from batch to batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator

from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.evolution import Evolution, found_population
from smds_cli.mining.dynaweb.extraction import extract
from smds_cli.mining.dynaweb.kernels import WIDTH
from smds_cli.mining.dynaweb.memory import Memory
from smds_cli.mining.dynaweb.pagesets import PageSets
from smds_cli.mining.dynaweb.s2ga import ACTIVATION_BITS, Population
from smds_cli.mining.dynaweb.sample import Sample, evenly_spaced
from smds_cli.model import Sequences, offsets_of

MIN_SAMPLE = 500
MAX_SAMPLE = 10_000


class DynaWeb:
    """Only the order of page numbers matters, so they may shift between `export` and `restore`."""

    def __init__(self, settings: DynaWebSettings, seed: int) -> None:
        self.settings = settings
        self.generations = 0  # that the latest batch took
        self._seed = seed
        self._memory = Memory.empty()

    @classmethod
    def restore(
        cls, settings: DynaWebSettings, seed: int, state: bytes, pages: Sequence[str]
    ) -> Self:
        miner = cls(settings, seed)
        miner._memory = Memory.decode(state, pages)
        return miner

    @classmethod
    def inheriting(
        cls, settings: DynaWebSettings, seed: int, archive: Archive, earlier: Sequences
    ) -> Self:
        """A new population, with the archive of one that has learnt the `earlier` sessions."""
        miner = cls(settings, seed)
        miner._memory = replace(
            miner._memory, archive=archive, recent=_last(earlier, MIN_SAMPLE - 1)
        )
        return miner

    def export(self, pages: Sequence[str]) -> bytes:
        return self._memory.encode(pages)

    @property
    def archive(self) -> Archive:
        return self._memory.archive

    def learn(self, number: int, batch: Sequences) -> None:
        if not len(batch):
            return
        sessions = _topped_up(
            batch.take(evenly_spaced(len(batch), MAX_SAMPLE)), self._memory.recent
        )
        # Numbering only the pages in play keeps the work independent of the size of the site.
        memory, pages = replace(self._memory, recent=sessions).compacted()
        problem = PageSets(Sample(memory.recent, len(pages)), self.settings)
        rng = np.random.default_rng([self._seed % 2**64, number])
        population = self._evolve(memory, problem, rng)
        found, support = extract(population.rows, problem)
        support = support * len(batch) / len(sessions)
        self._memory = Memory(
            population.rows,
            population.activation_bits.reshape(-1, ACTIVATION_BITS),
            memory.archive.updated(found, support, self.settings.archive_size),
            _last(memory.recent, MIN_SAMPLE - 1),
        ).renumbered(pages)

    def _evolve(self, memory: Memory, problem: PageSets, rng: Generator) -> Population:
        if len(memory.rows):
            shape = -1, self.settings.subchromosomes
            bits = memory.activation_bits.reshape(*shape, ACTIVATION_BITS)
            population = Population.of(memory.rows.reshape(*shape, WIDTH), bits, problem)
        else:
            population = found_population(problem, rng)
        evolution = Evolution(population, problem, rng)
        if self.settings.recall:
            evolution.recall(memory.archive.centres.cores())
        self.generations = evolution.run()
        return evolution.population


def _topped_up(batch: Sequences, recent: Sequences) -> Sequences:
    """A handful of sessions shows no profile, so a short batch borrows the ones before it."""
    borrowed = _last(recent, max(0, MIN_SAMPLE - len(batch)))
    return Sequences(
        np.concatenate([borrowed.tokens, batch.tokens]),
        offsets_of(np.concatenate([borrowed.lengths, batch.lengths])),
    )


def _last(sequences: Sequences, count: int) -> Sequences:
    return sequences.between(max(0, len(sequences) - count), len(sequences))
