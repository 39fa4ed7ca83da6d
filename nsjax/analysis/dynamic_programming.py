"""Exact values of tabular dynamics, under fixed parameters or along a drift path.

There are no matrix products here, so the results do not depend on an accelerator's default precision.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.domains import Real
from nsjax.envs import Params, Transitions
from nsjax.numerics import real, real_dtype, varying_like
from nsjax.settings import Number
from nsjax.spreads import fold, spread

DISCOUNT = Real(0, 0.9999)
"""Value iteration takes about `1 / (1 - gamma)` sweeps for each digit."""


def optimal_q_values(env: Env, params: Mapping[str, Any] | None = None, gamma: Number = 0.99) -> Array:
    """The best discounted values with no time limit or drift, as `[state, action]`; -inf where illegal.

    Args:
        params: values in place of the environment's starting ones, such as `state.params`.
    """
    dynamics = env.tabular("optimal_q_values")
    table = dynamics.transitions(env.params | dict(params or {}))
    return _value_iteration(table, dynamics.legal_actions(), DISCOUNT.parse("gamma", gamma))


@jax.jit
def _value_iteration(table: Transitions, legal: Array, gamma: Array) -> Array:
    eps = jnp.finfo(real_dtype()).eps

    def q_values(values: Array) -> Array:
        return jnp.where(legal, _expected(table, values, gamma), -jnp.inf)

    def sweep(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        values, _, remaining = carry
        swept = _fold(jnp.maximum, q_values(values))
        return swept, (abs(swept - values) > eps * abs(swept)).any(), remaining * gamma

    # Rounding can keep a value flickering, so it also stops when the discount leaves nothing to count.
    first = varying_like((real(jnp.zeros(len(legal))), jnp.bool(True), real(1)), (table, gamma))
    return q_values(jax.lax.while_loop(lambda carry: carry[1] & (carry[2] > eps**2), sweep, first)[0])


def greedy(q_values: Array) -> Array:
    """Probabilities that are even over each state's best actions, and those within rounding of them."""
    best = q_values.max(-1, keepdims=True)
    scale = abs(q_values).max(-1, keepdims=True, where=q_values > -jnp.inf, initial=0)
    tied = real(q_values >= best - 8 * jnp.finfo(q_values.dtype).eps * scale)
    return tied / tied.sum(-1, keepdims=True)


class Moment(NamedTuple):
    """What a policy may go by. `params` governed the last transition, and `true_q` knows the future."""

    t: Array
    params: Params
    running: Array
    true_q: Any = None


Chooser = Callable[[Any, Moment], tuple[Any, Array]]
"""From a memory and a moment to the next memory, and probabilities over `[state, action]`."""


def backward_induction(
    env: Env, state: State, horizon: int, choose: Chooser, memory: Any
) -> tuple[Array, Array]:
    """A policy's undiscounted values along the drift path from `state`, and its likeliest actions.

    Both are `[step, state]`. Values are zero from the time limit on.
    """
    dynamics = env.tabular("An oracle")
    if env.reactive:
        raise ValueError("An exact value needs a drift path that is fixed, but this drift follows the state")

    def drift(state: State, _: None) -> tuple[State, tuple[Array, Params, Params]]:
        # The drift path is the same whatever is done.
        moved = env.step(state, 0)[0]
        return moved, (state.t, state.params, moved.params)

    def recede(carry: tuple[Array, Any], step: tuple[Array, Params, Params]) -> tuple[tuple[Array, Any], Any]:
        (later, memory), (t, before, during) = carry, step
        q_values = _expected(dynamics.transitions(during), later, 1)
        running = t < env.max_episode_steps
        memory, policy = choose(memory, Moment(t, before, running, q_values))
        values = jnp.where(running, mean_near(policy, q_values, later), 0)
        return (values, memory), (values, jnp.int32(policy.argmax(-1)))

    path = jax.lax.scan(drift, state, length=horizon)[1]
    last = varying_like((real(jnp.zeros(dynamics.observation_space.n)), memory), (env, state))
    return jax.lax.scan(recede, last, path, reverse=True)[1]


def _expected(table: Transitions, values: Array, gamma: Number) -> Array:
    return mean_near(table.probability, table.returns(values, gamma), values[:, None])


def mean_near(probability: Array, x: Array, near: Array) -> Array:
    """Taken about a value `near` it, so that probabilities that sum to 1 only roughly leak nothing."""
    return near + _fold(jnp.add, probability * (x - near[..., None]))


def _fold(operation: Any, array: Array) -> Array:
    """Reduces the last axis, several times faster than XLA's own reduction does a short one."""
    return jnp.vectorize(lambda vector: fold(operation, spread(vector)), signature="(n)->()")(array)
