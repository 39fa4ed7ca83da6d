"""What the robots that run along x share."""

import abc
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from nsjax.envs.dynamics import Info, Params
from nsjax.envs.robots.task import Task
from nsjax.numerics import real
from nsjax.physics import RobotState
from nsjax.settings import Number, flag, setting


class Mobile(Task):
    """A robot that is not told where it is, unless its options say so."""

    exclude_current_positions_from_observation: bool = flag(True)

    horizontal_positions: ClassVar[int] = 2

    def observe(self, physical: RobotState) -> Array:
        hidden = self.horizontal_positions * self.exclude_current_positions_from_observation
        return jnp.concatenate([physical.qpos[hidden:], physical.qvel])

    def measurements(self, params: Params, before: RobotState, after: RobotState) -> Info:
        place = after.qpos[: self.horizontal_positions]
        distance = {"distance_from_origin": jnp.linalg.norm(place)} if len(place) > 1 else {}
        return {f"{axis}_position": at for axis, at in zip("xy", place, strict=False)} | distance


class Runner(Mobile):
    """Paid for speed along x, and charged for control."""

    forward_reward_weight: Number = setting(default=1)
    ctrl_cost_weight: Number = setting(default=0.1)

    def displacement(self, params: Params, before: RobotState, after: RobotState) -> Array:
        """How far a step went along each horizontal axis."""
        return (after.qpos - before.qpos)[: self.horizontal_positions]

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        advance = self.displacement(params, before, after)[0]
        return {
            "reward_forward": self.forward_reward_weight * advance / self.dt,
            "reward_ctrl": -self.ctrl_cost_weight * jnp.sum(action**2),
        }

    def measurements(self, params: Params, before: RobotState, after: RobotState) -> Info:
        velocity = self.displacement(params, before, after) / self.dt
        speeds = {f"{axis}_velocity": speed for axis, speed in zip("xy", velocity, strict=False)}
        return super().measurements(params, before, after) | speeds


class Upright(Runner):
    """Paid for each healthy step, too."""

    healthy_reward: Number = setting(default=1)
    terminate_when_unhealthy: bool = flag(True)

    @abc.abstractmethod
    def healthy(self, physical: RobotState) -> Array: ...

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        survival = {"reward_survive": self.healthy_reward * real(self.healthy(after))}
        return super().terms(params, before, action, after) | survival

    def fails(self, after: RobotState) -> Array:
        return ~self.healthy(after) & self.terminate_when_unhealthy


def inside(value: Array, bounds: Any) -> Array:
    return ((bounds[0] < value) & (value < bounds[1])).all()
