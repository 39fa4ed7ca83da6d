"""MJX, with its stages called one by one so that they can be corrected without patching the library."""

import contextlib
import copy
import functools
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import sequential_vmap

from nsjax.numerics import default_device, real, real_dtype, varying_like
from nsjax.physics import newton
from nsjax.physics.backend import INTEGRATED, Backend, Changes, RobotState
from nsjax.physics.integration import rk4_step
from nsjax.physics.mjx_contacts import correct_contacts
from nsjax.physics.model import Model, mj
from nsjax.physics.overrides import overridden
from nsjax.physics.pairs import touching_types

# MJX prints a complaint on import when Warp, which nsjax does not use, is missing.
with contextlib.redirect_stdout(io.StringIO()):
    import mujoco.mjx

mjx: Any = mujoco.mjx


@dataclass(frozen=True)
class MjxBackend(Backend):
    name = "mjx"

    def lacks(self) -> Iterator[str]:
        yield from self.model.state_beyond_reach()
        if self.model.compiled.na and self.model.uses_rk4:
            yield "actuator dynamics under RK4"
        if self.model.compiled.opt.noslip_iterations:
            yield "the no-slip solver"
        try:
            _load(self.model, real_dtype())
        except NotImplementedError as error:
            yield f"a feature ({error})"

    def approximates(self) -> bool:
        """MJX finds contacts of cylinders and ellipsoids, but for those with planes, by gradient descent."""
        types = touching_types(self.model)
        return any("plane" not in pair and {"cylinder", "ellipsoid"} & {*pair} for pair in types)

    def read(self, changes: Changes, state: RobotState) -> RobotState:
        model, data = self._start(changes, state)
        with jax.default_matmul_precision("highest"):
            # Tracing the constraints takes seconds, so they are left out unless they are read.
            whole = "qfrc_constraint" in self.reads
            data = _forward(self.model, model, data) if whole else _smooth(model, data)
        return self._finish(data, state)

    def step(self, changes: Changes, state: RobotState, ctrl: Array) -> RobotState:
        return _step(self, changes, state, ctrl)

    def _step_one(self, changes: Changes, state: RobotState, ctrl: Array) -> RobotState:
        model, data = self._start(changes, state)

        def forward(data: Any) -> Any:
            # A loop's carry must keep its types. In 64-bit mode, MJX widens the integers of tendons.
            new = jax.tree.map(lambda x, old: x.astype(old.dtype), _forward(self.model, model, data), data)
            return varying_like(new, state)

        def evaluate(qpos: Array, qvel: Array, data: Any) -> tuple[Array, Any]:
            data = forward(data.replace(qpos=qpos, qvel=qvel))
            # The last stage's answer is the nearest guess. It changes the solver's work, not its result.
            return data.qacc, data.replace(qacc_warmstart=data.qacc)

        def substep(_: Array, data: Any) -> Any:
            if not self.model.uses_rk4:
                euler = model.opt.integrator == mjx.IntegratorType.EULER
                return (mjx.euler if euler else mjx.implicit)(model, forward(data))
            qpos, qvel, data = rk4_step(
                self.model, evaluate, data.qpos, data.qvel, data, jnp, jax.lax.fori_loop
            )
            return data.replace(qpos=qpos, qvel=qvel)

        data = jax.lax.fori_loop(0, self.substeps, substep, varying_like(data.replace(ctrl=ctrl), state))
        return self._finish(mjx.rne_postconstraint(model, data) if "cfrc_ext" in self.reads else data, state)

    def _start(self, changes: Changes, state: RobotState) -> tuple[Any, Any]:
        simulated, overrides = overridden(self.model, changes)
        model, data = _load(simulated, state.qpos.dtype)
        carried = {name: value for name in INTEGRATED if (value := getattr(state, name)) is not None}
        return model.tree_replace(overrides), data.replace(**carried)

    def _finish(self, data: Any, like: RobotState) -> RobotState:
        fields = vars(data) | vars(data._impl)
        kept = {name: value for name, value in like._asdict().items() if value is not None}
        return RobotState(**{name: fields[name].reshape(value.shape) for name, value in kept.items()})


@functools.partial(jax.jit, static_argnums=0)
def _step(backend: MjxBackend, *arguments: Any) -> RobotState:
    # A batch solves until its slowest member has converged, and on a CPU a large one outgrows the cache.
    one_at_a_time = default_device().platform == "cpu"
    with jax.default_matmul_precision("highest"):
        return (sequential_vmap(backend._step_one) if one_at_a_time else backend._step_one)(*arguments)


@functools.lru_cache(maxsize=8)
def _load(model: Model, dtype: np.dtype) -> tuple[Any, Any]:
    """MJX's model and blank data, as constants."""
    compiled = copy.copy(model.compiled)
    if compiled.opt.solver == mj.mjtSolver.mjSOL_PGS:
        # MJX has no PGS. Newton's method solves the same problem.
        compiled.opt.solver = mj.mjtSolver.mjSOL_NEWTON
    with jax.ensure_compile_time_eval():
        loaded = mjx.put_model(compiled, impl="jax")
        if dtype == np.float32:
            # float32 cannot reach the usual 1e-8, so the solver would run on without improving.
            limits = {"opt.tolerance": real(max(model.compiled.opt.tolerance, 1e-6))}
            loaded = loaded.tree_replace(limits | {"opt.ls_iterations": min(loaded.opt.ls_iterations, 10)})
        return loaded, mjx.make_data(compiled, impl="jax")


def _smooth(model: Any, data: Any) -> Any:
    for stage in (
        mjx.kinematics,
        mjx.com_pos,
        mjx.tendon,
        mjx.transmission,
        mjx.fwd_velocity,
        mjx.fwd_actuation,
    ):
        data = stage(model, data)
    return data


def _forward(source: Model, model: Any, data: Any) -> Any:
    """`mjx.forward` without cameras, lights and sensors, and with C MuJoCo's contacts."""
    data = _smooth(model, data)
    for stage in (
        *(mjx.crb, mjx.tendon_armature, mjx.factor_m, mjx.fwd_acceleration),
        *(mjx.collision, functools.partial(correct_contacts, source), mjx.make_constraint),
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
        mjx.full_m(model, data),
        data.qfrc_smooth,
        rows.efc_J,
        rows.efc_D,
        rows.efc_aref,
        model.dof_invweight0,
        data.qacc_warmstart,
    )
    return data.tree_replace({"qacc": qacc, "qfrc_constraint": force @ rows.efc_J, "_impl.efc_force": force})
