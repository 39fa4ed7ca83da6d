"""A model as a `gymnasium.Env`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from nsjax.domains import count
from nsjax.envs.economic.bellman import BellmanPeriod, Rules
from nsjax.envs.economic.bounds import Scale
from nsjax.envs.economic.decision import Decision
from nsjax.envs.economic.equations import Values
from nsjax.envs.economic.functions import library
from nsjax.envs.economic.shocks import uniform_of
from nsjax.envs.economic.starts import checked_start, drawn_start
from nsjax.errors import invalid
from nsjax.interop.skagent.env.values import generator, scalar


class GymEnv(gymnasium.Env):
    """The action runs from -1 to 1 between one control's bounds, and `rules` decide any others.

    A change to `bp.calibration` takes effect with the next observation.
    """

    def __init__(
        self,
        bp: BellmanPeriod,
        initial: Mapping[str, Any],
        max_episode_steps: int = 200,
        *,
        control_sym: str | None = None,
        rules: Rules | None = None,
        default_lower: float = 0.0,
        default_upper: float = 1.0,
        bound_clearance: float = 1e-3,
        seed: int | None = None,
    ) -> None:
        self._decision = Decision.of(bp, control_sym, rules)
        self._scale = Scale(default_lower, default_upper, bound_clearance).checked()
        self.default_lower, self.default_upper, self.bound_clearance = self._scale
        self.bp, self.initial = bp, checked_start(initial, bp.arrival_states)
        self.control_sym, self.iset = self._decision.control, list(self._decision.iset)
        self.control, self.reward_syms = bp.get_controls()[self.control_sym], bp.get_reward_syms()
        self.max_episode_steps = count("max_episode_steps", max_episode_steps)
        self.action_space = Box(-1, 1, (1,), np.float32)
        self.observation_space = Box(-np.inf, np.inf, (len(self.iset),), np.float32)
        self.np_random = generator(seed)
        self._uniforms = [uniform_of(symbol) for symbol in bp.get_shocks()]
        self._period: tuple[Values, Values, Values] | None = None

    @np.errstate(all="ignore")
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        return self._open(drawn_start(self.initial, lambda _: self.np_random.random())), {}

    @np.errstate(all="ignore")
    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._period is None:
            raise RuntimeError("Call reset before step")
        action, (seen, held, uniforms) = scalar("action", action), self._period
        low, high = map(float, self._decision.bounds.at(held | seen, *self._scale[:2]))
        if high < low:
            raise ValueError(
                f"The bounds of {self.control_sym!r} cross: the lower is {low}, the upper {high}"
            )
        control = np.float32(self._scale.control(float(action), low, high))
        states, reward, discount = self._decision.close(seen, held, uniforms, control)
        self._steps += 1
        info = {"discount": float(discount), "action_unscaled": float(control), "bounds": (low, high)}
        return self._open(states), float(reward), False, self._steps >= self.max_episode_steps, info

    def unscale_action(self, action_norm: Any, obs: Any) -> Any:
        """The controls, of shape `(N,)`, for `N` actions at observations of shape `(N, len(iset))`."""
        xp = library(action_norm, obs)
        actions, rows = xp.ravel(xp.asarray(action_norm, float)), xp.atleast_2d(xp.asarray(obs, float))
        if rows.shape != (wanted := (len(actions), len(self.iset))):
            raise invalid("The shape of obs", rows.shape, f"{wanted}, with a row for each action")
        values = {**self.bp.calibration, **dict(zip(self.iset, rows.T, strict=True))}
        bounds = self._decision.bounds.at(values, *self._scale[:2])
        return self._scale.control(actions, *bounds).astype(np.float32)

    def _open(self, states: Values) -> np.ndarray:
        uniforms = {name: self.np_random.random() for name in self._uniforms}
        states = {symbol: np.float32(value) for symbol, value in states.items()}
        seen, held = self._decision.open({**self.bp.calibration, **states, **uniforms})
        obs = np.array(list(seen.values()), np.float32)
        self._period = {symbol: obs[i] for i, symbol in enumerate(seen)}, held, uniforms
        return obs
