"""The wrappers that `gymnasium.make` puts around a base environment."""

import copy
import math
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit


def peeled(env: gymnasium.Env) -> tuple[Any, float]:
    """The base environment and its time limit. Raises for a wrapper that does anything else."""
    limit = math.inf
    while isinstance(env, gymnasium.Wrapper):
        if type(env) not in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
            raise ValueError(
                f"Cannot honour the inner wrapper {type(env).__name__}, as the step is compiled. "
                "Put it around NS-Gym's wrapper instead"
            )
        limit, env = min(limit, vars(env).get("_max_episode_steps", limit)), env.env
    return env, limit


def around(env: gymnasium.Env, base: gymnasium.Env) -> gymnasium.Env:
    """Copies of the wrappers of `env`, around another base."""
    if not isinstance(env, gymnasium.Wrapper):
        return base
    outer = copy.copy(env)
    outer.env = around(env.env, base)
    return outer
