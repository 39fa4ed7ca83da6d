"""The swing-up of an underpowered pendulum."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE, POSITIVE
from nsjax.envs.dynamics import Dynamics, Parameter, Params, reward_parameter
from nsjax.numerics import sincos, wrap_angle
from nsjax.random import Rng
from nsjax.settings import Number, setting
from nsjax.spaces import Box

MAX_SPEED = 8
MAX_TORQUE = 2


class PendulumState(NamedTuple):
    theta: Array
    theta_dot: Array


class Pendulum(Dynamics):
    """Apply a torque between -2 and 2 to hold the rod upright, at angle 0."""

    g: Number = setting(NON_NEGATIVE, default=10)

    max_episode_steps = 200
    deterministic = True
    action_space = Box.symmetric(MAX_TORQUE)
    observation_space = Box.symmetric(1, 1, MAX_SPEED)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("g", self.g, NON_NEGATIVE, "acceleration of gravity, m/s²"),
            Parameter("m", 1.0, POSITIVE, "mass of the rod, kg"),
            Parameter("l", 1.0, POSITIVE, "length of the rod, m"),
            Parameter("dt", 0.05, POSITIVE, "time step, s"),
        )

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        return (
            reward_parameter("angle_cost", 1.0, "weight of the squared angle"),
            reward_parameter("speed_cost", 0.1, "weight of the squared speed"),
            reward_parameter("torque_cost", 0.001, "weight of the squared torque"),
        )

    def reset(self, params: Params, rng: Rng) -> PendulumState:
        half_turns, speed = rng.uniforms(2, -1, 1)
        return PendulumState(jnp.pi * half_turns, speed)

    def step(
        self, params: Params, physical: PendulumState, action: Array, rng: Rng
    ) -> tuple[PendulumState, Array, bool]:
        # Wrapping keeps float32's digits however often the rod goes round.
        theta, theta_dot = wrap_angle(physical.theta), physical.theta_dot
        length, dt = params["l"], params["dt"]
        torque = jnp.clip(action[0], -MAX_TORQUE, MAX_TORQUE)
        angle_cost, speed_cost, torque_cost = self.reward_values(params).values()
        cost = angle_cost * theta**2 + speed_cost * theta_dot**2 + torque_cost * torque**2

        theta_acc = 1.5 * params["g"] / length * sincos(theta)[0] + 3 * torque / (params["m"] * length**2)
        theta_dot = jnp.clip(theta_dot + dt * theta_acc, -MAX_SPEED, MAX_SPEED)
        return PendulumState(theta + dt * theta_dot, theta_dot), -cost, False

    def observe(self, physical: PendulumState) -> Array:
        sin, cos = sincos(physical.theta)
        return jnp.stack([cos, sin, physical.theta_dot])
