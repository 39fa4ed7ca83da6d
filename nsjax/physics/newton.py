"""MuJoCo's constraint problem where every row is one-sided: joint limits and pyramidal contacts.

The acceleration minimises `a'Ma / 2 - f'a + sum(D * min(Ja - aref, 0)**2) / 2`. That is piecewise
quadratic, so Newton's method is exact as soon as a step leaves the set of active rows as it was, and a
line search can be exact without a loop. MJX's general solver spends most of a step in that loop.
"""

import jax
import jax.numpy as jnp
import jax.scipy.linalg
from jax import Array

from nsjax.numerics import varying_like

MAX_ITERATIONS = 100


def solve(
    mass: Array,
    smooth_force: Array,
    jacobian: Array,
    stiffness: Array,
    reference: Array,
    inverse_weights: Array,
    guess: Array,
) -> tuple[Array, Array]:
    """The acceleration and each row's force, from `M`, `f`, `J`, `D`, `aref` and `dof_invweight0`."""
    eps = jnp.finfo(guess.dtype).eps
    # Stiffness grows as 1 / friction**2. On ice it is capped where rounding would swamp the mass matrix.
    compliance = jacobian**2 @ inverse_weights
    stiffness = jnp.minimum(stiffness, 0.03 / (eps * compliance))
    rigidity = stiffness * compliance

    # The gap is carried and not worked out afresh, which keeps the digits of the small ones that matter.
    def iterate(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        _, iteration, qacc, gap = carry
        imbalance = mass @ qacc - smooth_force
        weighted = jacobian.T * jnp.where(gap < 0, stiffness, 0)
        factor = jax.scipy.linalg.cho_factor(mass + weighted @ jacobian)
        step = -jax.scipy.linalg.cho_solve(factor, imbalance + weighted @ gap)
        gap_rate = jacobian @ step

        # The full step is off by what the rows that it switches would push with, and by its own rounding.
        tolerance = 64 * eps * abs(qacc + step).max()
        switches = (rigidity * jnp.where(gap < 0, 1, -1) * (gap + gap_rate)).max() > tolerance
        rounded = abs(step).max() * eps * rigidity.max() > tolerance
        length = _line_minimum(step @ imbalance, step @ mass @ step, stiffness, gap, gap_rate)
        length = jnp.where(switches, length, 1)
        unsettled = (switches | rounded) & (iteration < MAX_ITERATIONS)
        return unsettled, iteration + 1, qacc + length * step, gap + length * gap_rate

    start = varying_like((jnp.bool(True), jnp.int32(1), guess, jacobian @ guess - reference), smooth_force)
    *_, qacc, gap = jax.lax.while_loop(lambda carry: carry[0], iterate, start)
    return qacc, stiffness * jnp.maximum(-gap, 0)


def _line_minimum(slope: Array, curvature: Array, stiffness: Array, gap: Array, gap_rate: Array) -> Array:
    """Where the cost's derivative along the step is zero. It is linear between the rows' switching points."""
    switch = -gap / jnp.where(gap_rate == 0, 1, gap_rate)
    pull = stiffness * gap_rate
    derivative = slope + curvature * switch + jnp.minimum(gap + switch[:, None] * gap_rate, 0) @ pull
    passed = derivative <= 0
    active = jnp.where(gap_rate > 0, ~passed, passed)
    pull = jnp.where(active, pull, 0)
    return -(slope + pull @ gap) / (curvature + pull @ gap_rate)
