"""Decision rules in economic models, and their discounted rewards."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.analysis.intervals import Interval, mean_interval
from nsjax.core.agent import Agent, AnyAgent, first_memory, play
from nsjax.core.batch import anywhere, reset_instance
from nsjax.core.env import Env, PlanningModel
from nsjax.core.evaluate import limited
from nsjax.core.state import Observation
from nsjax.domains import count
from nsjax.envs.economic import BlockDynamics
from nsjax.envs.economic.equations import on_observation, run
from nsjax.errors import invalid
from nsjax.numerics import compensated_add, real, select


class DecisionRule(Agent):
    """Sets the control to a function of observed symbols and of parameters, which it names.

    The parameters are the planning model's, so it follows drift only as far as it is told of it.
    """

    function: Callable[..., Any] = eqx.field(static=True)

    def act(self, key: Array, obs: Observation, model: PlanningModel) -> Array:
        dynamics, params = _economic(model.env), model.state.params
        if dynamics.action == "scaled":
            raise ValueError('A DecisionRule gives the control itself; make with action="clipped" or "raw"')
        iset = dynamics.decision.iset
        rule = on_observation("decision rule", self.function, iset, params)
        return run([rule], params | dict(zip(iset, obs.state, strict=True)))[rule.symbol]


def discounted_returns(env: Env, agent: AnyAgent, key: Array, num_episodes: int) -> Array:
    """Each episode's sum of rewards, discounted by the model's own factors. They are `evaluate`'s episodes.

    One that diverged, or was given an action that is not finite, has NaN.
    """
    _economic(env)
    return _returns(env, agent, key, count("num_episodes", num_episodes))


def discounted_score(
    env: Env, agent: AnyAgent, key: Array, num_episodes: int, confidence: float = 0.95
) -> Interval:
    """The mean of `discounted_returns`, with a confidence interval."""
    returns = np.asarray(discounted_returns(env, agent, key, count("num_episodes", num_episodes, low=2)))
    if broken := np.count_nonzero(~np.isfinite(returns)):
        raise ValueError(
            f"In {broken} of {len(returns)} episodes a control, a state or a reward was not finite. "
            "Keep the control inside its bounds, or see which by discounted_returns"
        )
    return mean_interval(returns, confidence)


def _economic(env: Env) -> BlockDynamics:
    dynamics = getattr(env, "dynamics", env)
    if not (isinstance(env, Env) and isinstance(dynamics, BlockDynamics)):
        raise invalid("env", type(dynamics).__name__, 'an economic model from make, such as "skagent/D-2"')
    return dynamics


@eqx.filter_jit
def _returns(env: Env, agent: AnyAgent, key: Array, num_episodes: int) -> Array:
    env = limited(env)

    def running(carry: tuple) -> Array:
        return ~env.ended(carry[0])

    def advance(carry: tuple) -> tuple:
        state, memory, weight, total, residual = carry
        action, moved, step, memory = play(env, agent, state, memory)
        rng = state.stream("transition")
        discount = env.dynamics.info(moved.params, state.physical, action, moved.physical, rng)["discount"]
        paid = jnp.where(moved.truth.diverged | moved.truth.invalid_input, jnp.nan, weight * step.reward)
        later = (moved, memory, weight * discount, *compensated_add(total, residual, paid))
        return select(running(carry), later, carry)

    def episode(index: Array) -> Array:
        state = reset_instance(env, key, index)
        first = (state, first_memory(env, agent, state), real(1), real(0), real(0))
        return jax.lax.while_loop(lambda carry: anywhere(running(carry)), advance, first)[3]

    return jax.vmap(episode)(jnp.arange(num_episodes))
