"""From the steps of a clip to pictures, by a registered drawing or by MuJoCo."""

from typing import Any, Protocol

import numpy as np

from nsjax.domains import count
from nsjax.envs import Dynamics
from nsjax.errors import check_choice, invalid
from nsjax.render import drawings
from nsjax.render.clip import Clip
from nsjax.render.sketch import Bounds, Sketch

MIN_SIDE, MAX_SIDE = 64, 4096


class Painter(Protocol):
    def paint(self, step: int) -> np.ndarray: ...

    def close(self) -> None: ...


class SketchPainter:
    """Keeps one view for the whole clip, so that what grows is seen to grow."""

    def __init__(self, draw: drawings.Draw, dynamics: Dynamics, clip: Clip, width: int, height: int) -> None:
        self._draw, self._dynamics, self._clip, self._size = draw, dynamics, clip, (width, height)
        self._view = Bounds.around(self._sketch(step).bounds() for step in range(clip.steps))

    def paint(self, step: int) -> np.ndarray:
        return self._sketch(step).pixels(self._view, *self._size)

    def close(self) -> None:
        pass

    def _sketch(self, step: int) -> Sketch:
        sketch = Sketch()
        self._draw(self._dynamics, *self._clip.at(step), sketch)
        return sketch


def open_painter(dynamics: Dynamics, clip: Clip, width: int, height: int, camera: Any) -> Painter:
    width, height = check_side("width", width), check_side("height", height)
    if drawing := drawings.find(dynamics):
        if camera is not None:
            raise invalid("camera", camera, f"None for {type(dynamics).__name__}; only robots have cameras")
        return SketchPainter(drawing.draw, dynamics, clip, width, height)
    model = _as_robot(dynamics).model
    from nsjax.render.robots import RobotPainter

    return RobotPainter(model, clip.physical.qpos, width, height, camera)


def step_seconds(dynamics: Dynamics, clip: Clip) -> np.ndarray:
    """How long each step lasts at the environment's natural speed."""
    drawing = drawings.find(dynamics)
    seconds = drawing.step_seconds if drawing else _as_robot(dynamics).dt
    if isinstance(seconds, str):
        return clip.params[check_choice("parameter in step_seconds", seconds, clip.params)].astype(float)
    return np.full(clip.steps, float(seconds))


def check_side(name: str, pixels: int) -> int:
    if not MIN_SIDE <= count(name, pixels) <= MAX_SIDE:
        raise invalid(name, pixels, f"from {MIN_SIDE} to {MAX_SIDE} pixels")
    return int(pixels)


def _as_robot(dynamics: Dynamics) -> Any:
    # Imported here so that drawing a CartPole loads no MuJoCo.
    from nsjax.envs.robots.robot import Robot

    if not isinstance(dynamics, Robot):
        name = type(dynamics).__name__
        raise ValueError(
            f"{name} has no picture; decorate a function draw(dynamics, params, physical, sketch) "
            f"with @nsjax.render.register({name})"
        )
    return dynamics
