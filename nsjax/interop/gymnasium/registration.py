"""Ids for `gymnasium.make` and `gymnasium.make_vec`."""

import math
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode

from nsjax.core.make import make
from nsjax.envs import registry
from nsjax.interop.calls import Place
from nsjax.interop.gymnasium.env import GymnasiumEnv
from nsjax.interop.gymnasium.vector import GymnasiumVectorEnv
from nsjax.interop.reports import Form


def register(id: str) -> None:
    """Offer an id of `nsjax.make` to Gymnasium, as "nsjax/" and the id with a dash for any slash."""
    # Gymnasium knows the limits of its own robots. Asking ours would load MuJoCo, and building starts JAX.
    limit = getattr(gymnasium.registry.get(id) or registry.factory_of(id), "max_episode_steps", ())
    if not isinstance(limit, int | None):
        limit = registry.build(id, {}).max_episode_steps
    gymnasium.register(
        f"nsjax/{id.replace('/', '-')}",
        entry_point=f"{__name__}:make_one",
        vector_entry_point=f"{__name__}:make_many",
        max_episode_steps=limit,
        kwargs={"name": id},
    )


def make_one(
    name: str, observation: Form = "dict", render_mode: str | None = None, **options: Any
) -> GymnasiumEnv:
    # `gymnasium.make` keeps `max_episode_steps` for the `TimeLimit` that it puts around this.
    with Place.current("cpu").active():
        env = make(name, max_episode_steps=math.inf, **options)
    return GymnasiumEnv(env, observation=observation, render_mode=render_mode)


def make_many(
    name: str,
    num_envs: int,
    observation: Form = "dict",
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> GymnasiumVectorEnv:
    env = make(name, **options)
    return GymnasiumVectorEnv(
        env, num_envs, observation=observation, render_mode=render_mode, autoreset_mode=autoreset_mode
    )
