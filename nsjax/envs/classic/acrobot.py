"""The two-link acrobot of Sutton (1996), with the equations of Sutton and Barto's book."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.domains import POSITIVE
from nsjax.envs.dynamics import Dynamics, Parameter, Params, reward_parameter
from nsjax.numerics import real, sincos, wrap_angle
from nsjax.random import Rng
from nsjax.spaces import Box, Discrete

GRAVITY = 9.8
MAX_SPEED_1 = 4 * math.pi
MAX_SPEED_2 = 9 * math.pi


class AcrobotState(NamedTuple):
    theta1: Array
    theta2: Array
    theta1_dot: Array
    theta2_dot: Array


class Acrobot(Dynamics):
    """Apply a torque of -1, 0 or 1 at the elbow to swing the tip above the bar."""

    max_episode_steps = 500
    deterministic = True
    action_space = Discrete(3)
    observation_space = Box.symmetric(1, 1, 1, 1, MAX_SPEED_1, MAX_SPEED_2)
    parameters = (
        Parameter("LINK_MASS_1", 1.0, POSITIVE, "mass of link 1, kg"),
        Parameter("LINK_MASS_2", 1.0, POSITIVE, "mass of link 2, kg"),
        Parameter("LINK_LENGTH_1", 1.0, POSITIVE, "length of link 1, m"),
        Parameter("LINK_LENGTH_2", 1.0, POSITIVE, "length of link 2, m; it only bounds the centre of mass"),
        Parameter("LINK_COM_POS_1", 0.5, POSITIVE, "centre of mass of link 1, m", at_most="LINK_LENGTH_1"),
        Parameter("LINK_COM_POS_2", 0.5, POSITIVE, "centre of mass of link 2, m", at_most="LINK_LENGTH_2"),
        Parameter("LINK_MOI", 1.0, POSITIVE, "moment of inertia of each link, kg m²"),
        Parameter("dt", 0.2, POSITIVE, "time step, s"),
    )

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        return (
            reward_parameter("step_reward", -1.0, "for a step that ends below the bar"),
            reward_parameter("goal_reward", 0.0, "for the step that ends above it"),
        )

    def reset(self, params: Params, rng: Rng) -> AcrobotState:
        return AcrobotState(*rng.uniforms(4, -0.1, 0.1))

    def step(
        self, params: Params, physical: AcrobotState, action: Array, rng: Rng
    ) -> tuple[AcrobotState, Array, Array]:
        torque, dt = real(action - 1), params["dt"]

        def along(slope: AcrobotState, time: Array) -> AcrobotState:
            return jax.tree.map(lambda x, rate: x + time * rate, physical, slope)

        k1 = _rates(params, physical, torque)
        k2 = _rates(params, along(k1, dt / 2), torque)
        k3 = _rates(params, along(k2, dt / 2), torque)
        k4 = _rates(params, along(k3, dt), torque)
        end = along(jax.tree.map(lambda a, b, c, d: a + 2 * (b + c) + d, k1, k2, k3, k4), dt / 6)

        moved = AcrobotState(
            wrap_angle(end.theta1),
            wrap_angle(end.theta2),
            jnp.clip(end.theta1_dot, -MAX_SPEED_1, MAX_SPEED_1),
            jnp.clip(end.theta2_dot, -MAX_SPEED_2, MAX_SPEED_2),
        )
        above_bar = -sincos(moved.theta1)[1] - sincos(moved.theta1 + moved.theta2)[1] > 1
        pays = self.reward_values(params)
        return moved, jnp.where(above_bar, pays["goal_reward"], pays["step_reward"]), above_bar

    def observe(self, physical: AcrobotState) -> Array:
        (sin1, cos1), (sin2, cos2) = sincos(physical.theta1), sincos(physical.theta2)
        return jnp.stack([cos1, sin1, cos2, sin2, physical.theta1_dot, physical.theta2_dot])


def _rates(params: Params, state: AcrobotState, torque: Array) -> AcrobotState:
    """Solves M(q) q'' = torque - bias(q, q') for the two joints."""
    m1, m2, length1 = params["LINK_MASS_1"], params["LINK_MASS_2"], params["LINK_LENGTH_1"]
    com1, com2, inertia = params["LINK_COM_POS_1"], params["LINK_COM_POS_2"], params["LINK_MOI"]
    _, _, speed1, speed2 = state
    (sin1, cos1), (sin2, cos2) = sincos(state.theta1), sincos(state.theta2)

    coupling = m2 * length1 * com2
    m22 = m2 * com2**2 + inertia
    m12 = m22 + coupling * cos2
    m11 = m1 * com1**2 + m2 * length1**2 + inertia + m22 + 2 * coupling * cos2

    weight2 = GRAVITY * m2 * com2 * (sin1 * cos2 + cos1 * sin2)
    weight1 = GRAVITY * (m1 * com1 + m2 * length1) * sin1 + weight2
    force1 = coupling * sin2 * speed2 * (speed2 + 2 * speed1) - weight1
    force2 = torque - coupling * sin2 * speed1**2 - weight2

    inverse_determinant = 1 / (m11 * m22 - m12**2)
    acc1 = (m22 * force1 - m12 * force2) * inverse_determinant
    acc2 = (m11 * force2 - m12 * force1) * inverse_determinant
    return AcrobotState(speed1, speed2, acc1, acc2)
