"""Functions for equations. NumPy's values stay NumPy's, which is quick from Python, and JAX's are traced."""

from typing import Any

import jax.numpy as jnp
import jax.scipy.special
import numpy as np
import scipy.special
from jax import Array

_SCALARS = frozenset({bool, int, float, np.bool_, np.float32, np.float64})


def library(*values: Any) -> Any:
    """`jax.numpy` if any of the values is JAX's, and else NumPy."""
    for value in values:
        if type(value) not in _SCALARS and isinstance(value, Array):
            return jnp
    return np


def log(x: Any) -> Any:
    return library(x).log(x)


def exp(x: Any) -> Any:
    return library(x).exp(x)


def sqrt(x: Any) -> Any:
    return library(x).sqrt(x)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    if type(condition) in _SCALARS and type(if_true) in _SCALARS and type(if_false) in _SCALARS:
        return if_true if condition else if_false
    return library(condition, if_true, if_false).where(condition, if_true, if_false)


def maximum(x: Any, floor: Any) -> Any:
    return where(x < floor, floor, x)


def minimum(x: Any, ceiling: Any) -> Any:
    return where(x > ceiling, ceiling, x)


def normal_quantile(u: Any) -> Any:
    return scipy.special.ndtri(u) if library(u) is np else jax.scipy.special.ndtri(u)


def crra_utility(c: Any, gamma: Any) -> Any:
    """Utility with a constant relative risk aversion of `gamma`. At 1 it is the logarithm."""
    power, logarithmic = library(c, gamma).power, abs(gamma - 1) < 1e-10
    if type(logarithmic) in _SCALARS:
        return log(c) if logarithmic else power(c, 1 - gamma) / (1 - gamma)
    exponent = where(logarithmic, 1.0, 1 - gamma)
    return where(logarithmic, log(c), power(c, exponent) / exponent)
