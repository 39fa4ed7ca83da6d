"""Joint limits and contacts as the solver takes them: `mj_makeConstraint` and `mj_referenceConstraint`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nsjax import lanes
from nsjax.lanes import Matrix, Real, Table, Variable, Vector, cross, where
from nsjax.physics.fused.collision import Contact, Family
from nsjax.physics.fused.inertia import InverseWeights
from nsjax.physics.fused.kinematics import Kinematics
from nsjax.physics.fused.mechanism import Mechanism
from nsjax.physics.fused.softness import Softness
from nsjax.physics.fused.spatial import velocity_at
from nsjax.physics.model import mj

# For each condim, MuJoCo's one-sided rows as sums of the axes: the normal, and the tangents times friction.
_EDGES = {1: np.ones((1, 1)), 3: np.array([[1.0, 1, 0], [1, -1, 0], [1, 0, 1], [1, 0, -1]])}


class Constraint(NamedTuple):
    """One limit or contact. Each edge pushes with `stiffness` times the depth of its gap below zero.

    Attributes:
        jacobian: `[axis, dof]`, for its group's dofs.
        stiffness: MuJoCo's `efc_D`. It is zero in the lanes where the constraint is not engaged.
        rigidity: `stiffness` as a multiple of the inertia that it acts on.
        gap: `J qacc - aref` for each axis, at the solver's current `qacc`.
        gap_rate: how the solver's current step changes `gap`.
        axes, contact: for a contact, its axes in the world and what it came from.
    """

    jacobian: Matrix
    stiffness: Real
    rigidity: Real
    gap: Variable
    gap_rate: Variable
    axes: Matrix | None = None
    contact: Contact | None = None

    @property
    def edges(self) -> Matrix:
        return _EDGES[len(self.jacobian)]

    def force(self) -> Vector:
        """Along each axis."""
        return -self.stiffness * (lanes.minimum(self.edges @ self.gap.value, 0.0) @ self.edges)


class Group(NamedTuple):
    """Constraints on the same dofs."""

    dofs: list[int]
    constraints: Iterable[Constraint]


class Builder(NamedTuple):
    """Makes the constraints of one evaluation. `qacc` is the solver's first guess."""

    mechanism: Mechanism
    weights: InverseWeights
    qvel: Vector
    qacc: Vector

    def limits(self, qpos: Vector) -> Iterator[Group]:
        m = self.mechanism.nominal
        for joint in np.flatnonzero(m.jnt_limited):
            dof, position, (low, high) = m.jnt_dofadr[joint], qpos[m.jnt_qposadr[joint]], m.jnt_range[joint]
            jacobian = np.array([[where(position < (low + high) / 2, 1.0, -1.0)]])
            depth = m.jnt_margin[joint] - lanes.minimum(position - low, high - position)
            softness = Softness.of(self.mechanism.model, m.jnt_solref[joint], m.jnt_solimp[joint])
            yield Group([dof], [self._soft([dof], jacobian, depth, softness, self.weights.dofs[dof])])

    def contacts(self, kinematics: Kinematics, family: Family, found: Table[Contact]) -> Group:
        m, dofs, constraints = self.mechanism.nominal, list(family.dofs), Table[Constraint]()
        origin = kinematics.origins[family.link(self.mechanism)]
        shifts = {dof: origin - kinematics.origins[m.dof_bodyid[dof]] for dof in dofs}
        for contact in found:
            touch, interface = contact
            axes, inverse_weight = np.array([touch.normal]), interface.inverse_weight
            depth, friction = interface.margin - touch.distance, interface.friction
            if family.condim == 3:
                tangent = friction * touch.tangent
                axes = np.array([touch.normal, tangent, cross(touch.normal, tangent)])
                inverse_weight *= 2 * friction**2 * (1 + friction**2) / m.opt.impratio
            speeds = [velocity_at(kinematics.cdof[dof], touch.position + shifts[dof]) for dof in dofs]
            jacobian = axes @ np.transpose(speeds) * interface.dof_sides
            soft = self._soft(dofs, jacobian, depth, interface.softness, inverse_weight)
            constraints.append(soft._replace(axes=axes, contact=contact))
        return Group(dofs, constraints)

    def _soft(
        self, dofs: list[int], jacobian: Matrix, depth: Real, softness: Softness, inverse_weight: Real
    ) -> Constraint:
        impedance = softness.impedance(depth)
        regulariser = lanes.maximum((1 - impedance) / impedance * inverse_weight, mj.mjMINVAL)
        # Stiffness grows as 1 / friction**2. On ice it is capped where rounding would swamp the mass matrix.
        compliance = lanes.maximum((jacobian**2).sum(0) @ self.weights.dofs[dofs], mj.mjMINVAL)
        stiffness = where(depth > 0, 1 / lanes.maximum(regulariser, 10 * lanes.epsilon() * compliance), 0.0)
        gap = jacobian @ (self.qacc[dofs] + softness.damping * self.qvel[dofs])
        gap[0] -= softness.stiffness * impedance * depth
        return Constraint(jacobian, stiffness, stiffness * compliance, Variable(gap), Variable(0 * gap))
