"""Choosing a view of a MuJoCo model."""

import itertools
from typing import Any

import numpy as np

from nsjax.errors import check_choice
from nsjax.physics.model import mj

MARGIN, FOLLOWING_MARGIN = 1.15, 1.6
POSES_SAMPLED = 200
CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def choose(model: Any, camera: Any, poses: np.ndarray, aspect: float) -> Any:
    """`camera` checked; by default the model's "track" camera, or else one that keeps `poses` in view."""
    names = [name for index in range(model.ncam) if (name := model.camera(index).name)]
    if isinstance(camera, mj.MjvCamera):
        return camera
    if camera is not None:
        return check_choice("camera", camera, names)
    return "track" if "track" in names else _fitted(model, poses, aspect)


def roaming_body(model: Any) -> int | None:
    """The root of the heaviest tree, if nothing ties it to one place."""
    if model.nbody == 1:
        return None
    root = 1 + int(np.argmax(model.body_subtreemass[1:]))
    free = model.jnt_type == mj.mjtJoint.mjJNT_FREE.value
    slides = (model.jnt_type == mj.mjtJoint.mjJNT_SLIDE.value) & ~model.jnt_limited.astype(bool)
    return root if np.any((free | slides) & (model.jnt_bodyid == root)) else None


def _fitted(model: Any, poses: np.ndarray, aspect: float) -> Any:
    camera, followed = mj.MjvCamera(), roaming_body(model)
    mj.mjv_defaultFreeCamera(model, camera)
    geoms = model.geom_type != mj.mjtGeom.mjGEOM_PLANE.value
    if followed is not None:
        geoms &= model.body_rootid[model.geom_bodyid] == followed
    if not geoms.any():
        return camera

    at_rest = _corners(model, model.qpos0[None], geoms, followed)
    sampled = poses[:: -(-len(poses) // POSES_SAMPLED)]
    points = np.concatenate([at_rest, _corners(model, sampled, geoms, followed)])
    if followed is None:
        camera.lookat = (points.min(axis=0) + points.max(axis=0)) / 2
        points = points - camera.lookat
    else:
        camera.type, camera.trackbodyid = mj.mjtCamera.mjCAMERA_TRACKING, followed

    # Look across at a model that stands up, and down on one that spreads out.
    _, depth, height = np.ptp(at_rest, axis=0)
    tilt = np.radians(10 if depth < height / 2 else 60 if followed is None else 30)
    camera.azimuth, camera.elevation = 90, -np.degrees(tilt)

    sin, cos = np.sin(tilt), np.cos(tilt)
    right, up, ahead = np.array([(1, 0, 0), (0, sin, cos), (0, cos, -sin)]) @ points.T
    half_view = np.tan(np.radians(model.vis.global_.fovy) / 2)
    margin = MARGIN if followed is None else FOLLOWING_MARGIN
    camera.distance = np.max(margin * np.maximum(abs(right) / aspect, abs(up)) / half_view - ahead)
    return camera


def _corners(model: Any, poses: np.ndarray, geoms: np.ndarray, origin: int | None) -> np.ndarray:
    """The corners of the geoms' boxes in every pose, from the centre of mass of `origin` if there is one."""
    data, found = mj.MjData(model), []
    local = model.geom_aabb[geoms, None, :3] + model.geom_aabb[geoms, None, 3:] * CORNERS
    for qpos in poses:
        data.qpos = qpos
        mj.mj_fwdKinematics(model, data)
        world = data.geom_xpos[geoms, None] + local @ data.geom_xmat[geoms].reshape(-1, 3, 3).mT
        found.append(world.reshape(-1, 3) - (0 if origin is None else data.subtree_com[origin]))
    return np.concatenate(found)
