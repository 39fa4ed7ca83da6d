"""Ant's bare physics from Gymnasium's start states: no observations, contact forces, rewards or resets."""

from importlib import resources
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from benchmarks.contenders import Work
from benchmarks.contenders.drifts import GRAVITY_SIGMA, MASS_STEP

SUBSTEPS = 5


def _ants(instances: int, steps: int) -> tuple[Any, ...]:
    """The model, the first `qpos` and `qvel`, and the controls and gravities of each step."""
    model = mujoco.MjModel.from_xml_path(str(resources.files("gymnasium") / "envs/mujoco/assets/ant.xml"))
    rng = np.random.default_rng(0)
    return (
        model,
        model.qpos0 + rng.uniform(-0.1, 0.1, (instances, model.nq)),
        rng.normal(0, 0.1, (instances, model.nv)),
        rng.uniform(-1, 1, (steps, instances, model.nu)),
        model.opt.gravity + rng.normal(0, GRAVITY_SIGMA, (steps, instances, 1)).cumsum(0) * [0, 0, 1],
    )


def batch(instances: int, steps: int, drifting: bool = True) -> Work:
    model, qpos, qvel, controls, gravities = _ants(instances, steps)
    ants = Batch(model, instances)

    def run() -> None:
        ants.qpos, ants.qvel = qpos, qvel
        for t in range(steps):
            if drifting:
                ants.expand("opt.gravity")[:] = gravities[t]
                ants.expand("body_mass")[:, 1] = model.body_mass[1] + (t + 1) * MASS_STEP
                ants.set_const()
            ants.ctrl = controls[t]
            ants.step(nstep=SUBSTEPS)

    return Work(run, instances * steps)


def plain_mjx(instances: int, steps: int) -> Work:
    """`vmap` of `mjx.step` with the XML's settings and no drift."""
    import jax
    from mujoco import mjx

    nominal, *arrays = _ants(instances, steps)
    qpos, qvel, controls, _ = map(jax.numpy.asarray, arrays)
    model = mjx.put_model(nominal)

    def one(qpos: jax.Array, qvel: jax.Array, controls: jax.Array) -> jax.Array:
        def substep(data: Any, ctrl: jax.Array) -> tuple[Any, None]:
            return mjx.step(model, data.replace(ctrl=ctrl)), None

        start = mjx.make_data(model).replace(qpos=qpos, qvel=qvel)
        return jax.lax.scan(substep, start, controls.repeat(SUBSTEPS, 0))[0].qpos

    run = jax.jit(jax.vmap(one, (0, 0, 1)))
    return Work(lambda: jax.block_until_ready(run(qpos, qvel, controls)), instances * steps)
