"""Pictures of robots, through MuJoCo's renderer."""

import copy
import weakref
from typing import Any

import numpy as np

from nsjax.errors import invalid
from nsjax.physics.model import mj
from nsjax.render import cameras
from nsjax.render.opengl import open_renderer

MAX_SHADOW_MAP = 2048
"""MuJoCo's default of 4,096 is slow without a GPU."""


class RobotPainter:
    """Draws `model` in each of `poses`, `[steps, nq]`. It holds an OpenGL context until it is closed."""

    def __init__(self, model: Any, poses: np.ndarray, width: int, height: int, camera: Any) -> None:
        if poses.shape[1:] != (model.nq,):
            raise invalid("The shape of qpos", poses.shape[1:], f"({model.nq},) for this environment's model")
        self._model = model = copy.copy(model)
        self._poses, self._data = poses, mj.MjData(model)
        self._camera = cameras.choose(model, camera, poses, width / height)
        self._followed = cameras.roaming_body(model)
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        model.vis.quality.shadowsize = min(model.vis.quality.shadowsize, MAX_SHADOW_MAP)
        _brighten(model)
        if self._followed is not None:
            _extend_floors(model)
        self._renderer = open_renderer(model, width, height)
        # A renderer that is left open cannot close itself once the interpreter is shutting down.
        self._release = weakref.finalize(self, self._renderer.close)

    def paint(self, step: int) -> np.ndarray:
        model, data = self._model, self._data
        data.qpos = self._poses[step]
        mj.mj_fwdKinematics(model, data)
        if self._followed is not None:
            # A directional light shines alike from anywhere, but casts shadows only near its position.
            suns = (model.light_type == mj.mjtLightType.mjLIGHT_DIRECTIONAL.value) & (model.light_bodyid == 0)
            data.light_xpos[suns] = (
                data.subtree_com[self._followed] - model.stat.extent * data.light_xdir[suns]
            )
        # Twice, because MuJoCo centres an endless floor under where the camera was before the update.
        for _ in range(2):
            self._renderer.update_scene(data, self._camera)
        return self._renderer.render()

    def close(self) -> None:
        self._release()


def _brighten(model: Any) -> None:
    """Many models have one light overhead or none, which leaves their sides nearly black."""
    headlight = model.vis.headlight
    headlight.ambient = np.maximum(headlight.ambient, 0.2 if model.nlight else 0.35)


def _extend_floors(model: Any) -> None:
    """A plane collides everywhere, but is drawn only to its size, and a good runner soon leaves that."""
    planes = (model.geom_type == mj.mjtGeom.mjGEOM_PLANE.value) & (model.geom_size[:, :2] > 0).all(axis=1)
    level = ~model.geom_quat[:, 1:3].any(axis=1)
    for plane in np.flatnonzero(planes & level):
        material = model.geom_matid[plane]
        if material >= 0 and not model.mat_texuniform[material]:
            model.mat_texrepeat[material] /= model.geom_size[plane, :2]
            model.mat_texuniform[material] = True
        model.geom_size[plane] = (0, 0, 1)
