"""The optimal consumption and its value, where they have a closed form and the parameters stand still.

Arguments are named after the models' symbols. With JAX's values nothing is checked.
"""

import math
from typing import Any

import numpy as np

from nsjax.envs.economic.functions import crra_utility, library, log, maximum, where


def human_wealth(R: Any, y: Any) -> Any:
    """The present value of the income after this period's."""
    _require(R > 1, "R > 1, for income to have a finite present value")
    return y / (R - 1)


def finite_life_consumption(W: Any, t: Any, DiscFac: Any, T: Any) -> Any:
    _require(DiscFac < 1, "DiscFac < 1")
    return W * ((1 - DiscFac) / (1 - DiscFac ** maximum(T - t, 1)))


@np.errstate(all="ignore")
def finite_life_value(W: Any, t: Any, DiscFac: Any, R: Any, T: Any) -> Any:
    # Consumption grows by DiscFac * R, so these are the sums of DiscFac**s and of s * DiscFac**s.
    periods = maximum(T - t, 0)
    annuity = (1 - DiscFac**periods) / (1 - DiscFac)
    duration = (DiscFac * annuity - periods * DiscFac**periods) / (1 - DiscFac)
    first = maximum(finite_life_consumption(W, t, DiscFac, T), 0.0)
    return where(periods > 0, annuity * log(first) + duration * log(DiscFac * R), 0.0)


def foresight_consumption(m: Any, DiscFac: Any, CRRA: Any, R: Any, y: Any) -> Any:
    return _propensity(DiscFac, CRRA, R) * (m + human_wealth(R, y))


@np.errstate(all="ignore")
def foresight_value(m: Any, DiscFac: Any, CRRA: Any, R: Any, y: Any) -> Any:
    """Minus infinity for a debt that cannot be repaid."""
    c = foresight_consumption(m, DiscFac, CRRA, R, y)
    growth = where(abs(CRRA - 1) < 1e-10, DiscFac * log(DiscFac * R) / (1 - DiscFac) ** 2, 0.0)
    return where(c > 0, crra_utility(c, CRRA) / _propensity(DiscFac, CRRA, R) + growth, -math.inf)


def mortal_consumption(m: Any, DiscFac: Any, CRRA: Any, R: Any, y: Any, SurvivalProb: Any) -> Any:
    return foresight_consumption(m, DiscFac * SurvivalProb, CRRA, R, y)


def mortal_value(m: Any, DiscFac: Any, CRRA: Any, R: Any, y: Any, SurvivalProb: Any) -> Any:
    return foresight_value(m, DiscFac * SurvivalProb, CRRA, R, y)


def two_period_consumption(m: Any, DiscFac: Any, CRRA: Any, Rfree: Any, y: Any) -> Any:
    """In the first period. In the second, all of `m` is consumed."""
    return (m + y / Rfree) / (1 + (DiscFac * Rfree) ** (1 / CRRA) / Rfree)


def two_period_value(m: Any, DiscFac: Any, CRRA: Any, Rfree: Any, y: Any) -> Any:
    c = two_period_consumption(m, DiscFac, CRRA, Rfree, y)
    return crra_utility(c, CRRA) + DiscFac * crra_utility((m - c) * Rfree + y, CRRA)


def quadratic_consumption(m: Any, R: Any, y_mean: Any) -> Any:
    """Optimal where `DiscFac * R` is 1 and the bounds are ignored."""
    return (R - 1) / R * (m + human_wealth(R, y_mean))


def quadratic_value(
    m: Any, DiscFac: Any, R: Any, y_mean: Any, quad_a: Any, quad_b: Any, income_std: Any
) -> Any:
    c, variance = quadratic_consumption(m, R, y_mean), (income_std * (R - 1) / R) ** 2
    return (quad_a * c - quad_b * (c**2 + variance * DiscFac / (1 - DiscFac)) / 2) / (1 - DiscFac)


def logarithmic_consumption(m: Any, DiscFac: Any, R: Any) -> Any:
    """Optimal where `sigma_psi` is 0 and the bounds are ignored."""
    return foresight_consumption(m, DiscFac, 1.0, R, 1.0)


def logarithmic_value(m: Any, DiscFac: Any, R: Any) -> Any:
    return foresight_value(m, DiscFac, 1.0, R, 1.0)


def _propensity(DiscFac: Any, CRRA: Any, R: Any) -> Any:
    """The share of all wealth that is consumed."""
    share = 1 - (DiscFac * R) ** (1 / CRRA) / R
    _require(share > 0, "(DiscFac * R) ** (1 / CRRA) < R, or saving for ever would be best")
    return share


def _require(holds: Any, condition: str) -> None:
    if holds is not True and library(holds) is np and not np.all(holds):
        raise ValueError(f"This closed form needs {condition}")
