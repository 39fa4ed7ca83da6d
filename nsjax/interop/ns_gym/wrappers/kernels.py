"""What a wrapper asks of the native environment, as pure functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.core.env import Env, PlanningModel
from nsjax.core.state import State
from nsjax.envs.dynamics import Info
from nsjax.interop import reports
from nsjax.interop.ns_gym.hosted import Answer


@dataclass(frozen=True)
class Advance:
    """A step. Its report has tuples in the order of `names`, as a dictionary would come back sorted.

    Attributes:
        info: from the environment, the states before and after, and the dynamics' figures, to `info`.
        dtype: of the observed state.
    """

    names: tuple[str, ...]
    info: Callable[[Env, State, State, Info], dict[str, Any]]
    dtype: Any

    def __call__(
        self, env: Env, before: State, action: Array, answers: dict[str, Answer] | None = None
    ) -> tuple[State, tuple]:
        told = {name: replace(env.drift[name], answer=answer) for name, answer in (answers or {}).items()}
        state, step, figures = reports.played_on(replace(env, drift=env.drift | told), before, action)
        obs, truth = step.obs, state.truth
        changes = obs.env_change, obs.delta_change, jax.tree.map(jnp.int32, truth.changed), truth.delta
        return state, (
            obs.state.astype(self.dtype),
            *(obs.relative_time, step.reward, step.terminated, step.truncated),
            jnp.any(jnp.array([truth.diverged, *truth.refused.values()])),
            self.info(env, before, state, figures),
            [tuple(change[name] for name in self.names) for change in changes],
        )


def begin(env: Env, seed: Array) -> tuple[State]:
    return reseed(env.reset(jax.random.key(0))[0], seed)


def reseed(state: State, seed: Array) -> tuple[State]:
    """So that the next episode is the first of that seed."""
    return (replace(state, seed=(seed[0], seed[1]), episode=jnp.int32(-1)),)


def restart(env: Env, state: State, start: Array) -> tuple[State, Array]:
    """The next episode from a given start, and what is observed there."""
    (state,) = put(env, env.next_episode(state)[0], start)
    return state, env.observe(state).state


def put(env: Env, state: State, numbers: Array) -> tuple[State]:
    """`state` at Gymnasium's `state`, `s`, or `qpos` and `qvel`. An episode that had terminated goes on."""
    dynamics: Any = env.dynamics
    if hasattr(dynamics, "place"):  # A robot. Importing its class would load MuJoCo.
        physical = dynamics.place(*jnp.split(numbers, [dynamics.model.nq]), state.params)
    else:
        leaves, structure = jax.tree.flatten(state.physical)
        physical = structure.unflatten(jnp.unstack(numbers.astype(leaves[0].dtype)))
    return (replace(state, physical=physical, terminated=jnp.bool(False)),)


def planning_copy(env: Env, state: State, seed: Array) -> tuple[Env, State]:
    model = env.planning_model(state)
    return model.env, replace(model.state, seed=(seed[0], seed[1]))


def deep_copy(env: Env, state: State, seed: Array) -> tuple[Env, State]:
    """NS-Gym's `deepcopy` is a planning copy that has the current values at any level."""
    return planning_copy(replace(env, plan_with="current"), state, seed)


def search_model(env: Env, state: State) -> PlanningModel:
    """What NS-Gym's agents search: deep copies of the environment that they are given."""
    return replace(reports.in_overtime(env, state), plan_with="current").planning_model(state)
