"""The robust density of the sessions around a candidate profile (section 4.3)."""

import numpy as np

from smds_cli.mining.dynaweb.sample import Neighbours
from smds_cli.model import Array

SCALE_UPDATES = 3
REACH = 0.3
"""Sessions at a lower cosine weigh nothing, or a mass of strangers would outweigh a cluster."""


def robust_weights(cosines: Array, scale: Array | float) -> Array:
    """Equation 3, on the dissimilarity of section 4.2."""
    weights: Array = np.exp(np.square(1 - cosines) * (-0.5 / scale))
    return weights


def densities(near: Neighbours, counts: Array, min_scale: float, max_scale: float) -> Array:
    """Each row's fitness. Unclamped, equation 4 drives the scale to 0 or to 1."""
    repeats = counts.take(near.sessions)
    if min_scale == max_scale:
        return near.sums(repeats * robust_weights(near.cosines, min_scale)) / min_scale
    sizes = np.diff(near.offsets)
    scales = np.full(len(sizes), min_scale)
    for _ in range(SCALE_UPDATES):
        weights = repeats * robust_weights(near.cosines, scales.repeat(sizes))
        mass = near.sums(weights)
        spread = near.sums(weights * np.square(1 - near.cosines))
        scales = np.clip(spread / np.where(mass > 0, mass, 1), min_scale, max_scale)
    fitness: Array = mass / scales
    return fitness
