"""The statistics by which `changes` and the profiles' trends tell a change from chance."""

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


def deviance(latest: Array | float, total: Array | float, chance: float) -> Array:
    """The binomial likelihood-ratio statistic, corrected for continuity, signed by direction."""
    expected = np.asarray(total) * chance
    excess = beyond_rounding(latest - expected)
    statistic = sum(
        (mean + shift) * np.log1p(shift / np.maximum(mean, 1e-12))
        for mean, shift in ((expected, excess), (total - expected, -excess))
    )
    return 2 * np.sign(excess) * np.abs(statistic)


def p_value(statistic: float) -> float:
    """Two-sided."""
    return math.erfc(math.sqrt(abs(statistic) / 2))


def allowance(freedom: int, z: float) -> float:
    """A dispersion taken from few days may be far too low. This is (t / z) ** 2 for Student's t."""
    freedom = max(freedom, 2)
    return freedom * math.expm1(z**2 * (freedom - 1.5) / (freedom - 1) ** 2) / z**2
