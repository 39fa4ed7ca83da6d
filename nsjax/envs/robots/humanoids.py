"""Gymnasium's Humanoid-v5 and HumanoidStandup-v5 (Tassa et al., 2012)."""

import math
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import Outcome, interval, model_file
from nsjax.envs.robots.runner import Mobile, Runner, inside
from nsjax.numerics import real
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


class Humanoid(Biped, Runner):
    """Drive 17 joints to walk along x without falling."""

    xml_file: str | Path = model_file("humanoid.xml")
    forward_reward_weight: Number = setting(default=1.25)
    contact_cost_weight: Number = setting(default=5e-7)
    contact_cost_range: Any = interval(-math.inf, 10)
    healthy_reward: Number = setting(default=5)
    terminate_when_unhealthy: bool = flag(True)
    healthy_z_range: Any = interval(1, 2)

    @property
    def reads(self) -> tuple[str, ...]:
        return (*super().reads, "xipos")

    def outcome(self, params: Params, before: RobotState, action: Array, after: RobotState) -> Outcome:
        # Both ends weigh with the same masses, or a change of mass would pay as if it were motion.
        masses = self.masses(params)
        advance = jnp.sum(masses * (after.xipos[:, 0] - before.xipos[:, 0])) / masses.sum()
        healthy = inside(after.qpos[2], self.healthy_z_range)
        impact = jnp.clip(self.contact_cost_weight * jnp.sum(after.cfrc_ext**2), *self.contact_cost_range)
        reward = self.pay(advance, action) + self.healthy_reward * real(healthy) - impact
        return reward, ~healthy & self.terminate_when_unhealthy


class HumanoidStandup(Biped):
    """Drive 17 joints to get up from the floor."""

    xml_file: str | Path = model_file("humanoidstandup.xml")
    uph_cost_weight: Number = setting(default=1)
    ctrl_cost_weight: Number = setting(default=0.1)
    impact_cost_weight: Number = setting(default=5e-7)
    impact_cost_range: Any = interval(-math.inf, 10)

    def outcome(self, params: Params, before: RobotState, action: Array, after: RobotState) -> Outcome:
        height = self.uph_cost_weight * after.qpos[2] / self.model.opt.timestep
        impact = jnp.clip(self.impact_cost_weight * jnp.sum(after.cfrc_ext**2), *self.impact_cost_range)
        return height - self.ctrl_cost_weight * jnp.sum(action**2) - impact + 1, False
