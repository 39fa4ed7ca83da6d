"""An episode of any of NS-Gym's kinds of agent, in any Gymnasium environment."""

import copy
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np

from nsjax.interop.ns_gym.utils import type_mismatch_checker

Choose = Callable[[Any, gymnasium.Env], Any]
"""From a state and the real environment to an action."""


def chooser(agent: Any) -> Choose:
    """An agent whose `act` takes an `env` is given a planning copy."""
    if not hasattr(agent, "act"):
        return lambda state, env: agent.predict(state, deterministic=True)[0]
    if "env" in inspect.signature(agent.act).parameters:
        return lambda state, env: agent.act(state, env=_planning_copy(env))
    return lambda state, env: agent.act(state)


def episode(
    env: gymnasium.Env, choose: Choose, seed: int | None = None, most_steps: float = math.inf
) -> Iterator[tuple[Any, Any, float, Any]]:
    """Each step's state, action, reward and next state."""
    state, _ = type_mismatch_checker(env.reset(seed=seed)[0])
    steps, ended = 0, False
    while not ended and steps < most_steps:
        action = _fitted(choose(state, env), env.action_space)
        obs, reward, terminated, truncated, _ = env.step(action)
        yield state, action, float(reward), (state := type_mismatch_checker(obs)[0])
        steps, ended = steps + 1, terminated or truncated


def returns(env: gymnasium.Env, agent: Any, count: int) -> list[float]:
    choose = chooser(agent)
    return [sum(reward for _, _, reward, _ in episode(env, choose)) for _ in range(count)]


def calculate_sem(data_array: Any) -> float:
    """The standard error of the mean, or 0 for fewer than two values."""
    return float(np.std(data_array, ddof=1) / np.sqrt(len(data_array))) if len(data_array) > 1 else 0.0


def _planning_copy(env: gymnasium.Env) -> gymnasium.Env:
    return (
        env.get_wrapper_attr("get_planning_env")()
        if env.has_wrapper_attr("get_planning_env")
        else copy.deepcopy(env)
    )


def _fitted(action: Any, space: gymnasium.Space) -> Any:
    """From a number, an array or a tensor."""
    array = np.array(action.tolist() if hasattr(action, "tolist") else action)
    return array.item() if isinstance(space, gymnasium.spaces.Discrete) else array.reshape(space.shape or ())
