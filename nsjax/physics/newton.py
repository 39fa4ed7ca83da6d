"""MuJoCo's constraint problem where every row is one-sided: joint limits and pyramidal contacts.

The acceleration minimises `a'Ma / 2 - f'a + sum(D * min(Ja - aref, 0)**2) / 2`. That is piecewise
quadratic, so Newton's method is exact as soon as a step leaves the set of active rows as it was, and a
line search can be exact without a loop. MJX's general solver spends most of a step in that loop.
"""

import jax
import jax.numpy as jnp
import jax.scipy.linalg
from jax import Array

MAX_ITERATIONS = 100


def solve(
    mass: Array, smooth_force: Array, jacobian: Array, stiffness: Array, reference: Array, guess: Array
) -> tuple[Array, Array]:
    """The acceleration and each row's force, given `M`, `f`, `J`, `D`, `aref` and a warm start."""
    resolution = 16 * jnp.finfo(guess.dtype).eps

    def iterate(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        qacc, _, iteration = carry
        gap, imbalance = jacobian @ qacc - reference, mass @ qacc - smooth_force
        weighted = jacobian.T * jnp.where(gap < 0, stiffness, 0)
        factor = jax.scipy.linalg.cho_factor(mass + weighted @ jacobian)
        step = -jax.scipy.linalg.cho_solve(factor, imbalance + weighted @ gap)
        gap_rate = jacobian @ step

        exact = ((gap + gap_rate < 0) == (gap < 0)).all()
        length = _line_minimum(step @ imbalance, step @ mass @ step, stiffness, gap, gap_rate)
        step *= jnp.where(exact, 1, length)
        # A row within rounding of zero can flip for ever. This comparison also stops at a NaN.
        moving = abs(step).max() > resolution * abs(qacc).max()
        return qacc + step, ~exact & moving & (iteration < MAX_ITERATIONS), iteration + 1

    qacc, *_ = jax.lax.while_loop(lambda carry: carry[1], iterate, (guess, jnp.bool(True), jnp.int32(1)))
    return qacc, stiffness * jnp.maximum(reference - jacobian @ qacc, 0)


def _line_minimum(slope: Array, curvature: Array, stiffness: Array, gap: Array, gap_rate: Array) -> Array:
    """Where the cost's derivative along the step is zero. It is linear between the rows' switching points."""
    switch = -gap / jnp.where(gap_rate == 0, 1, gap_rate)
    pull = stiffness * gap_rate
    derivative = slope + curvature * switch + jnp.minimum(gap + switch[:, None] * gap_rate, 0) @ pull
    passed = derivative <= 0
    active = jnp.where(gap_rate > 0, ~passed, passed)
    pull = jnp.where(active, pull, 0)
    return -(slope + pull @ gap) / (curvature + pull @ gap_rate)
