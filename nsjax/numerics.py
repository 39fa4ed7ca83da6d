"""Arithmetic that XLA can vectorise and that float32 can carry, and small pytree helpers."""

import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.core import Tracer
from jax.typing import ArrayLike

Tree = TypeVar("Tree")

NEVER = 2**31 - 1
"""The largest time that the int32 clocks hold. It stands for infinity."""


def real_dtype() -> np.dtype:
    """float32, or float64 when JAX has it on."""
    return jax.dtypes.canonicalize_dtype(float)


def real(x: ArrayLike | Sequence[ArrayLike]) -> Array:
    return jnp.asarray(x, real_dtype())


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(tree))


def on_host(tree: Tree) -> Tree:
    """Concrete arrays as NumPy's, so that checking them compiles nothing, even under `jit`."""
    return jax.tree.map(lambda x: np.asarray(x) if isinstance(x, Array) and not is_traced(x) else x, tree)


def on_device(x: Any, dtype: Any = None) -> Array:
    """A strongly typed array that stays concrete under `jit` unless `x` is traced."""
    if is_traced(x):
        array = jnp.asarray(x)
        return array.astype(dtype or array.dtype)
    with jax.ensure_compile_time_eval():
        return jax.device_put(np.asarray(x, dtype))


def default_device() -> Any:
    """Where a new array goes, which `jax.default_device` may have changed."""
    return on_device(0).device


def select(condition: ArrayLike, if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` over pytrees. A leaf that both share is passed on, so `vmap` need not batch it."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), if_true, if_false)


def varying_like(tree: Tree, source: Any) -> Tree:
    """Under `shard_map`, `tree` typed as varying over the devices that `source` does, for a loop's carry."""

    def axes(x: Any) -> frozenset:
        return jax.typeof(x).manual_axis_type.varying if isinstance(x, Tracer) else frozenset()

    wanted = frozenset().union(*map(axes, jax.tree.leaves(source)))
    return (
        jax.tree.map(lambda x: jax.lax.pcast(x, tuple(wanted - axes(x)), to="varying"), tree)
        if wanted
        else tree
    )


def every(conditions: Iterable[Any]) -> Any:
    """The conjunction of NumPy or traced booleans."""
    return functools.reduce(operator.and_, conditions, np.True_)


def all_finite(tree: Any) -> Array:
    leaves = (x for x in jax.tree.leaves(tree) if jnp.issubdtype(x.dtype, jnp.floating))
    return jnp.asarray(every(jnp.isfinite(x).all() for x in leaves))


def computed_once(tree: Tree) -> Tree:
    """The same finite values, which XLA will store and not work out again for each of their users.

    On CPU, XLA gives each output a loop of its own and copies all the cheap arithmetic behind it into
    every loop, optimisation barriers or not. It never copies a division, so this divides by a one that
    it cannot see through. Infinities become NaN, and integers are left as they are.
    """

    def pin(x: Array) -> Array:
        if x.dtype == bool:
            return pin(x.astype(jnp.float32)) > 0
        return x / (x * 0 + 1) if jnp.issubdtype(x.dtype, jnp.floating) else x

    return jax.tree.map(pin, tree)


def compensated_add(total: Array, residual: Array, amount: ArrayLike) -> tuple[Array, Array]:
    """Kahan's summation: the new total, and the part of it that rounding dropped."""
    owed = residual + amount
    new_total = total + owed
    return new_total, owed - (new_total - total)


def remainder(time: Array, period: Any) -> Array:
    """`time % period` for int32 times, exactly. A CPU has no vector instruction for integer division."""
    inverse = 1 / jnp.float32(period)
    # The first estimate of the quotient has float32's 24 bits, and the second supplies the rest.
    for _ in range(2):
        time = time - jnp.floor(jnp.float32(time) * inverse).astype(jnp.int32) * period
    return jnp.where(time < 0, time + period, jnp.where(time >= period, time - period, time))


def wrap_angle(angle: Array) -> Array:
    """The same direction in [-pi, pi]."""
    return angle - math.tau * jnp.round(angle / math.tau)


def sincos(angle: Array) -> tuple[Array, Array]:
    """Sine and cosine: in float32 to 2e-7 within 1,000 radians, and in float64 to 3e-16 within a million.

    On CPU, XLA calls the C library once per element. A polynomial fuses and vectorises.
    """
    # pi/2 in two parts, the first so short that its product with `turns` is exact.
    coarse, fine, terms = (
        (201 / 128, math.pi / 2 - 201 / 128, 4)
        if angle.dtype == jnp.float32
        else (6746518852 / 2**32, 6.077100506506192e-11, 8)
    )
    turns = jnp.round(angle * (2 / math.pi))
    x = jnp.clip((angle - turns * coarse) - turns * fine, -1, 1)
    x2, sin, cos = x * x, 0, 0
    for k in range(terms, 0, -1):
        sin = x2 * ((-1) ** k / math.factorial(2 * k + 1) + sin)
        cos = x2 * ((-1) ** k / math.factorial(2 * k) + cos)
    sin, cos = x + x * sin, 1 + cos
    quadrant = turns.astype(jnp.int32)
    odd = (quadrant & 1) != 0
    sin, cos = jnp.where(odd, cos, sin), jnp.where(odd, -sin, cos)
    opposite = (quadrant & 2) != 0
    return jnp.where(opposite, -sin, sin), jnp.where(opposite, -cos, cos)
