"""A batch as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.errors import check_choice, invalid
from nsjax.interop import reports
from nsjax.interop.gymnasium import batch, instance
from nsjax.interop.gymnasium.env import GymnasiumEnv

_RULES = {"NextStep": batch.next_step, "SameStep": batch.same_step, "Disabled": batch.no_reset}


class GymnasiumVectorEnv(VectorEnv):
    """It gives what a `SyncVectorEnv` of `GymnasiumEnv`s gives, from one compiled call a step.

    Args:
        env, observation: as for `GymnasiumEnv`.
        autoreset_mode: any of Gymnasium's three.
    """

    def __init__(
        self,
        env: Env,
        num_envs: int,
        *,
        observation: reports.Form = "dict",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        mode = check_choice("autoreset_mode", str(getattr(autoreset_mode, "value", autoreset_mode)), _RULES)
        self._batch = batch.Batch(env, num_envs, observation, _RULES[mode])
        self.native, self.num_envs = env, self._batch.size
        self.metadata = GymnasiumEnv.metadata | {"autoreset_mode": AutoresetMode(mode)}
        self.render_mode = instance.check_render_mode(render_mode)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = self._batch.action_space
        self.observation_space = self._batch.observations
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def states(self) -> State:
        """The native states, with a leading axis."""
        return self._batch.states

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """One `seed` gives instance `i` the seed `seed + i`. `options` may hold a "reset_mask"."""
        chosen = np.ones(self.num_envs, bool)
        for name, mask in (options or {}).items():
            check_choice("option of reset", name, ["reset_mask"])
            chosen = np.asarray(mask)
            if (chosen.shape, chosen.dtype) != ((self.num_envs,), bool):
                raise invalid("reset_mask", mask, f"{self.num_envs} booleans")
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        obs, info = self._batch.reset([None] * self.num_envs if seed is None else seed, chosen)
        return obs, _masked(info, chosen)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        report = self._batch.step(actions)
        info = _masked(report.figures, ~report.restarted) | _masked(report.info, np.ones(self.num_envs, bool))
        if report.final and report.restarted.any():
            final_obs = np.full(self.num_envs, None)
            for index, obs in self._batch.final_observations(report):
                final_obs[index] = obs
            final = {"final_obs": final_obs, "final_info": report.figures | report.final[1]}
            info |= _masked(final, report.restarted)
        return report.obs, report.reward.astype(float), report.terminated, report.truncated, info

    def render(self) -> tuple[np.ndarray, ...] | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        return tuple(self._batch.pictures()) if self.render_mode else None


def _masked(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form: beside each key `k`, `_k` says which instances have it."""
    masked = {}
    for key, value in info.items() if present.any() else ():
        masked[key] = _masked(value, present) if isinstance(value, dict) else value
        masked[f"_{key}"] = present.copy()
    return masked
