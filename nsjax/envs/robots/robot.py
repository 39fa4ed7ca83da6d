"""What robots share: a back end, and the way from named parameters to fields of the model."""

from pathlib import Path
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nsjax.domains import FINITE, NON_NEGATIVE, Real, count
from nsjax.envs.dynamics import Dynamics, Parameter, Params
from nsjax.numerics import real
from nsjax.physics import Backend, Model, Overrides, RobotState, make_backend, with_masses
from nsjax.settings import flag, size
from nsjax.spaces import Box

MASS = Real(1e-6, strict=True)


class Robot(Dynamics):
    """A task on an MJCF model. With `scale_inertia`, a body's rotational inertia follows its mass."""

    xml_file: str | Path = eqx.field(static=True)
    frame_skip: int = size(5)
    backend: str = eqx.field(static=True, default="auto")
    scale_inertia: bool = flag(False)
    physics: Backend = eqx.field(static=True, init=False)

    deterministic = True
    bodies: ClassVar[tuple[str, ...]]
    """The bodies whose mass is a parameter, where the model has them."""

    def __post_init__(self) -> None:
        self.physics = make_backend(
            self.backend, Model.load(self.xml_file), count("frame_skip", self.frame_skip)
        )

    @property
    def dt(self) -> float:
        return self.frame_skip * self.physics.model.compiled.opt.timestep

    @property
    def action_space(self) -> Box:
        low, high = self.physics.model.compiled.actuator_ctrlrange.T.tolist()
        return Box(tuple(low), tuple(high))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        nominal = self.physics.model.compiled
        table = [Parameter("gravity", nominal.opt.gravity[2], FINITE, "vertical acceleration, m/s²")]
        for name, body in self._masses().items():
            table.append(Parameter(f"{name}_mass", nominal.body_mass[body], MASS, f"mass of the {name}, kg"))
        if (floor := self._floor()) is not None:
            friction = nominal.geom_friction[floor, 0]
            table.append(Parameter("floor_friction", friction, NON_NEGATIVE, "sliding friction of the floor"))
        return tuple(table)

    def place(self, qpos: Array, qvel: Array) -> RobotState:
        """The physical state of a robot that has just been put at `qpos`."""
        qpos, qvel = real(qpos), real(qvel)
        xpos = self.physics.body_positions(qpos)
        return RobotState(qpos, qvel, jnp.zeros_like(qvel), xpos, jnp.zeros((len(xpos), 6), qpos.dtype))

    def overrides(self, params: Params) -> Overrides:
        nominal = self.physics.model.compiled
        masses = {body: params[f"{name}_mass"] for name, body in self._masses().items()}
        fields = with_masses(self.physics.model, masses, self.scale_inertia)
        fields["opt.gravity"] = real(nominal.opt.gravity).at[2].set(params["gravity"])
        if (floor := self._floor()) is not None:
            # A contact takes the larger friction of its two geoms, so the floor's alone could not lower it.
            friction = real(nominal.geom_friction)
            fields["geom_friction"] = friction.at[:, 0].multiply(
                params["floor_friction"] / friction[floor, 0]
            )
        return fields

    def _masses(self) -> dict[str, int]:
        found = {name: self.physics.model.find("body", name) for name in self.bodies}
        return {name: body for name, body in found.items() if body is not None}

    def _floor(self) -> int | None:
        """The floor, if scaling every geom's friction scales that of its contacts and of no others."""
        model = self.physics.model
        floor = model.find("geom", "floor")
        usable = (
            floor is not None and model.only_touches(floor) and model.compiled.geom_friction[floor, 0] > 0
        )
        return floor if usable else None
