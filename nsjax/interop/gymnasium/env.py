"""One instance as a `gymnasium.Env`."""

from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from jax import Array

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.errors import unknown
from nsjax.interop import reports
from nsjax.interop.actions import Actions
from nsjax.interop.calls import Place, Stepper
from nsjax.interop.gymnasium import instance, spaces
from nsjax.interop.gymnasium.instance import Formed


class GymnasiumEnv(gymnasium.Env):
    """`reset(seed=s)` is `env.reset(jax.random.key(s))`, and `reset()` after that is `env.next_episode`.

    It runs on the CPU, as a trip to an accelerator takes longer than a step.

    Args:
        env: from `nsjax.make`.
        observation: "dict" as in NS-Gym, "flat" for all of that as one vector, or "state" alone.
    """

    metadata = {"render_modes": instance.RENDER_MODES, "render_fps": 30}  # noqa: RUF012

    def __init__(
        self, env: Env, *, observation: reports.Form = "dict", render_mode: str | None = None
    ) -> None:
        self.native, self.render_mode = reports.check_env(env), instance.check_render_mode(render_mode)
        self.observation_space = spaces.of_observations(env, observation)
        self.action_space = spaces.converted(env.action_space)
        arguments = {"env": env, "observation": observation, "render_mode": render_mode}
        self.spec = EnvSpec(
            f"nsjax/{type(env.dynamics).__name__}", f"{__name__}:GymnasiumEnv", kwargs=arguments
        )
        self._place = Place.current("cpu")
        self._env, self._actions = self._place.pack(env), Actions(self._place, env.action_space)
        self._begin, self._restart, self._step = (
            Formed(f, observation) for f in (instance.begin, _restart, _step)
        )
        self._held: Stepper | None = None

    @property
    def state(self) -> State:
        """The native state, for `env.planning_model` and the like."""
        return jax.device_put(self._begun().state.arrays())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        for name in options or ():
            raise unknown("option of reset", name, ())
        super().reset(seed=seed)
        place = self._place
        if seed is None and self._held:
            self._held.state, report = place.call(self._restart, self._env, self._held.state)
        else:
            words = instance.seed_words(int(self.np_random.integers(2**63)) if seed is None else seed)
            state, report = place.call(self._begin, self._env, place.pack(words))
            self._held = Stepper(place, self._step, self._env, state, self._actions.layout)
        obs, info = report.read()
        return spaces.conformed(self.observation_space, obs), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self._begun().step(self._actions.words(action))
        return spaces.conformed(self.observation_space, obs), reward, terminated, truncated, info

    def render(self) -> np.ndarray | None:  # pyright: ignore[reportIncompatibleMethodOverride]
        return instance.picture(self.native, self.state) if self.render_mode else None

    def _begun(self) -> Stepper:
        if self._held is None:
            raise ResetNeeded("Call reset first")
        return self._held


def _restart(form: reports.Form, env: Env, state: State) -> tuple[State, tuple]:
    state, _ = env.next_episode(state)
    return state, instance.seen(form, env, state)


def _step(form: reports.Form, env: Env, state: State, action: Array) -> tuple[State, tuple]:
    state, step, figures = reports.played_on(env, state, action)
    obs, info = instance.seen(form, env, state)
    return state, (obs, step.reward, step.terminated, step.truncated, figures | info)
