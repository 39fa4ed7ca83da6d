"""The fields of `MjData` that tasks read, each from an `Evaluation` and under its own name."""

import functools

import numpy as np

from nsjax import lanes
from nsjax.lanes import Matrix, Variable, Vector, concatenate
from nsjax.physics.fused.forward import Evaluation
from nsjax.physics.fused.mechanism import WORLD, Frame, Mechanism
from nsjax.physics.fused.spatial import Pose, velocity_at, wrench_at
from nsjax.physics.model import mj


class Readings:
    def __init__(self, mechanism: Mechanism, evaluation: Evaluation) -> None:
        self._mechanism, self._evaluation = mechanism, evaluation
        self._locate = evaluation.kinematics.locate
        self._bodies = range(mechanism.nominal.nbody)
        self._centre_of_mass = functools.cache(self._subtree_centre)

    def xpos(self) -> Matrix:
        return self._positions(self._mechanism.bodies)

    def xmat(self) -> Matrix:
        return np.array([self._locate(frame).rotation.ravel() for frame in self._mechanism.bodies])

    def xipos(self) -> Matrix:
        return self._positions(self._mechanism.centres)

    def site_xpos(self) -> Matrix:
        return self._positions(self._mechanism.sites)

    def subtree_com(self) -> Matrix:
        return np.array([self._centre_of_mass(body, WORLD) for body in self._bodies])

    def cinert(self) -> Matrix:
        rows = np.zeros((len(self._bodies), 10), object)
        for body in self._bodies[1:]:
            centre = self._locate(self._mechanism.centres[body])
            pose = Pose(centre.position - self._tree_centre(body), centre.rotation)
            inertia = self._mechanism.principal_inertia(body).moved(pose)
            rows[body] = [
                *inertia.rotational[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)],
                *inertia.moment,
                inertia.mass,
            ]
        return rows

    def cvel(self) -> Matrix:
        velocities = [self._evaluation.motion.velocities[frame.link] for frame in self._mechanism.bodies]
        return np.array(
            [
                concatenate([v[:3], velocity_at(v, self._tree_centre(body))])
                for body, v in enumerate(velocities)
            ]
        )

    def qfrc_actuator(self) -> Vector:
        return self._evaluation.qfrc_actuator

    def qfrc_constraint(self) -> Vector:
        qfrc = np.zeros(self._mechanism.nominal.nv, object)
        for dofs, constraints in self._evaluation.groups:
            total = Variable(qfrc[dofs])
            for constraint in constraints:
                total.value += constraint.force() @ constraint.jacobian
            qfrc[dofs] = total.value
        return qfrc

    def cfrc_ext(self) -> Matrix:
        wrenches = [Variable(np.zeros(6)) for _ in self._bodies]
        for dofs, constraints in self._evaluation.groups:
            link = self._mechanism.nominal.dof_bodyid[dofs[0]]
            centres = [self._tree_centre(body, link) for body in self._bodies]
            for constraint in constraints:
                if constraint.contact is not None:
                    (touch, interface), force = constraint.contact, constraint.force() @ constraint.axes
                    for body in self._bodies[1:]:
                        if not lanes.is_zero(side := interface.body_sides[body]):
                            wrenches[body].value += side * wrench_at(force, touch.position - centres[body])
        return np.array([wrench.value for wrench in wrenches])

    def _positions(self, frames: list[Frame]) -> Matrix:
        return np.reshape([self._locate(frame, WORLD).position for frame in frames], (-1, 3))

    def _tree_centre(self, body: int, seen_from: int | None = None) -> Vector:
        """The point that MuJoCo takes a body's `cinert`, `cvel` and `cfrc_ext` about."""
        link = self._mechanism.bodies[body].link if seen_from is None else seen_from
        return self._centre_of_mass(self._mechanism.nominal.body_rootid[body], link)

    def _subtree_centre(self, root: int, seen_from: int) -> Vector:
        bodies = np.flatnonzero(self._mechanism.model.subtrees[root])
        positions = [self._locate(self._mechanism.centres[body], seen_from).position for body in bodies]
        masses = self._mechanism.body_mass[bodies]
        if self._mechanism.nominal.body_subtreemass[root] < mj.mjMINVAL:
            return positions[0]
        return masses @ np.array(positions) * (1 / masses.sum())
