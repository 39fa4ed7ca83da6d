"""What the robots that run along x share."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from nsjax.envs.robots.robot import Robot
from nsjax.physics import RobotState
from nsjax.settings import Number, flag, setting


class Mobile(Robot):
    """A robot that is not told where it is, unless its options say so."""

    exclude_current_positions_from_observation: bool = flag(True)

    horizontal_positions: ClassVar[int] = 2

    def observe(self, physical: RobotState) -> Array:
        hidden = self.horizontal_positions * self.exclude_current_positions_from_observation
        return jnp.concatenate([physical.qpos[hidden:], physical.qvel])


class Runner(Mobile):
    """Paid for speed along x, and charged for control."""

    forward_reward_weight: Number = setting(default=1)
    ctrl_cost_weight: Number = setting(default=0.1)

    def pay(self, advance: Array, action: Array) -> Array:
        return self.forward_reward_weight * advance / self.dt - self.ctrl_cost_weight * jnp.sum(action**2)


def inside(value: Array, bounds: Any) -> Array:
    return ((bounds[0] < value) & (value < bounds[1])).all()
