"""The statistics by which the answers tell a change or a difference from chance."""

import math

import numpy as np

from smds_cli.model import Array


def beyond_rounding(excess: Array | float) -> Array:
    """An excess of sessions over those expected, corrected for continuity."""
    return np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)


def moved(before: Array | float, after: Array | float, min_ratio: float) -> Array:
    """1 where a rate has grown by this factor, -1 where it has shrunk by it, else 0."""
    large = np.maximum(before, after) >= min_ratio * np.minimum(before, after)
    return np.sign(after - before) * large


def ratio(top: Array, bottom: Array) -> Array:
    """Zero where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


def deviance(latest: Array | float, total: Array | float, chance: Array | float) -> Array:
    """The binomial likelihood-ratio statistic, corrected for continuity, signed by direction."""
    expected = np.asarray(total) * chance
    excess = beyond_rounding(latest - expected)
    statistic = sum(
        (mean + shift) * np.log1p(shift / np.maximum(mean, 1e-12))
        for mean, shift in ((expected, excess), (total - expected, -excess))
    )
    return 2 * np.sign(excess) * np.abs(statistic)


def association(
    both: Array | float,
    holders: Array | float,
    hits: Array | float,
    total: Array | float,
    expected: Array | float,
) -> Array:
    """The signed G statistic of a two-by-two table, given how many of `both` are expected."""
    misses = np.asarray(total - hits)
    among_hits = deviance(both, hits, ratio(np.asarray(expected), np.asarray(hits)))
    return among_hits - deviance(
        holders - both, misses, ratio(np.asarray(holders - expected), misses)
    )


def repetition(visitors: Array, leanings: Array) -> float:
    """Kish's design effect: how much less one visitor's sessions say than as many strangers'."""
    alone = float(np.square(leanings).sum())
    return max(1, np.square(np.bincount(visitors, leanings)).sum() / alone) if alone else 1


def p_value(statistic: float) -> float:
    """Two-sided."""
    return math.erfc(math.sqrt(abs(statistic) / 2))


def allowance(freedom: int, z: float) -> float:
    """A dispersion taken from few days may be far too low. This is (t / z) ** 2 for Student's t."""
    freedom = max(freedom, 2)
    return freedom * math.expm1(z**2 * (freedom - 1.5) / (freedom - 1) ** 2) / z**2
