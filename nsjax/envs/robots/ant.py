"""Gymnasium's Ant-v5 (Schulman et al., 2016)."""

from pathlib import Path
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import interval, model_file
from nsjax.envs.robots.runner import Upright
from nsjax.physics import RobotState
from nsjax.settings import Number, flag, setting


class Ant(Upright):
    """Drive eight joints to run along x."""

    xml_file: str | Path = model_file("ant.xml")
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.1)
    ctrl_cost_weight: Number = setting(default=0.5)
    contact_cost_weight: Number = setting(default=5e-4)
    main_body: int | str = eqx.field(static=True, default=1)
    healthy_z_range: Any = interval(0.2, 1)
    contact_force_range: Any = interval(-1, 1)
    include_cfrc_ext_in_observation: bool = flag(True)

    normal_start_velocities = True
    reads = ("xpos", "cfrc_ext")
    listed = ("gravity", "torso_mass", "floor_friction")

    def healthy(self, physical: RobotState) -> Array:
        lowest, highest = self.healthy_z_range
        return (lowest <= physical.qpos[2]) & (physical.qpos[2] <= highest)

    def displacement(self, params: Params, before: RobotState, after: RobotState) -> Array:
        body = self.body(self.main_body)
        return after.xpos[body, :2] - before.xpos[body, :2]

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        impact = self.contact_cost_weight * jnp.sum(self._contact_forces(after) ** 2)
        return super().terms(params, before, action, after) | {"reward_contact": -impact}

    def observe(self, physical: RobotState) -> Array:
        forces = [self._contact_forces(physical)[1:].ravel()] * self.include_cfrc_ext_in_observation
        return jnp.concatenate([super().observe(physical), *forces])

    def _contact_forces(self, physical: RobotState) -> Array:
        return jnp.clip(physical.cfrc_ext, *self.contact_force_range)
