"""Gymnasium's InvertedPendulum-v5 and InvertedDoublePendulum-v5 (Barto et al., 1983)."""

from pathlib import Path
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import model_file
from nsjax.envs.robots.task import Task
from nsjax.numerics import real, sincos
from nsjax.physics import RobotState
from nsjax.settings import Number, setting, size


class InvertedPendulum(Task):
    """Push a cart to keep its pole upright."""

    xml_file: str | Path = model_file("inverted_pendulum.xml")
    frame_skip: int = size(2)

    listed = ("gravity", "pole_mass", "cart_mass")

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        return {"reward_survive": real(~self.fails(after))}

    def fails(self, after: RobotState) -> Array:
        return abs(after.qpos[1]) > 0.2


class InvertedDoublePendulum(Task):
    """Push a cart to keep two poles upright, one on the other."""

    xml_file: str | Path = model_file("inverted_double_pendulum.xml")
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.1)
    healthy_reward: Number = setting(default=10)

    normal_start_velocities = True
    reads = ("site_xpos", "qfrc_constraint")
    listed = (
        *("gravity", "cart_mass", "pole1_mass", "pole2_mass"),
        *("slider_damping", "hinge1_damping", "hinge2_damping"),
    )
    aliases: ClassVar = {"pole1_mass": "pole_mass", "hinge1_damping": "hinge_damping"}

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        tip_x, _, tip_height = after.site_xpos[0]
        return {
            "reward_survive": self.healthy_reward * real(~self.fails(after)),
            "distance_penalty": -(0.01 * tip_x**2 + (tip_height - 2) ** 2),
            "velocity_penalty": -(1e-3 * after.qvel[1] ** 2 + 5e-3 * after.qvel[2] ** 2),
        }

    def fails(self, after: RobotState) -> Array:
        return after.site_xpos[0, 2] <= 1

    def observe(self, physical: RobotState) -> Array:
        clipped = jnp.clip(jnp.concatenate([physical.qvel, physical.qfrc_constraint[:1]]), -10, 10)
        return jnp.concatenate([physical.qpos[:1], *sincos(physical.qpos[1:]), clipped])
