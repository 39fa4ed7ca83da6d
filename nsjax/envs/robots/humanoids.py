"""Gymnasium's Humanoid-v5 and HumanoidStandup-v5 (Tassa et al., 2012)."""

import math
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.envs.dynamics import Info, Params
from nsjax.envs.robots.robot import interval, model_file
from nsjax.envs.robots.runner import Mobile, Upright, inside
from nsjax.physics import RobotState
from nsjax.settings import Number, flag, setting

_SIDES = ("right", "left")
_LIMBS = ("thigh", "shin", "foot", "upper_arm", "lower_arm")


class Biped(Mobile):
    """The body and the observation that the two tasks share."""

    include_cinert_in_observation: bool = flag(True)
    include_cvel_in_observation: bool = flag(True)
    include_qfrc_actuator_in_observation: bool = flag(True)
    include_cfrc_ext_in_observation: bool = flag(True)

    listed = (
        "gravity",
        *(f"{body}_mass" for body in ("torso", "lwaist", "pelvis")),
        *(f"{side}_{limb}_mass" for limb in _LIMBS for side in _SIDES),
        "floor_friction",
        *(f"{side}_{joint}_damping" for joint in ("knee", "elbow") for side in _SIDES),
    )

    @property
    def reads(self) -> tuple[str, ...]:
        # Planners see the physical state, so it holds the masses in `cinert` only if the observation does.
        return tuple(sorted({*self._observed, "cfrc_ext"}))

    def observe(self, physical: RobotState) -> Array:
        parts = [getattr(physical, name)[first:].ravel() for name, first in self._observed.items()]
        return jnp.concatenate([super().observe(physical), *parts])

    @property
    def _observed(self) -> dict[str, int]:
        """Each field that the options include, and its first row past the world or the free joint."""
        rows = {"cinert": 1, "cvel": 1, "qfrc_actuator": 6, "cfrc_ext": 1}
        return {
            name: first for name, first in rows.items() if getattr(self, f"include_{name}_in_observation")
        }


class Humanoid(Biped, Upright):
    """Drive 17 joints to walk along x without falling."""

    xml_file: str | Path = model_file("humanoid.xml")
    forward_reward_weight: Number = setting(default=1.25)
    contact_cost_weight: Number = setting(default=5e-7)
    contact_cost_range: Any = interval(-math.inf, 10)
    healthy_reward: Number = setting(default=5)
    healthy_z_range: Any = interval(1, 2)

    @property
    def reads(self) -> tuple[str, ...]:
        return (*super().reads, "xipos")

    def healthy(self, physical: RobotState) -> Array:
        return inside(physical.qpos[2], self.healthy_z_range)

    def displacement(self, params: Params, before: RobotState, after: RobotState) -> Array:
        # Both ends weigh with the same masses, or a change of mass would pay as if it were motion.
        masses = self.masses(params)
        moments = [jnp.sum(masses * (after.xipos[:, axis] - before.xipos[:, axis])) for axis in range(2)]
        return jnp.stack(moments) / masses.sum()

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        impact = jnp.clip(self.contact_cost_weight * jnp.sum(after.cfrc_ext**2), *self.contact_cost_range)
        return super().terms(params, before, action, after) | {"reward_contact": -impact}


class HumanoidStandup(Biped):
    """Drive 17 joints to get up from the floor."""

    xml_file: str | Path = model_file("humanoidstandup.xml")
    uph_cost_weight: Number = setting(default=1)
    ctrl_cost_weight: Number = setting(default=0.1)
    impact_cost_weight: Number = setting(default=5e-7)
    impact_cost_range: Any = interval(-math.inf, 10)

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        impact = jnp.clip(self.impact_cost_weight * jnp.sum(after.cfrc_ext**2), *self.impact_cost_range)
        return {
            "reward_linup": self.uph_cost_weight * after.qpos[2] / self.model.opt.timestep,
            "reward_quadctrl": -self.ctrl_cost_weight * jnp.sum(action**2),
            "reward_impact": -impact,
            "reward_survive": 1,
        }

    def measurements(self, params: Params, before: RobotState, after: RobotState) -> Info:
        rise = {"z_distance_from_origin": after.qpos[2] - self.model.qpos0[2]}
        return super().measurements(params, before, after) | rise
