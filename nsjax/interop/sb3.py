"""A batch as a `VecEnv` of Stable-Baselines3, which must be installed."""

from typing import Any

import jax
import numpy as np
from stable_baselines3.common.vec_env import VecEnv  # pyright: ignore[reportMissingImports]

from nsjax.core.env import Env
from nsjax.errors import check_choice, unknown
from nsjax.interop import reports
from nsjax.interop.gymnasium import batch, instance


class SB3VecEnv(VecEnv):
    """It gives what a `DummyVecEnv` of `GymnasiumEnv`s gives, from one compiled call a step.

    Args:
        env: from `nsjax.make`.
        observation: "flat" or "state". Stable-Baselines3 takes no nested dictionary.
    """

    def __init__(
        self, env: Env, num_envs: int, *, observation: reports.Form = "flat", render_mode: str | None = None
    ) -> None:
        form: reports.Form = check_choice("observation", observation, ("flat", "state"))
        self._batch = batch.Batch(env, num_envs, form, batch.same_step)
        self.native, self.render_mode = env, instance.check_render_mode(render_mode)
        super().__init__(self._batch.size, self._batch.observation_space, self._batch.action_space)

    def reset(self) -> np.ndarray:
        for name in (name for options in self._options for name in options):
            raise unknown("option of reset", name, ())
        obs, info = self._batch.reset(self._seeds)
        self.reset_infos = _rows(info, self.num_envs)
        self._reset_seeds()
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        report = self._batch.step(self._actions)
        timed_out = {"TimeLimit.truncated": report.truncated & ~report.terminated}
        infos = _rows(report.figures | report.final[1] | timed_out, self.num_envs)
        fresh = jax.tree.map(lambda x: x[report.restarted], report.info)
        ended = zip(self._batch.final_observations(report), _rows(fresh, report.restarted.sum()), strict=True)
        for (index, obs), info in ended:
            infos[index]["terminal_observation"], self.reset_infos[index] = obs, info
        return report.obs, report.reward.astype(np.float32), report.restarted, infos

    def get_images(self) -> list[np.ndarray]:
        return self._batch.pictures()

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"Cannot set {attr_name}: the instances are compiled. Make a new environment")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:  # pyright: ignore
        raise AttributeError(f"Cannot call {method_name}: the instances are compiled, and have no methods")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _rows(value: Any, count: int) -> list[Any]:
    """Each instance's part of an array, or of dictionaries of them."""
    if not isinstance(value, dict):
        return value.tolist() if value.ndim == 1 else list(value)
    rows = [{} for _ in range(count)]
    for key, part in value.items():
        for row, entry in zip(rows, _rows(part, count), strict=True):
            row[key] = entry
    return rows
