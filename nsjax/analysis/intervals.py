"""Confidence intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from nsjax.domains import Real
from nsjax.errors import invalid


class Interval(NamedTuple):
    mean: float
    half_width: float


def mean_interval(samples: ArrayLike, confidence: float = 0.95) -> Interval:
    """Student's t interval for the mean of independent samples, such as `scores.returns`."""
    Real(0, 1).parse("confidence", confidence)
    values = np.asarray(samples, np.float64)
    if values.ndim != 1 or len(values) < 2:
        raise invalid("The shape of samples", values.shape, "(n,) with n of 2 or more")
    standard_error = values.std(ddof=1) / np.sqrt(len(values))
    return Interval(
        float(values.mean()), float(stdtrit(len(values) - 1, (1 + confidence) / 2) * standard_error)
    )
