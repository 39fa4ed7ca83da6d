"""The wrapper for classic control."""

from typing import Any, ClassVar

import numpy as np
from jax import Array

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.domains import FINITE, ListOf
from nsjax.envs.classic.pendulum import Pendulum, PendulumState
from nsjax.envs.dynamics import Dynamics, Info, Params
from nsjax.interop.ns_gym.place import building
from nsjax.interop.ns_gym.wrappers import live
from nsjax.interop.ns_gym.wrappers.wrapper import ConstraintViolationWarning, NSWrapper, default_params
from nsjax.numerics import wrap_angle
from nsjax.random import Rng

__all__ = ["ConstraintViolationWarning", "NSClassicControlWrapper"]

_BUILT_IN = (
    *("kinematics_integrator", "theta_threshold_radians", "x_threshold"),
    *("MAX_VEL_1", "MAX_VEL_2", "AVAIL_TORQUE", "torque_noise_max", "book_or_nips"),
    *("min_action", "max_action", "min_position", "max_position", "goal_position", "max_speed", "max_torque"),
)
"""Gymnasium's attributes whose values nsjax's dynamics have built in."""
_OPTIONS = {"_sutton_barto_reward": "sutton_barto_reward", "goal_velocity": "goal_velocity"}
_DERIVED = {
    "total_mass": lambda base: base.masspole + base.masscart,
    "polemass_length": lambda base: base.masspole * base.length,
}


class NSClassicControlWrapper(NSWrapper):
    """For CartPole, Acrobot, the two MountainCars and Pendulum."""

    ids: ClassVar = {
        "CartPoleEnv": "CartPole-v1",
        "AcrobotEnv": "Acrobot-v1",
        "MountainCarEnv": "MountainCar-v0",
        "Continuous_MountainCarEnv": "MountainCarContinuous-v0",
        "PendulumEnv": "Pendulum-v1",
    }

    def _options(self, base: Any) -> dict[str, Any]:
        stock = live.plain_class(base)()
        for name in _BUILT_IN:
            if not np.array_equal(given := getattr(base, name, ()), own := getattr(stock, name, ())):
                raise ValueError(f"Cannot honour {type(base).__name__}.{name} = {given!r}; nsjax has {own!r}")
        options = {option: getattr(base, name) for name, option in _OPTIONS.items() if hasattr(base, name)}
        return options | {"params": {name: getattr(base, name) for name in default_params(self._id)}}

    def _position(self, base: Any) -> Any:
        return getattr(base, "state", None)

    @staticmethod
    def _attributes(plain: type) -> dict[str, Any]:
        stock, parameters = plain(), default_params(NSClassicControlWrapper.ids[plain.__name__])
        fixed = [name for name in (*_BUILT_IN, *_OPTIONS) if hasattr(stock, name)]
        return {
            "state": live.Live(_read_state, _write_state, np.ndarray.tobytes),
            **{name: live.parameter(name) for name in parameters},
            **{name: live.fixed(name, "the step is compiled") for name in fixed},
            **{
                name: live.fixed(name, "it follows from the masses and the length", read)
                for name, read in _DERIVED.items()
                if hasattr(stock, name)
            },
        }

    @staticmethod
    def _info(env: Env, before: State, after: State, figures: Info) -> dict[str, Any]:
        held = env.watched and not env.drift
        return {} if held else {"prob": 1.0}

    def _as_in_gymnasium(self, dynamics: Dynamics) -> Dynamics:
        return _WindingPendulum() if isinstance(dynamics, Pendulum) else dynamics  # pyright: ignore


class _WindingPendulum(Pendulum):
    """Its angle counts whole turns, as Gymnasium's does. float64 has the digits for them."""

    def step(
        self, params: Params, physical: PendulumState, action: Array, rng: Rng
    ) -> tuple[PendulumState, Array, bool]:
        moved, reward, terminated = super().step(params, physical, action, rng)
        turns = physical.theta - wrap_angle(physical.theta)
        return moved._replace(theta=moved.theta + turns), reward, terminated


def _read_state(base: Any) -> np.ndarray:
    return np.array(live.instance_of(base).state.physical)


def _write_state(base: Any, value: Any) -> None:
    instance = live.instance_of(base)
    with building():
        checked = ListOf(FINITE, len(instance.state.physical)).parse("state", value)
    instance.put(checked)
