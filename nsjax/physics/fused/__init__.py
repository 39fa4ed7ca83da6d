"""MuJoCo's step, specialised to one model: traced over scalars, with all that does not drift folded away.

The modules follow the pipeline of MuJoCo's computation chapter, and `step` is the place to start.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from jax import Array

from nsjax import lanes
from nsjax.physics.backend import Backend, Changes, RobotState
from nsjax.physics.fused import step, support


@dataclass(frozen=True)
class FusedBackend(Backend):
    name = "fused"
    native: ClassVar[bool] = True

    def lacks(self) -> Iterator[str]:
        return support.missing_features(self.model)

    def read(self, changes: Changes, state: RobotState) -> RobotState:
        readings = lanes.run(step.read, self, changes, state.qpos, state.qvel, native=self.native)
        return state._replace(**readings)

    def step(self, changes: Changes, state: RobotState, ctrl: Array) -> RobotState:
        integrated = state.qpos, state.qvel, state.qacc_warmstart
        return lanes.run(step.advance, self, changes, *integrated, ctrl, native=self.native)


@dataclass(frozen=True)
class FusedJaxBackend(FusedBackend):
    """The same program as JAX operations, even where it could be machine code."""

    name = "fused-jax"
    native = False
