"""Finding contacts: `mj_collision`.

Only the broad phase is written out for each pair of geoms. It fills tables, and all that follows loops over
them, so a step pays for the contacts that some lane has and the code stays small.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nsjax import lanes
from nsjax.lanes import Mask, Real, Table, Vector
from nsjax.physics.fused.colliders import COLLIDERS, Shape, Touch
from nsjax.physics.fused.inertia import InverseWeights
from nsjax.physics.fused.kinematics import Kinematics
from nsjax.physics.fused.mechanism import Mechanism
from nsjax.physics.fused.softness import Softness
from nsjax.physics.model import mj
from nsjax.physics.pairs import Pair, contact_pairs, geom_types


class Family(NamedTuple):
    """Contacts whose Jacobians fit one pattern, such as those of one leg with the floor."""

    condim: int
    dofs: tuple[int, ...]

    def link(self, mechanism: Mechanism) -> int:
        """The link that their positions are measured as."""
        return mechanism.nominal.dof_bodyid[self.dofs[0]]


class Interface(NamedTuple):
    """What the contacts of one pair of geoms share.

    Attributes:
        dof_sides, body_sides: 1 on the side of the second geom, -1 on that of the first, else 0.
    """

    margin: Real
    friction: Real
    inverse_weight: Real
    softness: Softness
    dof_sides: Vector
    body_sides: Vector


class Contact(NamedTuple):
    touch: Touch
    interface: Interface


def find_contacts(
    mechanism: Mechanism, kinematics: Kinematics, weights: InverseWeights
) -> dict[Family, Table[Contact]]:
    contacts = {}
    for family, pairs in families(mechanism).items():
        candidates: dict[tuple[str, ...], Table[tuple[Shape, Shape, Interface]]] = {}
        for pair in pairs:
            types, interface = (
                geom_types(mechanism.model, pair.geoms),
                _interface(mechanism, weights, family, pair),
            )
            first, second = (_shape(mechanism, kinematics, family, geom) for geom in pair.geoms)
            if types not in candidates:
                candidates[types] = Table()
            with lanes.if_any(_near(types, first, second, pair.margin)):
                candidates[types].append((first, second, interface))

        contacts[family] = Table()
        for types, table in candidates.items():
            for first, second, interface in table:
                for touch in COLLIDERS[types](first, second, interface.margin):
                    with lanes.if_any(touch.distance < interface.margin):
                        contacts[family].append(Contact(touch, interface))
    return contacts


def families(mechanism: Mechanism) -> dict[Family, list[Pair]]:
    """Each pair joins the largest pattern that holds its own, so that there are few."""
    members: dict[Family, list[Pair]] = defaultdict(list)
    patterns = [
        (pair, np.flatnonzero(_dof_sides(mechanism, pair))) for pair in contact_pairs(mechanism.model)
    ]
    for pair, dofs in sorted(patterns, key=lambda entry: -len(entry[1])):
        if len(dofs):
            fitting = (x for x in members if x.condim == pair.condim and {*dofs} <= {*x.dofs})
            members[next(fitting, Family(pair.condim, tuple(dofs.tolist())))].append(pair)
    return members


def _dof_sides(mechanism: Mechanism, pair: Pair) -> np.ndarray:
    sides = np.zeros(mechanism.nominal.nv)
    for geom, side in zip(pair.geoms, (-1, 1), strict=True):
        sides[mechanism.chain(mechanism.geoms[geom].link)] += side
    return sides


def _interface(mechanism: Mechanism, weights: InverseWeights, family: Family, pair: Pair) -> Interface:
    m = mechanism.nominal
    first, second = m.geom_bodyid[pair.geoms]
    friction = pair.friction[0] * mechanism.geom_friction_scale[pair.geoms].prod()
    return Interface(
        margin=pair.margin,
        friction=lanes.maximum(friction, mj.mjMINMU),
        inverse_weight=weights.bodies[first] + weights.bodies[second],
        softness=Softness.of(mechanism.model, pair.solref, pair.solimp),
        dof_sides=_dof_sides(mechanism, pair)[list(family.dofs)],
        body_sides=np.eye(m.nbody)[second] - np.eye(m.nbody)[first],
    )


def _shape(mechanism: Mechanism, kinematics: Kinematics, family: Family, geom: int) -> Shape:
    m, pose = mechanism.nominal, kinematics.locate(mechanism.geoms[geom], family.link(mechanism))
    is_capsule = m.geom_type[geom] == int(mj.mjtGeom.mjGEOM_CAPSULE)
    return Shape(pose.position, pose.rotation[:, 2], m.geom_size[geom, 0], m.geom_size[geom, 1] * is_capsule)


def _near(types: tuple[str, ...], first: Shape, second: Shape, margin: float) -> Mask:
    """Whether the geoms may touch. It errs towards yes by more than rounding."""
    between, reach = second.centre - first.centre, margin + second.radius + 1e-4
    if types[0] == "plane":
        return first.axis @ between - second.half_length * abs(first.axis @ second.axis) < reach
    return between @ between < (reach + first.radius + first.half_length + second.half_length) ** 2
