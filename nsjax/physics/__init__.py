"""Robot back ends: `(model, parameters, state, control) -> state`. They know nothing of rewards or drift."""

import pkgutil

from nsjax.errors import check_choice
from nsjax.numerics import default_device
from nsjax.physics.backend import READINGS, Backend, Changes, RobotState
from nsjax.physics.model import Model

__all__ = ["READINGS", "Backend", "Changes", "Model", "RobotState", "make_backend"]

_BACKENDS = {
    "fused": "nsjax.physics.fused:FusedBackend",
    "fused-jax": "nsjax.physics.fused:FusedJaxBackend",
    "mjx": "nsjax.physics.mjx_backend:MjxBackend",
    "mujoco": "nsjax.physics.c_backend:CBackend",
}


def make_backend(name: str, model: Model, substeps: int, reads: tuple[str, ...]) -> Backend:
    """The back end `name`. "auto" is the fastest on the default device that has all the model's physics."""
    automatic = check_choice("backend", name, ("auto", *_BACKENDS)) == "auto"
    refusals = []
    fastest_first = ("fused" if default_device().platform == "cpu" else "mjx", "mujoco")
    for candidate in fastest_first if automatic else (name,):
        backend: Backend = pkgutil.resolve_name(_BACKENDS[candidate])(model, substeps, reads)
        if missing := dict.fromkeys(backend.lacks()):
            refusals.append(f"backend {candidate!r} lacks {', '.join(missing)}")
        elif not (automatic and backend.approximates()):
            return backend
    advice = "" if automatic else ". backend='auto' looks for one that can"
    raise ValueError(f"This model cannot be simulated: {'; '.join(refusals)}{advice}")
