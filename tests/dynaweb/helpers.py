import numpy as np

from benchmarks.planted_profiles import sequences_of
from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.centres import Centres
from smds_cli.mining.dynaweb.kernels import PAD, WIDTH
from smds_cli.mining.dynaweb.pagesets import PageSets
from smds_cli.mining.dynaweb.sample import Sample

PAGES = 60


def random_visits(rng, count):
    """Mostly short and alike, with repeated pages; a few are wider than a subchromosome."""
    lengths = rng.choice([1, 2, 3, 5, 9, 150], count, p=[0.25, 0.25, 0.2, 0.15, 0.1, 0.05])
    return [(PAGES * rng.random(length) ** 3).astype(int).tolist() for length in lengths]


def random_sets(rng, count):
    return [set(sorted(set(visit))[:WIDTH]) for visit in random_visits(rng, count)]


def rows_of(sets):
    return np.array([sorted(pages) + [PAD] * (WIDTH - len(pages)) for pages in sets], np.int32)


def sets_of(rows):
    return [set(row) - {PAD} for row in rows.tolist()]


def centres_of(profiles):
    pages = np.full((len(profiles), WIDTH), PAD, np.int32)
    weights = np.zeros(pages.shape)
    for index, profile in enumerate(profiles):
        ordered = sorted(profile, key=lambda page: -profile[page])
        pages[index, : len(profile)] = ordered
        weights[index, : len(profile)] = [profile[page] for page in ordered]
    return Centres(pages, weights)


def dicts_of(centres):
    rows = zip(centres.pages.tolist(), centres.weights.tolist(), strict=True)
    return [{p: w for p, w in zip(*row, strict=True) if p != PAD} for row in rows]


def problem_of(visits, **settings):
    return PageSets(Sample(sequences_of(visits), PAGES), DynaWebSettings(**settings))
