"""Model predictive path integral control (Williams et al., 2017), for continuous actions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.agents.planning.planner import checked, function_field, recalled, shaped
from nsjax.core.agent import StatefulAgent
from nsjax.core.chunks import bytes_of, check_memory, in_chunks
from nsjax.core.env import PlanningModel
from nsjax.core.state import Observation, State, Step
from nsjax.domains import POSITIVE, UNIT
from nsjax.numerics import real, varying_like
from nsjax.random import Rng, seed_from
from nsjax.settings import Number, setting, size
from nsjax.spaces import Box


class Course(NamedTuple):
    """The next action, all the planned `actions`, and the weighted mean return of the last samples."""

    action: Array
    actions: Array
    value: Array


class MPPI(StatefulAgent):
    """Tries noisy copies of a sequence of actions, and moves to their mean, weighted by their returns.

    Its memory is the rest of its last course, from which the next decision starts.

    Args:
        num_samples: the copies in each iteration. One of them has no noise.
        horizon: the steps in a course.
        iterations: rounds of sampling for each decision.
        noise: the noise's standard deviation, as a share of half the range of an action.
        smoothing: the noise's correlation from one step to the next.
        temperature: the return that changes a weight by a factor of e, in standard deviations of the returns.
        gamma: the discount.
        value_fn: values the state at the horizon by `value_fn(obs.state)`; by default it is worth zero.
    """

    num_samples: int = size(128, low=2)
    horizon: int = size(30)
    iterations: int = size(1)
    noise: Number = setting(POSITIVE, default=0.5)
    smoothing: Number = setting(UNIT, default=0.7)
    temperature: Number = setting(POSITIVE, default=0.2)
    gamma: Number = setting(UNIT, default=1.0)
    value_fn: Callable[[Array], Any] | None = function_field(default=None)

    def initial_memory(self, model: PlanningModel) -> Array:
        return jnp.tile(real(sum(_bounds(checked(model))) / 2), (self.horizon, 1))

    def decide(
        self, key: Array, obs: Observation, model: PlanningModel, memory: Array
    ) -> tuple[Array, Array]:
        action, actions, _ = self.plan(key, model, memory)
        return action, jnp.concatenate([actions[1:], actions[-1:]])

    def remember(self, memory: Array, model: PlanningModel, action: Array, step: Step) -> Array:
        return jnp.where(step.terminated | step.truncated, self.initial_memory(model), memory)

    def plan(self, key: Array, model: PlanningModel, memory: Array | None = None) -> Course:
        """Improve on the actions in `memory`, or on the middle of their range."""
        return self._plan(key, model, recalled(memory, self.initial_memory(model)))

    @eqx.filter_jit
    def _plan(self, key: Array, model: PlanningModel, actions: Array) -> Course:
        rng = Rng(seed_from(key))

        def improve(iteration: Array, course: Course) -> Course:
            samples = jnp.arange(self.num_samples, dtype=jnp.int32)
            returns, tried = jax.vmap(
                lambda i: self._try(rng.at(iteration).salted(i), model, course.actions, i > 0),
                out_axes=(0, 1),
            )(samples)
            kept = jnp.isfinite(returns)
            returns = jnp.where(kept, returns, returns.min(where=kept, initial=0))
            weights = jax.nn.softmax((returns - returns.max()) / (self.temperature * returns.std() + 1e-12))
            actions = jnp.einsum("s,tsa->ta", weights, tried, precision="highest")
            return Course(actions[0], actions, (weights * returns).sum())

        first = varying_like(Course(actions[0], actions, real(0)), (rng, self, model, actions))
        needs = self.num_samples * bytes_of(lambda: (actions, actions, model.state))
        check_memory("MPPI's samples", needs, "lower num_samples or horizon")
        return in_chunks(lambda: jax.lax.fori_loop(0, self.iterations, improve, first), needs, model.running)

    def _try(self, rng: Rng, model: PlanningModel, actions: Array, noisy: Array) -> tuple[Array, Array]:
        """The return of one copy of `actions`, which is NaN if it diverges, and the copy."""
        low, high = map(real, _bounds(model))
        scale = noisy * self.noise * (high - low) / 2

        def move(carry: tuple[State, Array, Array, Array], step: tuple[Array, Array]) -> tuple[tuple, Array]:
            (state, wobble, total, discount), (depth, action) = carry, step
            here, kept = rng.advanced(depth), jnp.where(depth > 0, self.smoothing, 0)
            wobble = kept * wobble + jnp.sqrt(1 - kept**2) * here.child("noise").normal(action.shape)
            action = jnp.clip(action + scale * wobble, low, high)
            state, result = model.step(here, state, action)
            total += jnp.where(state.truth.diverged, jnp.nan, discount * result.reward)
            return (state, wobble, total, discount * self.gamma), action

        first = varying_like(
            (model.state, jnp.zeros_like(low), real(0), real(1)), (rng, self, model, actions)
        )
        (end, _, total, discount), tried = jax.lax.scan(move, first, (jnp.arange(self.horizon), actions))
        if self.value_fn is not None:
            value = shaped("value_fn", self.value_fn(model.env.observe(end).state), ())
            total += jnp.where(model.env.ended(end), 0, discount * value)
        return total, tried


def _bounds(model: PlanningModel) -> np.ndarray:
    space = model.env.action_space
    if not isinstance(space, Box) or space.dtype.kind != "f":
        raise ValueError(f"MPPI needs continuous actions; this environment takes {space}. Use MCTS")
    if not np.isfinite(bounds := np.array([space.low, space.high])).all():
        raise ValueError(f"MPPI needs bounded actions; got the bounds {bounds.tolist()}")
    return bounds
