"""Means, and confidence intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from nsjax.domains import Real, count
from nsjax.errors import invalid


class Interval(NamedTuple):
    mean: float
    half_width: float


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Comparison(NamedTuple):
    """The mean difference with the half-width of its interval, and the share of pairs won. A tie is half."""

    mean: float
    half_width: float
    wins: float


def mean_interval(samples: ArrayLike, confidence: float = 0.95) -> Interval:
    """Student's t interval for the mean of independent samples, such as `scores.returns`."""
    Real(0, 1).parse("confidence", confidence)
    values = _checked(samples)
    standard_error = values.std(ddof=1) / np.sqrt(len(values))
    return Interval(
        float(values.mean()), float(stdtrit(len(values) - 1, (1 + confidence) / 2) * standard_error)
    )


def interquartile_mean(samples: ArrayLike) -> Any:
    """The mean of the middle half along the last axis (Agarwal et al., 2021). A quarter is rounded down."""
    values = np.sort(np.asarray(samples, np.float64))
    cut = values.shape[-1] // 4
    return values[..., cut : values.shape[-1] - cut].mean(-1)


def bootstrap_interval(
    samples: ArrayLike,
    statistic: Callable[[np.ndarray], Any] = interquartile_mean,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """Hesterberg's expanded percentile interval, for a `statistic` that reduces the last axis."""
    Real(0, 1).parse("confidence", confidence)
    values, resamples, rng = _checked(samples), count("resamples", resamples), np.random.default_rng(seed)
    n, rows = len(values), max(2**20 // len(values), 1)
    draws = [
        statistic(values[rng.integers(n, size=(min(rows, resamples - done), n))])
        for done in range(0, resamples, rows)
    ]
    if np.ndim(draws[0]) != 1:
        raise ValueError("statistic must reduce the last axis alone, as lambda x: np.median(x, axis=-1) does")
    # Plain percentiles are too narrow in small samples, by about what Student's t makes up.
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, (1 - confidence) / 2))
    low, high = np.quantile(np.concatenate(draws), [tail, 1 - tail])
    return Estimate(float(statistic(values)), float(low), float(high))


def paired_comparison(first: ArrayLike, second: ArrayLike, confidence: float = 0.95) -> Comparison:
    """Of two agents' returns from one key, so that each pair met the same drift path."""
    first, second = _checked(first), _checked(second)
    if len(first) != len(second):
        raise invalid("The length of second", len(second), f"that of first, {len(first)}")
    return Comparison(
        *mean_interval(first - second, confidence), float(np.sign(first - second).mean() + 1) / 2
    )


def _checked(samples: ArrayLike) -> np.ndarray:
    values = np.asarray(samples, np.float64)
    if values.ndim != 1 or len(values) < 2:
        raise invalid("The shape of samples", values.shape, "(n,) with n of 2 or more")
    return values
