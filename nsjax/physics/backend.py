"""The protocol that a robot back end implements."""

import abc
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from jax import Array

from nsjax.physics.model import Model

Changes = dict[str, dict[tuple[int, ...], Any]]
"""New values for entries of the model: `{"body_mass": {(1,): 2.5}}`.

The fields are `MjModel`'s, and `geom_friction_scale`, a factor on the sliding friction of a geom's contacts.
"""


class RobotState(NamedTuple):
    """The fields of `MjData` that a step carries. `act` is `None` unless actuators have a state.

    The fields after it are `READINGS`, and `None` unless the task reads them. As in Gymnasium, they are
    those of the last dynamics evaluation, just behind `qpos`.
    """

    qpos: Array
    qvel: Array
    qacc_warmstart: Array
    act: Any = None
    xpos: Any = None
    xmat: Any = None
    xipos: Any = None
    site_xpos: Any = None
    subtree_com: Any = None
    cinert: Any = None
    cvel: Any = None
    qfrc_actuator: Any = None
    qfrc_constraint: Any = None
    cfrc_ext: Any = None


INTEGRATED, READINGS = RobotState._fields[:4], RobotState._fields[4:]


@dataclass(frozen=True)
class Backend(abc.ABC):
    """Steps one instance. `vmap` gives each back end's own way of stepping many."""

    model: Model
    substeps: int
    reads: tuple[str, ...]
    name: ClassVar[str]

    @abc.abstractmethod
    def lacks(self) -> Iterator[str]:
        """The model's features that this back end cannot simulate."""

    def approximates(self) -> bool:
        """Whether its results for the model are measurably not C MuJoCo's."""
        return False

    @abc.abstractmethod
    def read(self, changes: Changes, state: RobotState) -> RobotState:
        """`state` with its readings, as after `mj_forward` with no control. That leaves `cfrc_ext` zero."""

    @abc.abstractmethod
    def step(self, changes: Changes, state: RobotState, ctrl: Array) -> RobotState:
        """The state after `substeps`."""
