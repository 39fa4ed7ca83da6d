"""The consumer who cannot borrow, solved by the endogenous grid method (Carroll, 2006)."""

import functools
from typing import Any

import numpy as np

from nsjax.envs.economic.functions import library, maximum, minimum

_SAVINGS = np.linspace(0, 1, 2000) ** 3 * 200
"""In periods of income. They are dense near the limit, where the policy bends."""


def constrained_consumption(m: Any, DiscFac: float, CRRA: float, R: float, y: float) -> Any:
    """`m` may be traced, but not the parameters."""
    return _interpolated(m, *_solved(float(DiscFac), float(CRRA), float(R), float(y)))


@functools.lru_cache(16)
def _solved(DiscFac: float, CRRA: float, R: float, y: float) -> tuple[np.ndarray, np.ndarray]:
    if not (0 < DiscFac * R < 1 and min(CRRA, R, y) > 0):
        raise ValueError("The grid solution needs DiscFac * R < 1, and DiscFac, CRRA, R and y above 0")
    savings = _SAVINGS * y
    next_cash, growth = savings * R + y, (DiscFac * R) ** (1 / CRRA)
    consumption = next_cash / growth
    for _ in range(100_000):
        later, consumption = (
            consumption,
            _interpolated(next_cash, savings + consumption, consumption) / growth,
        )
        if np.abs(consumption / later - 1).max() < 1e-10:
            return savings + consumption, consumption
    raise ValueError("The grid solution did not converge; DiscFac * R is too near 1")


def _interpolated(m: Any, cash: np.ndarray, consumption: np.ndarray) -> Any:
    slope = (consumption[-1] - consumption[-2]) / (cash[-1] - cash[-2])
    return minimum(library(m).interp(m, cash, consumption) + slope * maximum(m - cash[-1], 0.0), m)
