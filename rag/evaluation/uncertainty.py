"""95% confidence intervals. The resampling is seeded, so the same results give the same figures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Z = 1.959964
RESAMPLES = 2000
CHANCE = 0.05
MOST_DRAWS = 2_000_000  # beyond it, fewer resamples: so many questions give steady intervals anyway


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def share(values: Sequence[float]) -> Estimate:
    """Wilson's interval. For scores between 0 and 1, which vary less than yes and no, it errs wide."""
    count, mean = len(values), sum(values) / len(values)
    pull = Z * Z / count
    reach = Z * math.sqrt(max(mean * (1 - mean), 0) / count + pull / (4 * count))
    centre = mean + pull / 2
    return Estimate(mean, max(0, (centre - reach) / (1 + pull)), min(1, (centre + reach) / (1 + pull)))


def median(values: Sequence[float]) -> Estimate:
    """Between the order statistics that the binomial's normal approximation gives."""
    ordered = sorted(values)
    outside = max(0, math.floor((len(ordered) - Z * math.sqrt(len(ordered))) / 2) - 1)
    return Estimate(float(np.median(ordered)), ordered[outside], ordered[-1 - outside])


def mean(values: Sequence[float]) -> Estimate:
    """The percentile bootstrap."""
    means = np.random.default_rng(0).choice(np.asarray(values), _shape(values)).mean(axis=1)
    low, high = np.quantile(means, [CHANCE / 2, 1 - CHANCE / 2])
    return Estimate(float(np.mean(values)), float(low), float(high))


def is_beyond_chance(changes: Sequence[float]) -> bool:
    """A paired permutation test. The bootstrap alone would call three wins out of three certain."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], _shape(changes))
    as_large = np.abs(signs @ np.asarray(changes)) >= abs(sum(changes)) * (1 - 1e-9)
    return bool(as_large.mean() < CHANCE)


def _shape(values: Sequence[float]) -> tuple[int, int]:
    return min(RESAMPLES, MOST_DRAWS // len(values)), len(values)
