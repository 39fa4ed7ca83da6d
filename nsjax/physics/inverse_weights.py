"""The constants that a change of mass makes stale: what `mj_setConst` derives, which MJX lacks."""

from typing import Any

import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import Array

from nsjax.numerics import real
from nsjax.physics.model import Model, mj


def mass_constants(model: Model, body_mass: Array, body_inertia: Array) -> dict[str, Array]:
    """The `MjModel` fields that follow from the masses. The inverse weights set how soft constraints are."""
    nominal = model.compiled
    jacobian, mass_matrix = _at_rest(model)
    # The mass matrix is linear in each body's mass and principal inertias.
    gained_mass = jnp.repeat((body_mass - real(nominal.body_mass))[:, None], 3, 1)
    gained = jnp.stack([gained_mass, body_inertia - real(nominal.body_inertia)], 1)
    mass_matrix = mass_matrix + jnp.einsum("bkxi,bkx,bkxj->ij", jacobian, gained, jacobian)
    inverse = jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(mass_matrix), jnp.eye(nominal.nv))
    return {
        "body_invweight0": jnp.einsum("bkxi,ij,bkxj->bk", jacobian, inverse, jacobian) / 3,
        "dof_invweight0": real(_mean_over_axes(nominal)) @ jnp.diag(inverse),
        "body_subtreemass": real(_subtrees(nominal)) @ body_mass,
    }


def _at_rest(model: Model) -> tuple[Array, Array]:
    """At `qpos0`: Jacobians `[body, translation or rotation, principal axis, dof]`, and the mass matrix."""
    nominal = model.compiled
    data = mj.MjData(nominal)
    mj.mj_forward(nominal, data)
    jacobian = np.zeros((nominal.nbody, 2, 3, nominal.nv))
    for body, (translation, rotation) in enumerate(jacobian):
        mj.mj_jacBodyCom(nominal, data, translation, rotation, body)
    mass_matrix = np.zeros((nominal.nv, nominal.nv))
    for column, unit in zip(mass_matrix, np.eye(nominal.nv), strict=True):
        mj.mj_mulM(nominal, data, column, unit)
    return real(np.einsum("byx,bkyi->bkxi", data.ximat.reshape(-1, 3, 3), jacobian)), real(mass_matrix)


def _mean_over_axes(nominal: Any) -> np.ndarray:
    """Averages each triple of dofs in a free or ball joint."""
    first = nominal.jnt_dofadr[nominal.dof_jntid]
    group = first + (np.arange(nominal.nv) - first) // 3 * 3
    together = group[:, None] == group
    return together / together.sum(1, keepdims=True)


def _subtrees(nominal: Any) -> np.ndarray:
    """`[a, b]` is whether body `b` is in the subtree of `a`."""
    contains = np.eye(nominal.nbody, dtype=bool)
    for body in range(nominal.nbody - 1, 0, -1):
        contains[nominal.body_parentid[body]] |= contains[body]
    return contains
