"""Gymnasium's Ant-v5 (Schulman et al., 2016)."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE, Bound, ListOf
from nsjax.envs.dynamics import Params
from nsjax.envs.robots.robot import Robot
from nsjax.numerics import real
from nsjax.physics import RobotState
from nsjax.random import Rng
from nsjax.settings import Number, flag, setting
from nsjax.spaces import Box


class Ant(Robot):
    """Drive eight joints to run along x. The options are Gymnasium's."""

    xml_file: str | Path = eqx.field(static=True, default="ant.xml")
    forward_reward_weight: Number = setting(default=1)
    ctrl_cost_weight: Number = setting(default=0.5)
    contact_cost_weight: Number = setting(default=5e-4)
    healthy_reward: Number = setting(default=1)
    main_body: int | str = eqx.field(static=True, default=1)
    terminate_when_unhealthy: bool = flag(True)
    healthy_z_range: Any = setting(ListOf(Bound(), 2), default=(0.2, 1))
    contact_force_range: Any = setting(ListOf(Bound(), 2), default=(-1, 1))
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.1)
    exclude_current_positions_from_observation: bool = flag(True)
    include_cfrc_ext_in_observation: bool = flag(True)

    max_episode_steps = 1000
    bodies = ("torso",)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        nominal = self.physics.model.compiled
        names = [name for body in range(nominal.nbody) if (name := nominal.body(body).name)]
        known = self.main_body in [*names, *range(nominal.nbody)]
        yield known, f"main_body must be below {nominal.nbody} or one of {names}; got {self.main_body!r}"
        for name in ("healthy_z_range", "contact_force_range"):
            low, high = getattr(self, name)
            yield low <= high, f"{name} must be (low, high); got ({low}, {high})"

    @property
    def observation_space(self) -> Box:
        nominal = self.physics.model.compiled
        size = nominal.nq - 2 * self.exclude_current_positions_from_observation + nominal.nv
        size += 6 * (nominal.nbody - 1) * self.include_cfrc_ext_in_observation
        return Box.symmetric(*[math.inf] * size)

    def reset(self, params: Params, rng: Rng) -> RobotState:
        nominal, scale = self.physics.model.compiled, self.reset_noise_scale
        qpos = real(nominal.qpos0) + scale * (2 * rng.child("qpos").uniform((nominal.nq,)) - 1)
        return self.place(qpos, scale * rng.child("qvel").normal((nominal.nv,)))

    def step(
        self, params: Params, physical: RobotState, action: Array, rng: Rng
    ) -> tuple[RobotState, Array, Array]:
        moved = self.physics.step(self.overrides(params), physical, action)
        body = self.physics.model.compiled.body(self.main_body).id
        speed = (moved.xpos[body, 0] - physical.xpos[body, 0]) / self.dt
        lowest, highest = self.healthy_z_range
        healthy = (lowest <= moved.qpos[2]) & (moved.qpos[2] <= highest)
        reward = (
            self.forward_reward_weight * speed
            + self.healthy_reward * real(healthy)
            - self.ctrl_cost_weight * jnp.sum(action**2)
            - self.contact_cost_weight * jnp.sum(self._contact_forces(moved) ** 2)
        )
        return moved, reward, ~healthy & self.terminate_when_unhealthy

    def observe(self, physical: RobotState) -> Array:
        parts = [physical.qpos[2 * self.exclude_current_positions_from_observation :], physical.qvel]
        if self.include_cfrc_ext_in_observation:
            parts.append(self._contact_forces(physical)[1:].ravel())
        return jnp.concatenate(parts)

    def _contact_forces(self, physical: RobotState) -> Array:
        return jnp.clip(physical.cfrc_ext, *self.contact_force_range)
