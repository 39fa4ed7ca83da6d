"""MJX, with its stages called one by one so that they can be corrected without patching the library."""

import contextlib
import functools
import io
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import sequential_vmap

from nsjax.numerics import real, real_dtype
from nsjax.physics import newton
from nsjax.physics.backend import Backend, Overrides, RobotState
from nsjax.physics.model import Model, mj
from nsjax.physics.runge_kutta import rk4_step

# MJX prints a complaint on import when Warp, which nsjax does not use, is missing.
with contextlib.redirect_stdout(io.StringIO()):
    import mujoco.mjx

mjx: Any = mujoco.mjx


@dataclass(frozen=True)
class MjxBackend(Backend):
    name = "mjx"

    def __post_init__(self) -> None:
        try:
            _load(self.model, real_dtype())
        except NotImplementedError as error:
            raise ValueError(f"MJX cannot run this model ({error}); use backend='mujoco'") from error

    def body_positions(self, qpos: Array) -> Array:
        model, data = _load(self.model, qpos.dtype)
        with jax.default_matmul_precision("highest"):
            return mjx.kinematics(model, data.replace(qpos=qpos)).xpos

    def step(self, overrides: Overrides, state: RobotState, ctrl: Array) -> RobotState:
        return _step(self, overrides, state, ctrl)

    def _step_one(self, overrides: Overrides, state: RobotState, ctrl: Array) -> RobotState:
        model, data = _load(self.model, state.qpos.dtype)
        model = model.tree_replace(overrides)

        def evaluate(qpos: Array, qvel: Array, data: Any) -> tuple[Array, Any]:
            data = _forward(model, data.replace(qpos=qpos, qvel=qvel))
            # The last stage's answer is the nearest guess. It changes the solver's work, not its result.
            return data.qacc, data.replace(qacc_warmstart=data.qacc)

        def substep(_: Array, data: Any) -> Any:
            if not self.model.uses_rk4:
                euler = model.opt.integrator == mjx.IntegratorType.EULER
                return (mjx.euler if euler else mjx.implicit)(model, _forward(model, data))
            qpos, qvel, data = rk4_step(self.model, evaluate, data.qpos, data.qvel, data, jax.lax.fori_loop)
            return data.replace(qpos=qpos, qvel=qvel)

        data = data.replace(qpos=state.qpos, qvel=state.qvel, qacc_warmstart=state.qacc_warmstart, ctrl=ctrl)
        data = mjx.rne_postconstraint(model, jax.lax.fori_loop(0, self.substeps, substep, data))
        qvel = jnp.where(abs(data.qvel) < mj.mjMAXVAL, data.qvel, jnp.nan)
        return RobotState(data.qpos, qvel, data.qacc_warmstart, data.xpos, data._impl.cfrc_ext)


@functools.partial(jax.jit, static_argnums=0)
def _step(backend: MjxBackend, *arguments: Any) -> RobotState:
    # A batch solves until its slowest member has converged, and on a CPU a large one outgrows the cache.
    one_at_a_time = jax.default_backend() == "cpu"
    with jax.default_matmul_precision("highest"):
        return (sequential_vmap(backend._step_one) if one_at_a_time else backend._step_one)(*arguments)


@functools.lru_cache(maxsize=8)
def _load(model: Model, dtype: np.dtype) -> tuple[Any, Any]:
    """MJX's model and blank data, as constants."""
    with jax.ensure_compile_time_eval():
        loaded = mjx.put_model(model.compiled, impl="jax")
        if dtype == np.float32:
            # float32 cannot reach the usual 1e-8, so the solver would run on without improving.
            limits = {"opt.tolerance": real(max(model.compiled.opt.tolerance, 1e-6))}
            loaded = loaded.tree_replace(limits | {"opt.ls_iterations": min(loaded.opt.ls_iterations, 10)})
        return loaded, mjx.make_data(model.compiled, impl="jax")


def _forward(model: Any, data: Any) -> Any:
    """`mjx.forward` without cameras, lights and sensors, and with C MuJoCo's contacts."""
    for stage in (
        *(mjx.kinematics, mjx.com_pos, mjx.tendon, mjx.crb, mjx.tendon_armature, mjx.factor_m),
        *(mjx.collision, _correct_contacts, mjx.make_constraint, mjx.transmission),
        *(mjx.fwd_velocity, mjx.fwd_actuation, mjx.fwd_acceleration),
    ):
        data = stage(model, data)
    return _solve(model, data)


def _solve(model: Any, data: Any) -> Any:
    rows = data._impl
    if not rows.nefc:
        return data.replace(qacc=data.qacc_smooth)
    if rows.ne or rows.nf or model.opt.cone != mjx.ConeType.PYRAMIDAL:
        return mjx.solve(model, data)
    qacc, force = newton.solve(
        mjx.full_m(model, data), data.qfrc_smooth, rows.efc_J, rows.efc_D, rows.efc_aref, data.qacc_warmstart
    )
    return data.tree_replace({"qacc": qacc, "qfrc_constraint": force @ rows.efc_J, "_impl.efc_force": force})


def _correct_contacts(model: Any, data: Any) -> Any:
    """On a plane, C MuJoCo's friction pyramid follows the capsule. MJX's stops within 30° of upright."""
    contact = data._impl.contact
    first, second = jnp.asarray(model.geom_type)[contact.geom.T]
    normal, axis = contact.frame[:, 0], data.geom_xmat[contact.geom[:, 1], :, 2]
    along = axis - normal * (normal * axis).sum(1, keepdims=True)
    length = jnp.linalg.norm(along, axis=1, keepdims=True)
    leans = length[:, 0] > jnp.finfo(length.dtype).eps
    applies = (first == int(mjx.GeomType.PLANE)) & (second == int(mjx.GeomType.CAPSULE)) & leans
    along = along / jnp.where(leans[:, None], length, 1)
    frame = jnp.stack([normal, along, jnp.cross(normal, along)], 1)
    contact = contact.replace(
        frame=jnp.where(applies[:, None, None], frame, contact.frame),
        friction=jnp.maximum(contact.friction, mj.mjMINMU),
    )
    return data.tree_replace({"_impl.contact": contact})
