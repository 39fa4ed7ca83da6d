"""Functions of traced numbers and of arrays of them, under NumPy's names."""

import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from nsjax.lanes.scalar import Mask, Real, Scalar, Vector, apply, recorder

concatenate = np.concatenate


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return np.frompyfunc(function, function.__code__.co_argcount, 1)


@_elementwise
def where(condition: Mask, if_true: Real, if_false: Real) -> Real:
    return apply("select", condition, if_true, if_false)


@_elementwise
def less(x: Real, y: Real) -> Mask:
    """`x < y`. On arrays, NumPy's own operator would ask each result for its truth value."""
    return operator.lt(x, y)


@_elementwise
def minimum(x: Real, y: Real) -> Real:
    return apply("select", x < y, x, y)


@_elementwise
def maximum(x: Real, y: Real) -> Real:
    return apply("select", x > y, x, y)


@_elementwise
def sqrt(x: Real) -> Real:
    return apply("sqrt", x)


@_elementwise
def sin(angle: Real) -> Real:
    return _sincos(angle)[0] if isinstance(angle, Scalar) else math.sin(angle)


@_elementwise
def cos(angle: Real) -> Real:
    return _sincos(angle)[1] if isinstance(angle, Scalar) else math.cos(angle)


def clip(x: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(x, low), high)


def largest(values: Iterable[Real]) -> Real:
    return functools.reduce(maximum, values)


def cross(a: Vector, b: Vector) -> Vector:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def epsilon() -> float:
    """The spacing of numbers near one, at the precision being traced."""
    return float(np.finfo(recorder().dtype).eps)


def _sincos(angle: Scalar) -> tuple[Real, Real]:
    """Taylor's series for half of the angle, and then doubled. The C library would take a lane at a time."""
    turns = apply("round", angle / math.tau)
    # A turn in two parts, the first so short that its product with `turns` is exact.
    coarse = 201 / 32
    half = (angle - turns * coarse - turns * (math.tau - coarse)) / 2
    square, sine, cosine = half * half, 0.0, 0.0
    for term in reversed(range(7 if epsilon() > 1e-10 else 11)):
        sine = sine * square + (-1) ** term / math.factorial(2 * term + 1)
        cosine = cosine * square + (-1) ** term / math.factorial(2 * term)
    sine *= half
    return 2 * sine * cosine, 1 - 2 * sine * sine
