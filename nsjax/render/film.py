"""A picture of a state, and the frames or the file of a trajectory."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from nsjax.core.env import Env
from nsjax.core.rollout import Trajectory
from nsjax.core.state import State
from nsjax.domains import Real
from nsjax.errors import check_flag
from nsjax.render import encoding
from nsjax.render.clip import Clip
from nsjax.render.painters import check_side, open_painter, step_seconds
from nsjax.render.plot import DriftPlot

WIDTH, HEIGHT = 480, 360
FPS = Real(0.01)


def frame(
    env: Env, state: State, *, width: int = WIDTH, height: int = HEIGHT, camera: Any = None
) -> np.ndarray:
    """A picture of one state, as uint8 `[height, width, 3]`.

    Args:
        camera: for a robot, the name of one of its model's cameras or a `mujoco.MjvCamera`.
    """
    clip = Clip.of_state(env, state)
    with closing(open_painter(env.dynamics, clip, width, height, camera)) as painter:
        return painter.paint(0)


def frames(
    env: Env,
    run: Trajectory,
    instance: int = 0,
    *,
    width: int = WIDTH,
    height: int = HEIGHT,
    camera: Any = None,
    plot: bool = True,
) -> Iterator[np.ndarray]:
    """A uint8 frame for each step of one instance, drawn when it is asked for.

    Args:
        run: a rollout with `record=["physical", "params"]`.
        width, height, camera: of the picture, as in `frame`.
        plot: whether to plot the drifting parameters to the right of the picture.
    """
    clip = Clip.of_run(env, run, instance)
    film = _Film(env, clip, width, height, camera, plot)

    # An inner generator, so that bad input raises at the call and not at the first frame.
    def play() -> Iterator[np.ndarray]:
        with closing(film):
            yield from map(film.paint, range(clip.steps))

    return play()


def save(
    env: Env,
    run: Trajectory,
    path: str | os.PathLike[str],
    instance: int = 0,
    *,
    fps: float | None = None,
    width: int = WIDTH,
    height: int = HEIGHT,
    camera: Any = None,
    plot: bool = True,
) -> Path:
    """Write the `frames` of one instance to a .gif or an .mp4, and return its path.

    Args:
        fps: steps shown in a second; by default the environment's natural speed.
    """
    clip = Clip.of_run(env, run, instance)
    destination = encoding.check_destination(path)
    if fps is None:
        seconds = step_seconds(env.dynamics, clip)
    else:
        seconds = np.full(clip.steps, 1 / float(FPS.parse("fps", fps)))
    with closing(_Film(env, clip, width, height, camera, plot)) as film:
        encoding.write(destination, film.paint, seconds)
    return destination


class _Film:
    """The picture, with the plot beside it."""

    def __init__(self, env: Env, clip: Clip, width: int, height: int, camera: Any, plot: bool) -> None:
        series = {name: clip.params[name] for name in env.drift} if check_flag("plot", plot) else {}
        self._plot = DriftPlot(series, check_side("height", height)) if series else None
        self._painter = open_painter(env.dynamics, clip, width, height, camera)

    def paint(self, step: int) -> np.ndarray:
        picture = self._painter.paint(step)
        return np.concatenate([picture, self._plot.paint(step)], axis=1) if self._plot else picture

    def close(self) -> None:
        self._painter.close()
