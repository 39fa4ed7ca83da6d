"""What robots share: a back end, parameters, and the frame of a task."""

import abc
import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from nsjax.domains import NON_NEGATIVE, Bound, ListOf, count
from nsjax.envs.dynamics import Dynamics, Fixed, Parameter, Params, as_arrays
from nsjax.envs.robots.knobs import Knob, knobs
from nsjax.errors import check_choice
from nsjax.numerics import real
from nsjax.physics import READINGS, Backend, Changes, Model, RobotState, make_backend
from nsjax.physics.model import mj
from nsjax.random import Rng
from nsjax.settings import Number, flag, setting, size
from nsjax.spaces import Box

Outcome = tuple[ArrayLike, ArrayLike]


def model_file(default: str) -> Any:
    """The field `xml_file`, with a default."""
    return eqx.field(static=True, default=default)


def interval(low: float, high: float) -> Any:
    """A field that holds `(low, high)`. Its name ends in "_range"."""
    return setting(ListOf(Bound(), 2), default=(low, high))


class Robot(Dynamics):
    """A task on an MJCF model. Subclass it and give `outcome`; the rest has defaults.

    With `scale_inertia`, a body's rotational inertia follows its mass.
    """

    xml_file: str | Path = eqx.field(static=True)
    frame_skip: int = size(5)
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.01)
    backend: str = eqx.field(static=True, default="auto", kw_only=True)
    scale_inertia: bool = flag(False)
    physics: Backend = eqx.field(static=True, init=False)
    action_space: Box = eqx.field(static=True, init=False)
    named: frozenset[str] = eqx.field(static=True, init=False)

    deterministic = True
    costly_reset = True
    max_episode_steps = 1000
    normal_start_velocities: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ()
    """The fields of `RobotState` that the task needs, beyond positions and velocities."""
    listed: ClassVar[tuple[str, ...]] = ("gravity",)
    """The parameters that are in the table even when nobody names them, where the model has them."""
    aliases: ClassVar[dict[str, str]] = {}
    """NS-Gym's names, where they are not those of the general scheme."""

    def __post_init__(self) -> None:
        reads = tuple(check_choice("field in reads", name, READINGS) for name in self.reads)
        model, substeps = Model.load(self.xml_file), count("frame_skip", self.frame_skip)
        if not (model.compiled.nv and model.compiled.nu):
            raise ValueError(f"{self.xml_file} needs a joint and an actuator to be an environment")
        self.physics, self.named = make_backend(self.backend, model, substeps, reads), frozenset()
        # An actuator with no range takes any value, and is sampled between -1 and 1.
        ranges = model.compiled.actuator_ctrlrange
        low, high = np.where(np.ptp(ranges, axis=1) > 0, ranges.T, [[-1], [1]]).tolist()
        self.action_space = Box(tuple(low), tuple(high))

    def __check_init__(self) -> None:
        # A task that asks for a body or a field that it lacks fails here, not at its first step.
        def trial(state: RobotState) -> Any:
            params, action = as_arrays(self.parse({})), jnp.zeros(self.action_space.shape)
            return self.observe(state), self.outcome(params, state, action, state)

        jax.eval_shape(trial, self._blank())

    @abc.abstractmethod
    def outcome(self, params: Params, before: RobotState, action: Array, after: RobotState) -> Outcome:
        """The reward for a step, and whether it ends the episode."""

    def start(self, rng: Rng) -> tuple[Array, Array]:
        """The first `qpos` and `qvel`."""
        qpos = real(self.model.qpos0) + self.reset_noise_scale * self.noise(rng.child("qpos"), self.model.nq)
        rng, count = rng.child("qvel"), self.model.nv
        qvel = rng.normal((count,)) if self.normal_start_velocities else self.noise(rng, count)
        return qpos, self.reset_noise_scale * qvel

    def observe(self, physical: RobotState) -> Array:
        return jnp.concatenate([physical.qpos, physical.qvel])

    def reset(self, params: Params, rng: Rng) -> RobotState:
        return self.place(*self.start(rng), params)

    def step(
        self, params: Params, physical: RobotState, action: Array, rng: Rng
    ) -> tuple[RobotState, ArrayLike, ArrayLike]:
        moved = self.physics.step(self._changes(params), physical, action)
        # MuJoCo's own test of an unstable simulation.
        moved = moved._replace(qvel=jnp.where(abs(moved.qvel) < mj.mjMAXVAL, moved.qvel, jnp.nan))
        return moved, *self.priced(params).outcome(as_arrays(params), physical, action, moved)

    def place(self, qpos: ArrayLike, qvel: ArrayLike, params: Params | None = None) -> RobotState:
        """The physical state of a robot that has just been put at `qpos`."""
        blank, given = self._blank(), {"qpos": real(qpos), "qvel": real(qvel)}
        for name, value in given.items():
            if value.shape != (wanted := getattr(blank, name).shape):
                raise ValueError(f"{name} must have shape {wanted}; got {value.shape}")
        state = jax.tree.map(jnp.zeros_like, blank)._replace(**given)
        return self.physics.read(self._changes(params or {}), state) if self.reads else state

    @property
    def model(self) -> Any:
        """The `MjModel`, with every parameter at its default."""
        return self.physics.model.compiled

    @property
    def dt(self) -> float:
        return self.frame_skip * self.model.opt.timestep

    def body(self, name: str | int) -> int:
        """A body's row in `xpos` and the like."""
        names = [self.physics.model.name("body", body) for body in range(self.model.nbody)]
        return int(name) if name in range(len(names)) else names.index(check_choice("body", str(name), names))

    def masses(self, params: Params) -> Array:
        """Of every body, under `params`."""
        changed = self._changes(params).get("body_mass", {})
        return real([changed.get((body,), mass) for body, mass in enumerate(self.model.body_mass)])

    @staticmethod
    def noise(rng: Rng, count: int) -> Array:
        """Uniform between -1 and 1."""
        return 2 * rng.uniform((count,)) - 1

    @property
    def observation_space(self) -> Box:
        return Box.symmetric(*[math.inf] * jax.eval_shape(self.observe, self._blank()).size)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        offered, taken = self.offered, {self.aliases.get(name, name) for name in self.named}
        listed = [
            x for x in self.listed if x in offered and (x in self.named or self.aliases.get(x) not in taken)
        ]
        return tuple(offered[name].row for name in [*listed, *sorted(self.named - {*listed})])

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        """The settings whose names end in "_weight" or "_reward"."""
        return tuple(
            Parameter(field.name, getattr(self, field.name), domain, "as the option of that name")
            for field in dataclasses.fields(self)
            if field.name.endswith(("_weight", "_reward")) and (domain := field.metadata.get("domain"))
        )

    def priced(self, params: Params) -> Self:
        """The task with those settings as `params` has them."""
        return self.variant(**self.reward_values(params))

    @property
    def offered(self) -> dict[str, Knob]:
        """Every parameter that can be named, in the table or not."""
        found = knobs(self.physics.model, self.scale_inertia)
        return found | {
            alias: found[name]._replace(row=dataclasses.replace(found[name].row, name=alias))
            for alias, name in self.aliases.items()
            if name in found and alias not in found
        }

    def offering(self, names: Collection[str]) -> Self:
        names = set(names) - self.reward_values({}).keys()
        for name in names:
            self._knob(name)
            if self.aliases.get(name) in names:
                raise ValueError(f"{name} and {self.aliases[name]} are one parameter; name it once")
        return self.variant(named=frozenset(names))

    def parse(self, given: Mapping[str, Any]) -> Params:
        """What nobody named is `Fixed`, so that the physics can fold it away."""
        varying = {*self.named, *given}
        fixed: dict[str, Any] = {x.name: Fixed(x.default) for x in self.parameters if x.name not in varying}
        return super().parse(given) | fixed

    def requirements(self) -> Iterator[tuple[Any, str]]:
        for field in dataclasses.fields(self):
            if field.name.endswith("_range") and field.metadata.get("domain") == ListOf(Bound(), 2):
                low, high = getattr(self, field.name)
                yield low <= high, f"{field.name} must be (low, high); got ({low}, {high})"

    def _knob(self, name: str) -> Knob:
        offered = self.offered
        return offered[
            check_choice(f"{type(self).__name__} parameter", name, [*offered, *self.reward_values({})])
        ]

    def _changes(self, params: Params) -> Changes:
        changes: Changes = {}
        rewards = self.reward_values({})
        for name, value in params.items():
            if name in rewards:
                continue
            row, entries = self._knob(name)
            if not (isinstance(value, Fixed) and value == row.default):
                for field, index, ratio in entries:
                    changes.setdefault(field, {})[index] = real(value) * float(ratio)
        return changes

    def _blank(self) -> RobotState:
        data = mj.MjData(self.model)
        names = ("qpos", "qvel", "qacc_warmstart", *["act"] * bool(self.model.na), *self.reads)
        shapes: dict[str, Any] = {name: jax.eval_shape(real, getattr(data, name)) for name in names}
        return RobotState(**shapes)
