"""A small compiler for arithmetic on one instance, run with an instance in each SIMD lane.

A function is traced over `Scalar`s, held in NumPy arrays of objects where it wants vectors. Plain floats
are constants and fold away, so a program pays only for the numbers that vary.
"""

from nsjax.lanes.control import Table, Variable, fori_loop, if_any, repeat
from nsjax.lanes.functions import (
    clip,
    concatenate,
    cos,
    cross,
    epsilon,
    largest,
    less,
    maximum,
    minimum,
    sin,
    sqrt,
    where,
)
from nsjax.lanes.kernel import run
from nsjax.lanes.scalar import Mask, Matrix, Real, Scalar, Vector, is_zero

__all__ = [
    "Mask",
    "Matrix",
    "Real",
    "Scalar",
    "Table",
    "Variable",
    "Vector",
    "clip",
    "concatenate",
    "cos",
    "cross",
    "epsilon",
    "fori_loop",
    "if_any",
    "is_zero",
    "largest",
    "less",
    "maximum",
    "minimum",
    "repeat",
    "run",
    "sin",
    "sqrt",
    "where",
]
