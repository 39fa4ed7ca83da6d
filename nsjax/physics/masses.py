"""The constants that a change of mass makes stale. MJX has no `mj_setConst`, and C's is slow."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.numerics import real
from nsjax.physics.backend import Changes
from nsjax.physics.model import Model, mj


class _AtRest(NamedTuple):
    """The nominal model at `qpos0`.

    Attributes:
        inverse: of the mass matrix.
        translation, rotation: `[body, axis, dof]`, the Jacobians of each body's principal frame.
        probes: for each inverse weight, `[..., dof, dof]` to contract with the inverse.
    """

    inverse: np.ndarray
    translation: np.ndarray
    rotation: np.ndarray
    probes: dict[str, np.ndarray]


def derived_from_masses(model: Model, changes: Changes, body_mass: Array) -> dict[str, Array]:
    """The fields that follow from masses and inertias. Inverse weights set how soft contacts are."""
    nominal, rest = model.compiled, _at_rest(model)
    contract = functools.partial(jnp.tensordot, precision="highest")
    # Along each axis, a gain adds one term of rank 1 to the mass matrix.
    gains = []
    for at, mass in changes["body_mass"].items():
        gains += [(mass - real(nominal.body_mass[at]), row) for row in real(rest.translation[at])]
    for at, inertia in changes.get("body_inertia", {}).items():
        gains.append((inertia - real(nominal.body_inertia[at]), real(rest.rotation[at])))

    inverse, diagonal = real(rest.inverse), real(nominal.dof_M0)
    for gain, row in gains:
        response = contract(inverse, row, 1)
        # The formula of Sherman and Morrison.
        inverse -= jnp.outer(response, response * gain / (1 + gain * contract(response, row, 1)))
        diagonal += gain * row**2
    fields = {name: contract(real(probe), inverse) for name, probe in rest.probes.items() if probe.size}

    # MuJoCo gives a body that only slides along the axes its inverse mass, whatever its joints' armature.
    for body in np.flatnonzero(nominal.body_simple == 2):
        dofs = np.flatnonzero(nominal.dof_bodyid == body)
        fields["body_invweight0"] = fields["body_invweight0"].at[body, 0].set(1 / body_mass[body])
        fields["dof_invweight0"] = fields["dof_invweight0"].at[dofs].set(1 / body_mass[body])
    return fields | {
        "body_subtreemass": contract(real(model.subtrees), body_mass, 1),
        "dof_M0": diagonal,
    }


@functools.lru_cache(maxsize=8)
def _at_rest(model: Model) -> _AtRest:
    nominal = model.compiled
    data, nv = mj.MjData(nominal), nominal.nv
    mj.mj_forward(nominal, data)
    inverse, tendons = np.zeros((nv, nv)), np.zeros((nominal.ntendon, nv))
    mj.mj_solveM(nominal, data, inverse, np.eye(nv))
    for dof, unit in enumerate(np.eye(nv)):
        data.qvel = unit
        mj.mj_fwdVelocity(nominal, data)
        tendons[:, dof] = data.ten_velocity

    translation, rotation = np.zeros((2, nominal.nbody, 3, nv))
    for body in range(nominal.nbody):
        mj.mj_jacBodyCom(nominal, data, translation[body], rotation[body], body)

    # A free or ball joint averages each triple of dofs.
    first = nominal.jnt_dofadr[nominal.dof_jntid]
    triple = first + (np.arange(nv) - first) // 3
    together = triple[:, None] == triple
    probes = {
        "body_invweight0": _squares(np.stack([translation, rotation], 1)).mean(2),
        "dof_invweight0": (together / together.sum(1))[:, None] * np.eye(nv),
        "tendon_invweight0": _squares(tendons),
    }
    return _AtRest(inverse, translation, data.ximat.reshape(-1, 3, 3).mT @ rotation, probes)


def _squares(rows: np.ndarray) -> np.ndarray:
    return rows[..., :, None] * rows[..., None, :]
