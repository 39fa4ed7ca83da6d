"""Where the links are, and how they move: `mj_kinematics`, `mj_comPos` and `mj_comVel`."""

from typing import NamedTuple

import numpy as np

from nsjax.lanes import Matrix, Vector, concatenate, cross
from nsjax.physics.fused.mechanism import WORLD, Frame, Mechanism
from nsjax.physics.fused.spatial import Pose, cross_motion, rotation_about, rotation_of
from nsjax.physics.model import mj


class Kinematics(NamedTuple):
    """Each tree measures from its first link, so that float32 is as good far from the world's origin as near.

    Attributes:
        origins: for each link, the point in the world that it measures from.
        poses: of each link.
        cdof: `[dof, 6]`, the motion that a unit velocity of each degree of freedom gives.
    """

    origins: dict[int, Vector]
    poses: dict[int, Pose]
    cdof: Matrix

    def locate(self, frame: Frame, seen_from: int | None = None) -> Pose:
        """The pose of `frame`, measured as its own link measures, or as the link `seen_from` does."""
        pose = self.poses[frame.link] @ frame.pose
        shift = self.origins[frame.link] - self.origins[frame.link if seen_from is None else seen_from]
        return Pose(pose.position + shift, pose.rotation)


class Motion(NamedTuple):
    """Of each link: its velocity, and its acceleration were `qacc` zero, less that of gravity."""

    velocities: dict[int, Vector]
    bias_accelerations: dict[int, Vector]


def kinematics(mechanism: Mechanism, qpos: Vector) -> Kinematics:
    origins, poses = {WORLD: np.zeros(3)}, {WORLD: Pose.identity()}
    cdof = []
    for link, (parent, mount) in mechanism.mounts.items():
        pose, axes = poses[parent] @ mount, []
        for joint in mechanism.joints(link):
            pose, joint_axes = _apply_joint(mechanism, joint, pose, qpos)
            axes += joint_axes
        shift = pose.position if parent == WORLD else np.zeros(3)
        origins[link], poses[link] = origins[parent] + shift, Pose(pose.position - shift, pose.rotation)
        for direction, anchor in axes:
            slides = anchor is None
            motion = [np.zeros(3), direction] if slides else [direction, cross(anchor - shift, direction)]
            cdof.append(concatenate(motion))
    return Kinematics(origins, poses, np.array(cdof, object))


def motion(mechanism: Mechanism, kinematics: Kinematics, qvel: Vector) -> Motion:
    velocities = {WORLD: np.zeros(6)}
    accelerations = {WORLD: concatenate([np.zeros(3), -mechanism.gravity])}
    for link in mechanism.links:
        velocity, acceleration = velocities[mechanism.parent(link)], accelerations[mechanism.parent(link)]
        for dofs in _simultaneous_dofs(mechanism, link):
            relative = qvel[dofs] @ kinematics.cdof[dofs]
            velocity, acceleration = velocity + relative, acceleration + cross_motion(velocity, relative)
        velocities[link], accelerations[link] = velocity, acceleration
    return Motion(velocities, accelerations)


def _apply_joint(
    mechanism: Mechanism, joint: int, pose: Pose, qpos: Vector
) -> tuple[Pose, list[tuple[Vector, Vector | None]]]:
    """The pose past the joint, and the direction of each of its axes, with a point on it if it turns."""
    m = mechanism.nominal
    address, kind = m.jnt_qposadr[joint], mj.mjtJoint(m.jnt_type[joint])
    if kind == mj.mjtJoint.mjJNT_FREE:
        pose = Pose(qpos[address : address + 3], rotation_of(qpos[address + 3 : address + 7]))
        return pose, [
            *((axis, None) for axis in np.eye(3)),
            *((axis, pose.position) for axis in pose.rotation.T),
        ]
    travel, direction = qpos[address] - m.qpos0[address], pose.rotation @ m.jnt_axis[joint]
    if kind == mj.mjtJoint.mjJNT_SLIDE:
        return Pose(pose.position + travel * direction, pose.rotation), [(direction, None)]
    anchor, rotation = pose.point(m.jnt_pos[joint]), pose.rotation @ rotation_about(m.jnt_axis[joint], travel)
    return Pose(anchor - rotation @ m.jnt_pos[joint], rotation), [(direction, anchor)]


def _simultaneous_dofs(mechanism: Mechanism, link: int) -> list[list[int]]:
    """Each axis is carried along by those before it, except within a free joint's triples."""
    dofs = mechanism.dofs(link)
    is_free = len(dofs) > len(mechanism.joints(link))
    return [dofs[:3], dofs[3:]] if is_free else [[dof] for dof in dofs]
