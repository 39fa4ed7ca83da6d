"""Forward dynamics: `mj_forward`."""

from typing import NamedTuple

from nsjax.lanes import Matrix, Vector
from nsjax.physics.fused import collision, constraints, forces, inertia, solver
from nsjax.physics.fused.constraints import Group
from nsjax.physics.fused.inertia import InverseWeights
from nsjax.physics.fused.kinematics import Kinematics, Motion, kinematics, motion
from nsjax.physics.fused.mechanism import Mechanism


class Evaluation(NamedTuple):
    """What one evaluation of the dynamics leaves behind, as in `MjData`."""

    kinematics: Kinematics
    motion: Motion
    mass: Matrix
    qfrc_actuator: Vector
    groups: list[Group]
    qacc: Vector


def forward(
    mechanism: Mechanism, weights: InverseWeights, qpos: Vector, qvel: Vector, ctrl: Vector, guess: Vector
) -> Evaluation:
    placed = kinematics(mechanism, qpos)
    moving = motion(mechanism, placed, qvel)
    inertias = inertia.link_inertias(mechanism, placed)
    mass = inertia.mass_matrix(mechanism, placed, inertias)

    actuation = forces.actuation(mechanism, qpos, qvel, ctrl)
    passive = forces.springs_and_dampers(mechanism, qpos, qvel)
    smooth_force = actuation + passive + forces.body_forces(mechanism, placed, moving, inertias)

    found = collision.find_contacts(mechanism, placed, weights)
    builder = constraints.Builder(mechanism, weights, qvel, guess)
    groups = [*(builder.contacts(placed, *family) for family in found.items()), *builder.limits(qpos)]
    return Evaluation(
        placed, moving, mass, actuation, groups, solver.solve(mass, smooth_force, groups, guess)
    )
