"""Gymnasium's Hopper-v5 (Erez et al., 2011)."""

import math
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import Outcome, interval, model_file
from nsjax.envs.robots.runner import Runner, inside
from nsjax.numerics import real
from nsjax.physics import RobotState
from nsjax.settings import Number, flag, setting, size


class Hopper(Runner):
    """Drive the three joints of one leg to hop along x without falling."""

    xml_file: str | Path = model_file("hopper.xml")
    frame_skip: int = size(4)
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=5e-3)
    ctrl_cost_weight: Number = setting(default=1e-3)
    healthy_reward: Number = setting(default=1)
    terminate_when_unhealthy: bool = flag(True)
    healthy_state_range: Any = interval(-100, 100)
    healthy_z_range: Any = interval(0.7, math.inf)
    healthy_angle_range: Any = interval(-0.2, 0.2)

    horizontal_positions = 1
    listed = (
        "gravity",
        *(f"{body}_mass" for body in ("torso", "thigh", "leg", "foot")),
        "floor_friction",
        *(f"{joint}_joint_damping" for joint in ("thigh", "leg", "foot")),
    )

    def outcome(self, params: Params, before: RobotState, action: Array, after: RobotState) -> Outcome:
        healthy = (
            inside(after.qpos[1], self.healthy_z_range)
            & inside(after.qpos[2], self.healthy_angle_range)
            & inside(jnp.concatenate([after.qpos[2:], after.qvel]), self.healthy_state_range)
        )
        reward = self.pay(after.qpos[0] - before.qpos[0], action) + self.healthy_reward * real(healthy)
        return reward, ~healthy & self.terminate_when_unhealthy

    def observe(self, physical: RobotState) -> Array:
        return super().observe(physical._replace(qvel=jnp.clip(physical.qvel, -10, 10)))
