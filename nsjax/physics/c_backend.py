"""C MuJoCo's thread pool, `mujoco.batch`, in a JAX callback. It computes in float64 on the CPU."""

import functools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mujoco.batch import Batch, SimulationError

from nsjax.physics.backend import Backend, Overrides, RobotState
from nsjax.physics.model import Model, mj
from nsjax.physics.runge_kutta import rk4_step

_INPUTS = ("qpos", "qvel", "qacc_warmstart")


@dataclass(frozen=True)
class CBackend(Backend):
    name = "mujoco"

    def body_positions(self, qpos: Array) -> Array:
        like = jax.ShapeDtypeStruct((self.model.compiled.nbody, 3), qpos.dtype)
        return self._on_host(_Pool.body_positions, like, qpos)

    def step(self, overrides: Overrides, state: RobotState, ctrl: Array) -> RobotState:
        inputs = {name: getattr(state, name) for name in _INPUTS} | {"ctrl": ctrl}
        return self._on_host(_Pool.step, state, overrides, inputs)

    def _on_host(self, method: Callable, like: Any, *arguments: Any) -> Any:
        """Calls a method of `_Pool` once for a whole batch, however many `vmap`s make it up."""
        given, given_tree = jax.tree.flatten(arguments)
        wanted, wanted_tree = jax.tree.flatten(like)
        shapes, dtype = [x.shape for x in given], wanted[0].dtype
        # Floats cross as bytes: the callback's thread cannot see `with jax.enable_x64()`, and would round.
        as_bytes = [jax.ShapeDtypeStruct((*x.shape, dtype.itemsize), np.uint8) for x in wanted]

        def call(*raw: Any) -> list[np.ndarray]:
            batch_shape = raw[0].shape[: -len(shapes[0]) - 1]
            rows = [
                np.asarray(x).view(dtype).reshape(-1, *shape) for x, shape in zip(raw, shapes, strict=True)
            ]
            pool = _pool(self, math.prod(batch_shape))
            with pool.lock, np.errstate(all="ignore"):
                results = jax.tree.leaves(method(pool, *jax.tree.unflatten(given_tree, rows)))
                return [
                    np.array(x, dtype, order="C").view(np.uint8).reshape(batch_shape + out.shape)
                    for x, out in zip(results, as_bytes, strict=True)
                ]

        raw = [jax.lax.bitcast_convert_type(x.astype(dtype), jnp.uint8) for x in given]
        results = jax.pure_callback(call, as_bytes, *raw, vmap_method="broadcast_all")
        return jax.tree.unflatten(wanted_tree, [jax.lax.bitcast_convert_type(x, dtype) for x in results])


class _Pool:
    """Simulations that are given their whole state and model at each call, so any caller can reuse them."""

    def __init__(self, backend: CBackend, size: int) -> None:
        self.model, self.substeps = backend.model, backend.substeps
        self.batch: Any = Batch(_with_force_sensor(self.model), size, nthread=1 if size == 1 else 0)
        self.outputs = RobotState(*map(self.batch.bind, RobotState._fields))
        self.qacc = self.batch.bind("qacc")
        self.lock = threading.Lock()

    def body_positions(self, qpos: np.ndarray) -> Any:
        self.batch.qpos = qpos
        self.batch.forward(stage=mj.mjtStage.mjSTAGE_POS)
        return self.outputs.xpos

    def step(self, overrides: Overrides, inputs: dict[str, np.ndarray]) -> RobotState:
        batch = self.batch
        self.failed = np.zeros(batch.nsim, bool)
        batch.warning[:] = 0
        for name, value in overrides.items():
            batch.expand(name)[:] = value
        for name, value in inputs.items():
            batch.bind(name)[:] = value

        # Gymnasium reads contact forces from RK4's last stage, which `mujoco.batch` never shows to sensors.
        substeps_in_c = self.substeps - self.model.uses_rk4
        if substeps_in_c:
            self._run(batch.step, nstep=substeps_in_c)
        if self.model.uses_rk4:
            start = batch.qpos.copy(), batch.qvel.copy()
            batch.qpos, batch.qvel, _ = rk4_step(self.model, self._evaluate, *start, None, _fori_loop)
            batch.qacc_warmstart = self.qacc

        # MuJoCo answers an unstable simulation with a warning and a reset.
        exploded = ~(np.abs(batch.qvel) < mj.mjMAXVAL).all(1)
        batch.qvel[self.failed | exploded | batch.warning[..., 1].any(1)] = np.nan
        return self.outputs

    def _evaluate(self, qpos: np.ndarray, qvel: np.ndarray, _: None) -> tuple[np.ndarray, None]:
        self.batch.qpos, self.batch.qvel = qpos, qvel
        self._run(self.batch.forward)
        return self.qacc.copy(), None

    def _run(self, call: Callable, **options: Any) -> None:
        try:
            call(**options)
        except SimulationError as error:
            self.failed[error.ids] = True


_pool = functools.lru_cache(maxsize=8)(_Pool)


def _with_force_sensor(model: Model) -> Any:
    """MuJoCo computes `cfrc_ext` only if a sensor needs it."""
    spec = model.spec.copy()
    site = spec.worldbody.first_body().add_site(name="nsjax force probe")
    spec.add_sensor(type=mj.mjtSensor.mjSENS_FORCE, objtype=mj.mjtObj.mjOBJ_SITE, objname=site.name)
    return spec.compile()


def _fori_loop(lower: int, upper: int, body: Callable, carry: Any) -> Any:
    return functools.reduce(lambda carry, index: body(index, carry), range(lower, upper), carry)
