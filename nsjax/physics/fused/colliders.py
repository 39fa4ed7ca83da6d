"""The narrow phase for planes, spheres and capsules."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nsjax import lanes
from nsjax.lanes import Real, Variable, Vector, cross, where
from nsjax.physics.fused.spatial import unit
from nsjax.physics.model import mj

_FAR = 1e6


class Shape(NamedTuple):
    """A geom. `axis` is its z axis: a plane's normal, or the line of a capsule."""

    centre: Vector
    axis: Vector
    radius: Real
    half_length: Real

    def ball(self, along: Real) -> "Shape":
        """The sphere at a place along a capsule."""
        return self._replace(centre=self.centre + along * self.axis)

    def nearest(self, point: Vector) -> Real:
        """The place along a capsule that is nearest to `point`."""
        return lanes.clip(self.axis @ (point - self.centre), -self.half_length, self.half_length)


class Touch(NamedTuple):
    """`normal` points from the first geom to the second, and the friction pyramid follows `tangent`."""

    distance: Real
    position: Vector
    normal: Vector
    tangent: Vector


def plane_sphere(plane: Shape, sphere: Shape, margin: Real) -> list[Touch]:
    normal = plane.axis
    distance = normal @ (sphere.centre - plane.centre) - sphere.radius
    position = sphere.centre - normal * (sphere.radius + distance / 2)
    return [Touch(distance, position, normal, _any_tangent(normal))]


def plane_capsule(plane: Shape, capsule: Shape, margin: Real) -> list[Touch]:
    along = capsule.axis - plane.axis * (plane.axis @ capsule.axis)
    # A quarter turn leaves the pyramid as it is, and this one keeps a planar robot in its plane.
    upright = cross(plane.axis, _any_tangent(plane.axis))
    tangent = unit(where(along @ along > lanes.epsilon() ** 2, along, upright))
    ends = (capsule.ball(capsule.half_length), capsule.ball(-capsule.half_length))
    return [touch._replace(tangent=tangent) for end in ends for touch in plane_sphere(plane, end, margin)]


def sphere_sphere(first: Shape, second: Shape, margin: Real) -> list[Touch]:
    between = second.centre - first.centre
    length = lanes.sqrt(between @ between)
    across = cross(first.axis, second.axis)
    if_concentric = where(across @ across > mj.mjMINVAL**2, across, np.array([1.0, 0, 0]))
    normal = unit(where(length < mj.mjMINVAL, if_concentric, between))
    distance = length - first.radius - second.radius
    position = first.centre + normal * (first.radius + distance / 2)
    return [Touch(distance, position, normal, _any_tangent(normal))]


def sphere_capsule(sphere: Shape, capsule: Shape, margin: Real) -> list[Touch]:
    return sphere_sphere(sphere, capsule.ball(capsule.nearest(sphere.centre)), margin)


def nearest_places(first: Shape, second: Shape) -> tuple[Real, Real]:
    """The places along two capsules where they are nearest to each other."""
    across = cross(first.axis, second.axis)
    on_line = (
        cross(second.centre - first.centre, second.axis) @ across / lanes.maximum(across @ across, 1e-30)
    )
    on_second = second.nearest(first.ball(lanes.clip(on_line, -first.half_length, first.half_length)).centre)
    return first.nearest(second.ball(on_second).centre), on_second


def capsule_capsule(first: Shape, second: Shape, margin: Real) -> list[Touch]:
    places, found = Variable(np.array([nearest_places(first, second), (0.0, 0.0)])), Variable(1.0)
    across = cross(first.axis, second.axis) * (first.half_length * second.half_length)
    parallel = across @ across < mj.mjMINVAL
    with lanes.if_any(parallel):
        ends, count = _touching_ends(first, second, margin)
        places.value, found.value = where(parallel, ends, places.value), where(parallel, count, 1.0)

    touches = []
    for number, (on_first, on_second) in enumerate(places.value):
        (touch,) = sphere_sphere(first.ball(on_first), second.ball(on_second), margin)
        touches.append(touch._replace(distance=where(found.value > number, touch.distance, _FAR)))
    return touches


def _touching_ends(first: Shape, second: Shape, margin: Real) -> tuple[np.ndarray, Real]:
    """Parallel capsules touch at the first two of their four ends that are near enough to the other."""
    ends = [(end, second.nearest(first.ball(end).centre)) for end in (first.half_length, -first.half_length)]
    ends += [
        (first.nearest(second.ball(end).centre), end) for end in (second.half_length, -second.half_length)
    ]
    places, count = np.zeros((2, 2), object), 0.0
    for end in ends:
        between = second.ball(end[1]).centre - first.ball(end[0]).centre
        near = between @ between < (first.radius + second.radius + margin) ** 2
        for number in range(2):
            places[number] = where(count <= number, np.array(end), places[number])
        count += where(near, 1.0, 0.0)
    return places, count


def _any_tangent(normal: Vector) -> Vector:
    """MuJoCo's choice, in `mju_makeFrame`."""
    guess = where(abs(normal[1]) < 0.5, np.array([0.0, 1, 0]), np.array([0.0, 0, 1]))
    return unit(guess - normal * (normal @ guess))


COLLIDERS: dict[tuple[str, ...], Callable[[Shape, Shape, Real], list[Touch]]] = {
    ("plane", "sphere"): plane_sphere,
    ("plane", "capsule"): plane_capsule,
    ("sphere", "sphere"): sphere_sphere,
    ("sphere", "capsule"): sphere_capsule,
    ("capsule", "capsule"): capsule_capsule,
}
