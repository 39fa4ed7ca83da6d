"""The cart and pole of Barto, Sutton and Anderson (1983)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from nsjax.domains import FINITE, NON_NEGATIVE, POSITIVE
from nsjax.envs.dynamics import Dynamics, Parameter, Params, reward_parameter
from nsjax.numerics import sincos
from nsjax.random import Rng
from nsjax.settings import flag
from nsjax.spaces import Box, Discrete

MAX_X = 2.4
MAX_THETA = math.radians(12)


class CartPoleState(NamedTuple):
    x: Array
    x_dot: Array
    theta: Array
    theta_dot: Array


class CartPole(Dynamics):
    """Push left (0) or right (1) to keep the pole up."""

    sutton_barto_reward: bool = flag(False)

    max_episode_steps = 500
    deterministic = True
    action_space = Discrete(2)
    observation_space = Box.symmetric(2 * MAX_X, math.inf, 2 * MAX_THETA, math.inf)
    parameters = (
        Parameter("gravity", 9.8, NON_NEGATIVE, "acceleration of gravity, m/s²"),
        Parameter("masscart", 1.0, POSITIVE, "mass of the cart, kg"),
        Parameter("masspole", 0.1, POSITIVE, "mass of the pole, kg"),
        Parameter("length", 0.5, POSITIVE, "half the pole's length, m"),
        Parameter("force_mag", 10.0, FINITE, "force of a push, N"),
        Parameter("tau", 0.02, POSITIVE, "time step, s"),
    )

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        return (
            reward_parameter(
                "step_reward", 0.0 if self.sutton_barto_reward else 1.0, "for a step that leaves the pole up"
            ),
            reward_parameter(
                "fall_reward", -1.0 if self.sutton_barto_reward else 1.0, "for the step at which it falls"
            ),
        )

    def reset(self, params: Params, rng: Rng) -> CartPoleState:
        return CartPoleState(*rng.uniforms(4, -0.05, 0.05))

    def step(
        self, params: Params, physical: CartPoleState, action: Array, rng: Rng
    ) -> tuple[CartPoleState, Array, Array]:
        x, x_dot, theta, theta_dot = physical
        length, tau = params["length"], params["tau"]
        total_mass = params["masscart"] + params["masspole"]
        pole_share = params["masspole"] / total_mass
        sin, cos = sincos(theta)

        force = jnp.where(action == 1, params["force_mag"], -params["force_mag"])
        push = force / total_mass + pole_share * length * theta_dot**2 * sin
        theta_acc = (params["gravity"] * sin - push * cos) / (length * (4 / 3 - pole_share * cos**2))
        x_acc = push - pole_share * length * theta_acc * cos

        moved = CartPoleState(
            x + tau * x_dot, x_dot + tau * x_acc, theta + tau * theta_dot, theta_dot + tau * theta_acc
        )
        fallen = (abs(moved.x) > MAX_X) | (abs(moved.theta) > MAX_THETA)
        pays = self.reward_values(params)
        return moved, jnp.where(fallen, pays["fall_reward"], pays["step_reward"]), fallen

    def observe(self, physical: CartPoleState) -> Array:
        return jnp.stack(physical)
