"""A model as tracing sees it: constants, but for the entries that drift."""

import functools
import operator
from typing import NamedTuple

import numpy as np

from nsjax.lanes import Vector
from nsjax.physics.backend import Changes
from nsjax.physics.fused.spatial import Inertia, Pose, rotation_of
from nsjax.physics.model import Model

WORLD = 0


class Frame(NamedTuple):
    """A constant pose on a link."""

    link: int
    pose: Pose

    def at(self, position: Vector, quaternion: Vector) -> "Frame":
        pose = self.pose @ Pose(position, rotation_of(quaternion))
        # Rounding leaves 1e-16 where a right angle means zero, and only an exact zero folds.
        return Frame(self.link, Pose(pose.position.round(15), pose.rotation.round(15)))


class Mechanism:
    """A link is a body with joints, together with the bodies welded to it. It has that body's number.

    Attributes:
        nominal: the `MjModel`.
        links: all but the world, parents first.
        mounts: where each link sits on its parent while its joints are at rest.
        bodies, centres, geoms, sites: the frame of each. `centres` are the bodies' inertial frames.
        inertias: of each link, in its own frame.
    """

    def __init__(self, model: Model, changes: Changes) -> None:
        self.model, self.nominal = model, (m := model.compiled)

        def changed(name: str, nominal: np.ndarray | None = None) -> np.ndarray:
            field = np.array(operator.attrgetter(name)(m) if nominal is None else nominal, object)
            for index, value in changes.get(name, {}).items():
                field[index] = value
            return field

        self.gravity = changed("opt.gravity")
        self.body_mass, self.body_inertia = changed("body_mass"), changed("body_inertia")
        self.dof_damping = changed("dof_damping")
        self.actuator_gainprm, self.actuator_biasprm = (
            changed("actuator_gainprm"),
            changed("actuator_biasprm"),
        )
        self.geom_friction_scale = changed("geom_friction_scale", np.ones(m.ngeom))

        self.bodies = [Frame(WORLD, Pose.identity())]
        self.mounts: dict[int, Frame] = {}
        for body in range(1, m.nbody):
            frame = self.bodies[m.body_parentid[body]].at(m.body_pos[body], m.body_quat[body])
            if m.body_jntnum[body]:
                self.mounts[body], frame = frame, Frame(body, Pose.identity())
            self.bodies.append(frame)
        self.links = list(self.mounts)
        self.centres = self._frames(np.arange(m.nbody), m.body_ipos, m.body_iquat)
        self.geoms = self._frames(m.geom_bodyid, m.geom_pos, m.geom_quat)
        self.sites = self._frames(m.site_bodyid, m.site_pos, m.site_quat)
        self.inertias = {link: self._lumped(link) for link in self.links}

    def parent(self, link: int) -> int:
        return self.mounts[link].link

    def joints(self, link: int) -> list[int]:
        return np.flatnonzero(self.nominal.jnt_bodyid == link).tolist()

    def dofs(self, link: int) -> list[int]:
        return np.flatnonzero(self.nominal.dof_bodyid == link).tolist()

    def chain(self, link: int) -> list[int]:
        """The degrees of freedom that move a link, from the root out."""
        return [] if link == WORLD else self.chain(self.parent(link)) + self.dofs(link)

    def principal_inertia(self, body: int) -> Inertia:
        return Inertia(self.body_mass[body], np.zeros(3), np.diag(self.body_inertia[body]))

    def _frames(self, bodies: np.ndarray, positions: np.ndarray, quaternions: np.ndarray) -> list[Frame]:
        return [
            self.bodies[body].at(*pose) for body, *pose in zip(bodies, positions, quaternions, strict=True)
        ]

    def _lumped(self, link: int) -> Inertia:
        parts = (
            self.principal_inertia(body).moved(at.pose)
            for body, at in enumerate(self.centres)
            if at.link == link
        )
        return functools.reduce(operator.add, parts)
