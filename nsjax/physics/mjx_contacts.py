"""MJX's contacts of capsules, found again as C MuJoCo finds them.

On a plane, MJX's friction pyramid stops following a capsule within 30° of upright. Between capsules, guards
of 1e-6 move its closest points.
"""

from typing import Any

import jax
import jax.numpy as jnp

from nsjax import lanes
from nsjax.numerics import select
from nsjax.physics.fused import colliders
from nsjax.physics.fused.colliders import Shape, Touch
from nsjax.physics.model import Model, mj
from nsjax.physics.pairs import touching_types


def correct_contacts(source: Model, model: Any, data: Any) -> Any:
    contact = data._impl.contact
    if not contact.dist.size:
        return data
    present = {*touching_types(source)}
    kinds = jnp.asarray(model.geom_type)[contact.geom.T]
    plane, sphere, capsule = (
        kinds == int(getattr(mj.mjtGeom, f"mjGEOM_{x}")) for x in ("PLANE", "SPHERE", "CAPSULE")
    )
    sizes = model.geom_size[contact.geom.T]
    shapes = [
        Shape(data.geom_xpos[geom], data.geom_xmat[geom, :, 2], size[:, 0], size[:, 1] * is_capsule)
        for geom, size, is_capsule in zip(contact.geom.T, sizes, capsule, strict=True)
    ]

    def again(collider: Any, applies: jax.Array, old: Touch) -> Touch:
        new = jax.vmap(lambda *pair: lanes.run(collider, None, *pair, native=False))(*shapes)
        return jax.vmap(select)(applies, new, old)

    touch = Touch(contact.dist, contact.pos, contact.frame[:, 0], contact.frame[:, 1])
    if ("plane", "capsule") in present:
        touch = touch._replace(tangent=again(_on_plane, plane[0] & capsule[1], touch).tangent)
    if present & {("sphere", "capsule"), ("capsule", "capsule")}:
        touch = again(_nearest, (sphere[0] | capsule[0]) & capsule[1], touch)
    contact = contact.replace(
        dist=touch.distance,
        pos=touch.position,
        frame=jnp.stack([touch.normal, touch.tangent, jnp.cross(touch.normal, touch.tangent)], 1),
        friction=jnp.maximum(contact.friction, mj.mjMINMU),
    )
    return data.tree_replace({"_impl.contact": contact})


def _on_plane(_: None, plane: Shape, capsule: Shape) -> Touch:
    return colliders.plane_capsule(plane, capsule, 0.0)[0]


def _nearest(_: None, first: Shape, second: Shape) -> Touch:
    on_first, on_second = colliders.nearest_places(first, second)
    return colliders.sphere_sphere(first.ball(on_first), second.ball(on_second), 0.0)[0]
