"""The classes that NS-Gym's programs extend, and its tables of what is supported."""

import abc
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from nsjax.interop.ns_gym import wrappers
from nsjax.interop.ns_gym.protocols import Scheduler, UpdateDistributionFn, UpdateFn
from nsjax.interop.ns_gym.reward import Reward
from nsjax.interop.ns_gym.utils import type_mismatch_checker
from nsjax.interop.ns_gym.wrappers.wrapper import NSWrapper, default_params

__all__ = [
    "Agent",
    "Evaluator",
    "NSWrapper",
    "Reward",
    "Scheduler",
    "StableBaselineWrapper",
    "UpdateDistributionFn",
    "UpdateFn",
]

SUPPORTED_CLASSIC_CONTROL_ENV_IDS = list(wrappers.NSClassicControlWrapper.ids.values())
SUPPORTED_GRID_WORLD_ENV_IDS = ["CliffWalking-v1", "FrozenLake-v1"]
SUPPORTED_MUJOCO_ENV_IDS = list(wrappers.MujocoWrapper.ids.values())


class Agent(abc.ABC):
    @abc.abstractmethod
    def act(self, *arguments: Any, **keywords: Any) -> Any:
        """The action for an observation."""


class Evaluator(abc.ABC):
    @abc.abstractmethod
    def evaluate(self, *arguments: Any, **keywords: Any) -> Any:
        """A measure of an environment, or of how two differ."""


class StableBaselineWrapper:
    """A model of Stable-Baselines3 as an agent. `obs_fn(state, env)` makes its input."""

    def __init__(self, model: Any, obs_fn: Callable[[Any, Any], Any] | None = None) -> None:
        self.model, self.obs_fn = model, obs_fn

    def act(self, obs: Any, env: Any = None, *_: Any, **__: Any) -> Any:
        action = self.model.predict(self._input(obs, env), deterministic=True)[0]
        return action.item() if np.size(action) == 1 and action.dtype.kind in "iu" else action

    def q_values(self, obs: Any, env: Any = None) -> np.ndarray:
        tensor, _ = self.model.policy.obs_to_tensor(self._input(obs, env))
        return self.model.q_net(tensor).detach().cpu().numpy().ravel()

    def _input(self, obs: Any, env: Any) -> Any:
        state, _ = type_mismatch_checker(obs)
        return self.obs_fn(state, env) if self.obs_fn else np.asarray(state)


@functools.cache
def __getattr__(name: str) -> Any:
    """`TUNABLE_PARAMS` is filled when it is first asked for, as that loads MuJoCo."""
    if name != "TUNABLE_PARAMS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return {kind: default_params(id) for family in wrappers.FAMILIES for kind, id in family.ids.items()}
