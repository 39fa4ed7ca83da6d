"""Gymnasium's Hopper-v5 (Erez et al., 2011)."""

import math
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.dynamics import Info, Params
from nsjax.envs.robots.robot import interval, model_file
from nsjax.envs.robots.runner import Upright, inside
from nsjax.physics import RobotState
from nsjax.settings import Number, setting, size


class Hopper(Upright):
    """Drive the three joints of one leg to hop along x without falling."""

    xml_file: str | Path = model_file("hopper.xml")
    frame_skip: int = size(4)
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=5e-3)
    ctrl_cost_weight: Number = setting(default=1e-3)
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

    def healthy(self, physical: RobotState) -> Array:
        return (
            inside(physical.qpos[1], self.healthy_z_range)
            & inside(physical.qpos[2], self.healthy_angle_range)
            & inside(jnp.concatenate([physical.qpos[2:], physical.qvel]), self.healthy_state_range)
        )

    def measurements(self, params: Params, before: RobotState, after: RobotState) -> Info:
        rise = {"z_distance_from_origin": after.qpos[1] - self.model.qpos0[1]}
        return super().measurements(params, before, after) | rise

    def observe(self, physical: RobotState) -> Array:
        return super().observe(physical._replace(qvel=jnp.clip(physical.qvel, -10, 10)))
