"""Gymnasium's Reacher-v5 and Pusher-v5."""

import math
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import model_file
from nsjax.envs.robots.task import Task
from nsjax.numerics import real, sincos
from nsjax.physics import RobotState
from nsjax.random import Rng
from nsjax.settings import Number, setting, size


class Arm(Task):
    """`reset_noise_scale` is for the velocities of the arm's joints."""

    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.005)
    reward_dist_weight: Number = setting(default=1)
    reward_control_weight: Number = setting(default=1)

    reads = ("xpos",)

    def between(self, physical: RobotState, first: str, second: str) -> Array:
        return physical.xpos[self.body(first)] - physical.xpos[self.body(second)]

    def costs(self, miss: Array, action: Array) -> dict[str, Any]:
        return {
            "reward_dist": -self.reward_dist_weight * jnp.linalg.norm(miss),
            "reward_ctrl": -self.reward_control_weight * jnp.sum(action**2),
        }


class Reacher(Arm):
    """Turn two joints to bring a fingertip to a target."""

    xml_file: str | Path = model_file("reacher.xml")
    frame_skip: int = size(2)

    max_episode_steps = 50
    listed = ("body0_mass", "body1_mass", "joint0_damping", "joint1_damping")

    def start(self, rng: Rng) -> tuple[Array, Array]:
        angles = real(self.model.qpos0[:-2]) + 0.1 * self.noise(rng.child("angles"), self.model.nq - 2)
        area, turn = rng.child("target").uniforms(2)
        target = 0.2 * jnp.sqrt(area) * jnp.stack(sincos(math.tau * turn))
        return jnp.concatenate([angles, target]), super().start(rng)[1].at[-2:].set(0)

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        return self.costs(self.between(after, "fingertip", "target"), action)

    def observe(self, physical: RobotState) -> Array:
        sin, cos = sincos(physical.qpos[:2])
        miss = self.between(physical, "fingertip", "target")
        return jnp.concatenate([cos, sin, physical.qpos[2:], physical.qvel[:2], miss[:2]])


class Pusher(Arm):
    """Drive a seven-jointed arm to push a cylinder to a goal."""

    xml_file: str | Path = model_file("pusher_v5.xml")
    reward_near_weight: Number = setting(default=0.5)
    reward_control_weight: Number = setting(default=0.1)

    max_episode_steps = 100
    listed = (
        "gravity",
        *(f"r_{link}_link_mass" for link in ("shoulder_pan", "shoulder_lift", "upper_arm", "forearm")),
        *(f"r_{joint}_joint_damping" for joint in ("shoulder_pan", "shoulder_lift", "elbow_flex")),
    )

    def start(self, rng: Rng) -> tuple[Array, Array]:
        def cylinder(attempt: Array) -> Array:
            draws = rng.child("cylinder").advanced(attempt).uniform((2,))
            return real([-0.3, -0.2]) + real([0.3, 0.4]) * draws

        def near_the_goal(attempt: Array) -> Array:
            return jnp.linalg.norm(cylinder(attempt)) <= 0.17

        attempt = jax.lax.while_loop(near_the_goal, lambda attempt: attempt + 1, jnp.int32(0))
        qpos = jnp.concatenate([real(self.model.qpos0[:-4]), cylinder(attempt), real([0, 0])])
        return qpos, super().start(rng)[1].at[-4:].set(0)

    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        reach = self.reward_near_weight * jnp.linalg.norm(self.between(after, "object", "tips_arm"))
        return self.costs(self.between(after, "object", "goal"), action) | {"reward_near": -reach}

    def observe(self, physical: RobotState) -> Array:
        places = [physical.xpos[self.body(name)] for name in ("tips_arm", "object", "goal")]
        return jnp.concatenate([physical.qpos[:7], physical.qvel[:7], *places])
