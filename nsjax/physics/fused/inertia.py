"""The mass matrix, and the constants that follow from it: `mj_crb` and `mj_setConst`."""

from typing import NamedTuple

import numpy as np

from nsjax.lanes import Matrix, Real, Vector
from nsjax.physics.fused.kinematics import Kinematics, kinematics
from nsjax.physics.fused.linear import Factor
from nsjax.physics.fused.mechanism import WORLD, Mechanism
from nsjax.physics.fused.spatial import Inertia, symmetric, velocity_at


class InverseWeights(NamedTuple):
    """How readily each body and each dof gives way at `qpos0`. They set how soft constraints are."""

    bodies: list[Real]
    dofs: Vector


def link_inertias(mechanism: Mechanism, kinematics: Kinematics) -> dict[int, Inertia]:
    return {link: inertia.moved(kinematics.poses[link]) for link, inertia in mechanism.inertias.items()}


def mass_matrix(mechanism: Mechanism, kinematics: Kinematics, inertias: dict[int, Inertia]) -> Matrix:
    """By the composite rigid body algorithm."""
    composite, cdof = dict(inertias), kinematics.cdof
    matrix = np.diag(mechanism.nominal.dof_armature).astype(object)
    for link in reversed(mechanism.links):
        if (parent := mechanism.parent(link)) != WORLD:
            composite[parent] += composite[link]
        chain = mechanism.chain(link)
        for dof in mechanism.dofs(link):
            matrix[dof, chain] += cdof[chain] @ (composite[link] @ cdof[dof])
    return symmetric(matrix)


def inverse_weights(mechanism: Mechanism) -> InverseWeights:
    m = mechanism.nominal
    rest = kinematics(mechanism, m.qpos0)
    factor = Factor(mass_matrix(mechanism, rest, link_inertias(mechanism, rest)))

    def of_body(body: int) -> Real:
        # MuJoCo gives a body that only slides along the axes its inverse mass, whatever the armature.
        if m.body_simple[body] == 2:
            return 1 / mechanism.body_mass[body]
        centre, jacobian = mechanism.centres[body], np.zeros((3, m.nv))
        for dof in mechanism.chain(centre.link):
            jacobian[:, dof] = velocity_at(rest.cdof[dof], rest.locate(centre).position)
        return sum(map(factor.inverse_form, jacobian)) / 3

    bodies = [of_body(body) for body in range(m.nbody)]
    dofs = [
        bodies[body] if m.body_simple[body] == 2 else factor.inverse_form(axis)
        for body, axis in zip(m.dof_bodyid, np.eye(m.nv), strict=True)
    ]
    return InverseWeights(bodies, np.array(dofs))
