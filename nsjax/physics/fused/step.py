"""The two programs that are traced: `mj_step` several times over, and `mj_forward` for a new episode."""

from typing import Any

import numpy as np

from nsjax import lanes
from nsjax.lanes import Vector
from nsjax.physics.backend import Backend, Changes, RobotState
from nsjax.physics.fused.forward import Evaluation, forward
from nsjax.physics.fused.inertia import inverse_weights
from nsjax.physics.fused.linear import Factor
from nsjax.physics.fused.mechanism import Mechanism
from nsjax.physics.fused.readings import Readings
from nsjax.physics.integration import displace, rk4_step


def advance(
    backend: Backend, changes: Changes, qpos: Vector, qvel: Vector, warmstart: Vector, ctrl: Vector
) -> RobotState:
    model, mechanism = backend.model, Mechanism(backend.model, changes)
    weights, dt = inverse_weights(mechanism), model.compiled.opt.timestep
    # Each loop is traced once, so this comes to hold the one evaluation, which is also the last.
    traced: list[Evaluation] = []

    def evaluate(qpos: Vector, qvel: Vector, guess: Vector) -> tuple[Vector, Vector]:
        traced.append(forward(mechanism, weights, qpos, qvel, ctrl, guess))
        return traced[-1].qacc, traced[-1].qacc

    def substep(_: Any, state: tuple[Vector, ...]) -> tuple[Vector, ...]:
        qpos, qvel, guess = state
        if model.uses_rk4:
            return rk4_step(model, evaluate, qpos, qvel, guess, lanes, lanes.fori_loop)
        _, guess = evaluate(qpos, qvel, guess)
        qvel = qvel + dt * _with_implicit_damping(mechanism, traced[-1])
        return displace(model, qpos, dt * qvel, lanes), qvel, guess

    integrated = lanes.fori_loop(0, backend.substeps, substep, (qpos, qvel, warmstart))
    readings = Readings(mechanism, traced[-1])
    return RobotState(*integrated, **{name: getattr(readings, name)() for name in backend.reads})


def read(backend: Backend, changes: Changes, qpos: Vector, qvel: Vector) -> dict[str, np.ndarray]:
    mechanism, m = Mechanism(backend.model, changes), backend.model.compiled
    evaluation = forward(mechanism, inverse_weights(mechanism), qpos, qvel, np.zeros(m.nu), np.zeros(m.nv))
    readings = Readings(mechanism, evaluation)
    return {
        name: np.zeros((m.nbody, 6)) if name == "cfrc_ext" else getattr(readings, name)()
        for name in backend.reads
    }


def _with_implicit_damping(mechanism: Mechanism, evaluation: Evaluation) -> Vector:
    """The acceleration that MuJoCo's Euler step takes: `(M + hB)^-1 M qacc`."""
    if mechanism.model.disables("EULERDAMP"):
        return evaluation.qacc
    damping = mechanism.nominal.opt.timestep * mechanism.dof_damping
    return evaluation.qacc - Factor(evaluation.mass + np.diag(damping)).solve(damping * evaluation.qacc)
