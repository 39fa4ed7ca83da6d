"""The mountain car of Moore (1990), with discrete or continuous actions."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array

from nsjax.domains import POSITIVE
from nsjax.envs.dynamics import Dynamics, Parameter, Params, reward_parameter
from nsjax.numerics import real, sincos
from nsjax.random import Rng
from nsjax.settings import Number, setting
from nsjax.spaces import Box, Discrete

LEFT_WALL, RIGHT_WALL = -1.2, 0.6
MAX_SPEED = 0.07
GRAVITY = 0.0025


class CarState(NamedTuple):
    position: Array
    velocity: Array


class _Car(Dynamics):
    goal_velocity: Number = setting(default=0)
    goal_position: ClassVar[float]

    deterministic = True
    observation_space = Box((LEFT_WALL, -MAX_SPEED), (RIGHT_WALL, MAX_SPEED))

    def reset(self, params: Params, rng: Rng) -> CarState:
        return CarState(rng.uniforms(1, -0.6, -0.4)[0], real(0))

    def observe(self, physical: CarState) -> Array:
        return jnp.stack(physical)

    def _drive(self, car: CarState, thrust: Array, gravity: Number) -> tuple[CarState, Array]:
        slope = sincos(3 * car.position)[1]
        velocity = jnp.clip(car.velocity + thrust - gravity * slope, -MAX_SPEED, MAX_SPEED)
        position = jnp.clip(car.position + velocity, LEFT_WALL, RIGHT_WALL)
        velocity = jnp.where((position == LEFT_WALL) & (velocity < 0), 0, velocity)
        return CarState(position, velocity), (position >= self.goal_position) & (
            velocity >= self.goal_velocity
        )


class MountainCar(_Car):
    """Accelerate left (0), not at all (1) or right (2) to reach the flag."""

    goal_position = 0.5
    max_episode_steps = 200
    action_space = Discrete(3)
    parameters = (
        Parameter("gravity", GRAVITY, POSITIVE, "pull of the slope"),
        Parameter("force", 0.001, POSITIVE, "acceleration from the engine"),
    )

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        return (reward_parameter("step_reward", -1.0, "for each step"),)

    def step(
        self, params: Params, physical: CarState, action: Array, rng: Rng
    ) -> tuple[CarState, Array, Array]:
        moved, arrived = self._drive(physical, real(action - 1) * params["force"], params["gravity"])
        return moved, self.reward_values(params)["step_reward"], arrived


class MountainCarContinuous(_Car):
    """Set the throttle between -1 and 1 to reach the flag on little fuel."""

    goal_position = 0.45
    max_episode_steps = 999
    action_space = Box.symmetric(1)
    parameters = (Parameter("power", 0.0015, POSITIVE, "acceleration at full throttle"),)

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        return (
            reward_parameter("goal_reward", 100.0, "for reaching the flag"),
            reward_parameter("fuel_cost", 0.1, "weight of the squared throttle"),
        )

    def step(
        self, params: Params, physical: CarState, action: Array, rng: Rng
    ) -> tuple[CarState, Array, Array]:
        moved, arrived = self._drive(physical, jnp.clip(action[0], -1, 1) * params["power"], GRAVITY)
        pays = self.reward_values(params)
        return moved, pays["goal_reward"] * real(arrived) - pays["fuel_cost"] * action[0] ** 2, arrived
