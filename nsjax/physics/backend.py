"""The protocol that a robot back end implements."""

import abc
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from jax import Array

from nsjax.physics.model import Model

Overrides = dict[str, Array]
"""Whole `MjModel` fields by name, such as "opt.gravity". For masses, use `with_masses`."""


class RobotState(NamedTuple):
    """The fields of `MjData` that a step carries.

    As in Gymnasium, `xpos` and `cfrc_ext` are those of the last dynamics evaluation, just behind `qpos`.
    """

    qpos: Array
    qvel: Array
    qacc_warmstart: Array
    xpos: Array
    cfrc_ext: Array


@dataclass(frozen=True)
class Backend(abc.ABC):
    """Steps one instance. `vmap` gives each back end's own way of stepping many."""

    model: Model
    substeps: int
    name: ClassVar[str]

    @abc.abstractmethod
    def body_positions(self, qpos: Array) -> Array:
        """`xpos` at `qpos`."""

    @abc.abstractmethod
    def step(self, overrides: Overrides, state: RobotState, ctrl: Array) -> RobotState:
        """The state after `substeps`. If the simulation was unstable, `qvel` is not finite."""
