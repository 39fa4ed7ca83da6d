"""What the adapters show of a step: the observation in each of its forms, and `info`."""

import math
from dataclasses import replace
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.core.env import Env
from nsjax.core.state import Observation, State, Step
from nsjax.envs.dynamics import Info
from nsjax.errors import invalid
from nsjax.numerics import NEVER, real
from nsjax.random import Rng
from nsjax.spaces import Box, Discrete, Space

Form = Literal["dict", "flat", "state"]

TRUE_CHANGE, TRUE_DELTA = "Ground Truth Env Change", "Ground Truth Delta Change"


def check_env(env: Env) -> Env:
    if not isinstance(env, Env) or jnp.ndim(env.max_episode_steps):
        raise invalid("env", env, "one environment from nsjax.make")
    return env


def observation(env: Env, obs: Observation, form: Form) -> Any:
    if form == "state":
        return obs.state
    if form == "dict":
        told = {"env_change": obs.env_change, "delta_change": obs.delta_change} if env.watched else {}
        return {"state": obs.state, **told, "relative_time": obs.relative_time}
    space = env.observation_space
    parts = [
        jax.nn.one_hot(obs.state, space.n) if isinstance(space, Discrete) else obs.state.ravel(),
        *(told[name] for told in (obs.env_change, obs.delta_change) for name in env.watched),
        # The logarithm keeps the time on the scale of a network's other inputs.
        jnp.log1p(real(obs.relative_time)),
    ]
    return jnp.hstack([real(part) for part in parts])


def array_space(env: Env, form: Form) -> Space:
    """The space of the forms that are one array."""
    own, count = env.observation_space, len(env.watched)
    if form != "flat":
        return own
    low, high = ((0,) * own.n, (1,) * own.n) if isinstance(own, Discrete) else (own.low, own.high)
    return Box(
        (*low, *[0] * count, *[-math.inf] * count, 0), (*high, *[1] * count, *[math.inf] * count, math.inf)
    )


def truth(env: Env, state: State) -> dict[str, Any]:
    """The part of `info` that a reset has too."""
    mask = env.dynamics.action_mask(state.physical)
    return {
        TRUE_CHANGE: jax.tree.map(jnp.int32, state.truth.changed),
        TRUE_DELTA: state.truth.delta,
        "params": {name: state.params[name] for name in env.watched},
        "diverged": state.truth.diverged,
    } | ({} if mask is None else {"action_mask": mask.astype(jnp.int8)})


def stepped(env: Env, state: State, action: Array, rng: Rng | None = None) -> tuple[State, Step, Info]:
    """`env.step`, with the dynamics' own figures about it."""
    rng, space = rng or state.stream("transition"), env.action_space
    moved, step = env.step(state, action, rng)
    taken = space.mend(space.cast(action))
    return moved, step, env.dynamics.info(moved.params, state.physical, taken, moved.physical, rng)


def in_overtime(env: Env, state: State) -> Env:
    """`env`, without its time limit once that has passed. In Gymnasium a program may play on."""
    limit = env.max_episode_steps
    return replace(env, max_episode_steps=jnp.where(state.t >= limit, NEVER, limit))


def played_on(env: Env, state: State, action: Array) -> tuple[State, Step, Info]:
    """As `stepped`, but past the time limit things still move, and each step is truncated."""
    moved, step, info = stepped(in_overtime(env, state), state, action)
    return moved, step._replace(truncated=moved.t >= env.max_episode_steps), info
