"""An nsjax environment as a gymnax `Environment`."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnax.environments import environment, spaces
from jax import Array

from nsjax.core.batch import restarted
from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.errors import check_choice
from nsjax.interop import reports
from nsjax.numerics import real, real_dtype
from nsjax.random import Rng, seed_from
from nsjax.spaces import Discrete, Space


@struct.dataclass
class EnvState(environment.EnvState):
    """`native` is nsjax's own state, and `time` is its `t`."""

    native: State


@struct.dataclass
class EnvParams(environment.EnvParams):
    """`native` is the environment. Put another of the same shape in its place, and nothing compiles again."""

    native: Env = struct.field(kw_only=True)

    @property
    def limited(self) -> Env:
        return replace(self.native, max_episode_steps=jnp.asarray(self.max_steps_in_episode, jnp.int32))


class GymnaxEnv(environment.Environment[EnvState, EnvParams]):
    """`step` gives gymnax 1.1's six values, and its auto-reset keeps drift that outlives episodes.

    The key of `reset` fixes the drift and every later start, as it does natively. The key of `step` draws
    the transition.

    Args:
        env: from `nsjax.make`.
        observation: "flat" for the state, the notifications and the time as one vector, or "state" alone.
    """

    def __init__(self, env: Env, *, observation: reports.Form = "flat") -> None:
        self._form: reports.Form = check_choice("observation", observation, ("flat", "state"))
        self._params = EnvParams(int(reports.check_env(env).max_episode_steps), native=env)

    @property
    def default_params(self) -> EnvParams:
        return self._params

    @property
    def name(self) -> str:
        return f"nsjax/{type(self._params.native.dynamics).__name__}"

    @property
    def num_actions(self) -> int:
        space = self._params.native.action_space
        return space.n if isinstance(space, Discrete) else space.shape[0]

    def reset(self, key: Array, params: EnvParams | None = None) -> tuple[Array, EnvState]:  # pyright: ignore
        return _reset(self._form, key, params or self._params)

    def step(self, key: Array, state: EnvState, action: Any, params: EnvParams | None = None) -> tuple:  # pyright: ignore
        return _step(self._form, key, state, action, params or self._params)

    reset_env = reset  # pyright: ignore[reportAssignmentType]

    def step_env(self, key: Array, state: EnvState, action: Any, params: EnvParams) -> tuple:
        return _step_env(self._form, key, state, action, params)

    def get_obs(self, state: EnvState, params: EnvParams | None = None, key: Array | None = None) -> Array:
        return _shown(self._form, (params or self._params).native, state.native)[0]

    def is_terminated(self, state: EnvState, params: EnvParams) -> Array:
        return state.native.terminated

    def action_space(self, params: EnvParams | None = None) -> spaces.Space:
        return _converted(self._params.native.action_space)

    def observation_space(self, params: EnvParams | None = None) -> spaces.Space:
        return _converted(reports.array_space(self._params.native, self._form))


class FiveValueEnv(GymnaxEnv):
    """`step` gives `(obs, state, reward, done, info)`, as rejax and purejaxrl expect.

    `info` still tells "terminated" from "truncated", and has the "final_observation".
    """

    def step(self, key: Array, state: EnvState, action: Any, params: EnvParams | None = None) -> tuple:  # pyright: ignore
        obs, state, reward, terminated, truncated, info = super().step(key, state, action, params)
        return obs, state, reward, terminated | truncated, info


def _shown(form: reports.Form, env: Env, state: State) -> tuple[Array, EnvState]:
    return reports.observation(env, env.observe(state), form), EnvState(state.t, state)  # pyright: ignore


@partial(jax.jit, static_argnums=0, inline=True)
def _reset(form: reports.Form, key: Array, params: EnvParams) -> tuple[Array, EnvState]:
    return _shown(form, params.native, params.native.reset(key)[0])


@partial(jax.jit, static_argnums=0, inline=True)
def _step_env(form: reports.Form, key: Array, state: EnvState, action: Array, params: EnvParams) -> tuple:
    env, before = params.limited, state.native
    rng = Rng(seed_from(key), (before.episode, before.t), "transition")
    moved, step, figures = reports.stepped(env, before, action, rng)
    info = figures | reports.truth(env, moved) | {"discount": real(~step.terminated)}
    return *_shown(form, env, moved), step.reward, step.terminated, info


@partial(jax.jit, static_argnums=0, inline=True)
def _step(form: reports.Form, key: Array, state: EnvState, action: Array, params: EnvParams) -> tuple:
    env = params.limited
    final, state, reward, terminated, info = _step_env(form, key, state, action, params)
    truncated = state.time >= env.max_episode_steps
    following = restarted(env, state.native, terminated | truncated)
    info |= {"terminated": terminated, "truncated": truncated, "final_observation": final}
    if "action_mask" in info:
        info["action_mask"] = reports.truth(env, following)["action_mask"]
    return *_shown(form, env, following), reward, terminated, truncated, info


def _converted(space: Space) -> spaces.Space:
    if isinstance(space, Discrete):
        return spaces.Discrete(space.n)
    # gymnax draws NaN between infinite bounds, and between any whose distance overflows.
    far = np.finfo(real_dtype()).max / 2
    low, high = np.clip((space.low, space.high), -far, far).astype(space.dtype).reshape(2, *space.shape)
    return spaces.Box(low, high, space.shape, space.dtype)  # pyright: ignore[reportArgumentType]
