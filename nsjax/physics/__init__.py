"""Robot back ends: `(model, parameters, state, control) -> state`. They know nothing of rewards or drift."""

import pkgutil

import jax

from nsjax.errors import check_choice
from nsjax.physics.backend import Backend, Overrides, RobotState
from nsjax.physics.masses import with_masses
from nsjax.physics.model import Model

__all__ = ["Backend", "Model", "Overrides", "RobotState", "make_backend", "with_masses"]

_BACKENDS = {"mjx": "nsjax.physics.mjx_backend:MjxBackend", "mujoco": "nsjax.physics.c_backend:CBackend"}


def make_backend(name: str, model: Model, substeps: int) -> Backend:
    """The back end `name`. "auto" is C MuJoCo on CPU and MJX on an accelerator."""
    if check_choice("backend", name, ("auto", *_BACKENDS)) == "auto":
        name = "mujoco" if jax.default_backend() == "cpu" else "mjx"
    return pkgutil.resolve_name(_BACKENDS[name])(model, substeps)
