"""C MuJoCo's thread pool, `mujoco.batch`, in a JAX callback. It computes in float64 on the CPU."""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mujoco.batch import Batch, SimulationError

from nsjax.physics.backend import INTEGRATED, Backend, Changes, RobotState
from nsjax.physics.integration import rk4_step
from nsjax.physics.model import Model, mj
from nsjax.physics.overrides import Overrides, overridden


@dataclass(frozen=True)
class CBackend(Backend):
    name = "mujoco"

    def lacks(self) -> Iterator[str]:
        yield from self.model.state_beyond_reach()
        if self.model.compiled.na and self.needs_last_stage:
            yield "cfrc_ext for actuator dynamics under RK4"

    @property
    def needs_last_stage(self) -> bool:
        """Gymnasium reads contact forces from RK4's last stage, which `mujoco.batch` hides from sensors."""
        return self.model.uses_rk4 and "cfrc_ext" in self.reads

    def read(self, changes: Changes, state: RobotState) -> RobotState:
        return self._on_host(_Pool.read, changes, state, jnp.zeros(self.model.compiled.nu))

    def step(self, changes: Changes, state: RobotState, ctrl: Array) -> RobotState:
        return self._on_host(_Pool.step, changes, state, ctrl)

    def _on_host(self, method: Callable, changes: Changes, like: RobotState, ctrl: Array) -> RobotState:
        """Calls a method of `_Pool` once for a whole batch, however many `vmap`s make it up."""
        model, overrides = overridden(self.model, changes)
        inputs = {name: getattr(like, name) for name in INTEGRATED} | {"ctrl": ctrl}
        arguments, simulator = (overrides, inputs), (replace(self, model=model), frozenset(overrides))
        given, given_tree = jax.tree.flatten(arguments)
        wanted, wanted_tree = jax.tree.flatten(like)
        shapes, dtype = [x.shape for x in given], wanted[0].dtype
        # Floats cross as words: the callback's thread cannot see `with jax.enable_x64()`, and would round.
        as_words = [jax.ShapeDtypeStruct((*x.shape, dtype.itemsize // 4), np.uint32) for x in wanted]

        def call(*raw: Any) -> list[np.ndarray]:
            batch_shape = raw[0].shape[: -len(shapes[0]) - 1]
            count = math.prod(batch_shape)
            rows = [
                np.asarray(x).view(dtype).reshape(count, *shape) for x, shape in zip(raw, shapes, strict=True)
            ]
            pool = _pool(*simulator, count)
            with pool.lock, np.errstate(all="ignore"):
                results = jax.tree.leaves(method(pool, *jax.tree.unflatten(given_tree, rows)))
                return [
                    np.array(x, dtype, order="C").view(np.uint32).reshape(batch_shape + out.shape)
                    for x, out in zip(results, as_words, strict=True)
                ]

        raw = [x.astype(dtype)[..., None].view(jnp.uint32) for x in given]
        results = jax.pure_callback(call, as_words, *raw, vmap_method="broadcast_all")
        return jax.tree.unflatten(wanted_tree, [x.view(dtype)[..., 0] for x in results])


class _Pool:
    """Simulations that are given their whole state and model at each call, so any caller can reuse them."""

    def __init__(self, backend: CBackend, overridden: frozenset[str], size: int) -> None:
        self.backend, model = backend, backend.model
        simulated = _with_force_sensor(model) if "cfrc_ext" in backend.reads else model
        self.batch: Any = Batch(simulated.compiled, size, nthread=1 if size == 1 else 0)
        self.fields = {name: self.batch.expand(name) for name in overridden}
        carried = [name for name in INTEGRATED if name != "act" or model.compiled.na]
        outputs = {name: self.batch.bind(name) for name in (*carried, *backend.reads)}
        self.outputs = RobotState(**outputs)
        self.qacc = self.batch.bind("qacc")
        self.lock = threading.Lock()

    def read(self, overrides: Overrides, inputs: dict[str, Any]) -> RobotState:
        self._load(overrides, inputs)
        self._run(self.batch.forward)
        forces = self.outputs.cfrc_ext
        return self.outputs if forces is None else self.outputs._replace(cfrc_ext=np.zeros_like(forces))

    def step(self, overrides: Overrides, inputs: dict[str, Any]) -> RobotState:
        batch, backend = self.batch, self.backend
        self._load(overrides, inputs)
        if substeps_in_c := backend.substeps - backend.needs_last_stage:
            self._run(batch.step, nstep=substeps_in_c)
        if backend.needs_last_stage:
            start = batch.qpos.copy(), batch.qvel.copy()
            batch.qpos, batch.qvel, _ = rk4_step(backend.model, self._evaluate, *start, None, np, _fori_loop)
            batch.qacc_warmstart = self.qacc

        # MuJoCo answers an unstable simulation with a warning and a reset.
        batch.qvel[self.failed | batch.warning[..., 1].any(1)] = np.nan
        return self.outputs

    def _load(self, overrides: Overrides, inputs: dict[str, Any]) -> None:
        self.failed = np.zeros(self.batch.nsim, bool)
        self.batch.warning[:] = 0
        for name, value in overrides.items():
            self.fields[name][:] = value
        for name, value in inputs.items():
            if value is not None:
                self.batch.bind(name)[:] = value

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


def _with_force_sensor(model: Model) -> Model:
    """MuJoCo computes `cfrc_ext` only if a sensor needs it, as one of a body's acceleration does."""
    spec = model.spec.copy()
    spec.option.disableflags &= ~int(mj.mjtDisableBit.mjDSBL_SENSOR)
    spec.add_sensor(type=mj.mjtSensor.mjSENS_FRAMELINACC, objtype=mj.mjtObj.mjOBJ_BODY, objname="world")
    return Model.of(spec)


def _fori_loop(lower: int, upper: int, body: Callable, carry: Any) -> Any:
    return functools.reduce(lambda carry, index: body(index, carry), range(lower, upper), carry)
