"""Rigid-body algebra. As in MuJoCo, a motion or a wrench has six entries, the angular three first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsjax import lanes
from nsjax.lanes import Matrix, Real, Vector, concatenate, cross


@dataclass(frozen=True)
class Pose:
    position: Vector
    rotation: Matrix

    @classmethod
    def identity(cls) -> Self:
        return cls(np.zeros(3), np.eye(3))

    def point(self, local: Vector) -> Vector:
        return self.position + self.rotation @ local

    def __matmul__(self, local: "Pose") -> "Pose":
        return Pose(self.point(local.position), self.rotation @ local.rotation)


@dataclass(frozen=True)
class Inertia:
    """About the origin. `moment` is the mass times the position of its centre."""

    mass: Real
    moment: Vector
    rotational: Matrix

    def __add__(self, other: "Inertia") -> "Inertia":
        return Inertia(self.mass + other.mass, self.moment + other.moment, self.rotational + other.rotational)

    def __matmul__(self, motion: Vector) -> Vector:
        angular, linear = motion[:3], motion[3:]
        torque = self.rotational @ angular + cross(self.moment, linear)
        return concatenate([torque, self.mass * linear - cross(self.moment, angular)])

    def moved(self, pose: Pose) -> "Inertia":
        """The inertia of the same body, rotated and then carried to `pose`."""
        offset, before = pose.position, pose.rotation @ self.moment
        after = before + self.mass * offset
        parallel_axis = np.outer(offset, after) + np.outer(before, offset)
        rotated = pose.rotation @ self.rotational @ pose.rotation.T
        return Inertia(
            self.mass, after, symmetric(rotated + parallel_axis.trace() * np.eye(3) - parallel_axis)
        )


def symmetric(lower: Matrix) -> Matrix:
    """The lower triangle mirrored, so that the upper one is never computed."""
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)


def unit(vector: Vector) -> Vector:
    return vector * (1 / lanes.sqrt(vector @ vector))


def rotation_of(quaternion: Vector) -> Matrix:
    w, x, y, z = unit(quaternion)
    halved = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(halved)


def rotation_about(axis: Vector, angle: Real) -> Matrix:
    """Rodrigues' formula, for a constant axis."""
    along = np.outer(axis, axis)
    return along + (np.eye(3) - along) * lanes.cos(angle) + np.cross(np.eye(3), axis) * lanes.sin(angle)


def velocity_at(motion: Vector, point: Vector) -> Vector:
    return motion[3:] + cross(motion[:3], point)


def wrench_at(force: Vector, point: Vector) -> Vector:
    return concatenate([cross(point, force), force])


def cross_motion(velocity: Vector, motion: Vector) -> Vector:
    """The rate of change of a motion that is carried along at `velocity`."""
    linear = cross(velocity[:3], motion[3:]) + cross(velocity[3:], motion[:3])
    return concatenate([cross(velocity[:3], motion[:3]), linear])


def cross_wrench(velocity: Vector, wrench: Vector) -> Vector:
    """The rate of change of a momentum that is carried along at `velocity`."""
    torque = cross(velocity[:3], wrench[:3]) + cross(velocity[3:], wrench[3:])
    return concatenate([torque, cross(velocity[:3], wrench[3:])])
