"""The drawing of a grid world."""

from typing import Any

import numpy as np

from nsjax.envs.grids.grid import LETTERS, Grid
from nsjax.render.drawings import register
from nsjax.render.palette import BODY, FAINT, GOAL, GROUND, INK, LIMB
from nsjax.render.sketch import Sketch

INSET = 0.03
PENNANT = np.array([(-0.15, 0.3), (0.27, 0.14), (-0.15, -0.02)])
FLAGPOLE = np.array([(-0.15, 0.3), (-0.15, -0.3)])


@register(Grid, step_seconds=0.25)
def draw_grid(dynamics: Grid, params: dict[str, Any], physical: Any, sketch: Sketch) -> None:
    rows, columns = dynamics.shape
    sketch.show(-0.7, -rows + 0.3, columns - 0.3, 0.7)
    holes, goals = (np.asarray(dynamics.kinds) == LETTERS.index(letter) for letter in "HG")
    centers = np.stack([np.arange(rows * columns) % columns, -(np.arange(rows * columns) // columns)], axis=1)
    half = 0.5 - INSET
    for (x, y), color in zip(centers, np.select([holes, goals], [INK, GOAL], GROUND), strict=True):
        sketch.box(x - half, y - half, x + half, y + half, str(color))
    for center in centers[goals]:
        sketch.polygon(center + PENNANT, "white")
        sketch.line(center + FLAGPOLE, 0.05, "white")
    for center in centers[np.asarray(dynamics.starts)]:
        sketch.circle(center, 0.38, FAINT)
        sketch.circle(center, 0.33, GROUND)
    sketch.circle(centers[int(physical)], 0.3, BODY)
    sketch.circle(centers[int(physical)], 0.12, LIMB)
