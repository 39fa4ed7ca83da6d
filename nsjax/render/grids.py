"""The drawing of a grid world."""

from typing import Any

import numpy as np

from nsjax.envs.grids.grid import Grid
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
    holes, goals = _holes_and_goals(dynamics)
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


def _holes_and_goals(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A flag for each cell, read off the transition tables, because a grid does not keep its map."""
    rows, columns = grid.shape
    arrived, reward, terminated = (
        np.asarray(table).reshape(-1, 4) for table in (grid.next_cell, grid.reward, grid.terminated)
    )
    cells = np.arange(rows * columns)[:, None]
    down, right = np.transpose(grid.directions)
    entered = np.clip(cells // columns + down, 0, rows - 1) * columns
    entered += np.clip(cells % columns + right, 0, columns - 1)

    ends = (terminated & (arrived == cells)).all(axis=1)
    moves = ~ends[:, None] & np.ones_like(terminated)
    cliffs = np.isin(cells[:, 0], entered[moves & (arrived != entered)])
    payment = np.full(rows * columns, np.nan)
    payment[entered[moves]] = reward[moves]

    # Of two kinds of ending, the goal pays more. A lone kind is a goal if it pays more than walking does.
    endings = np.unique(payment[(ends | cliffs) & ~np.isnan(payment)])
    to_beat = endings[0] if len(endings) > 1 else np.max(reward[moves & ~terminated], initial=-np.inf)
    goals = ends & ~cliffs & (payment > to_beat)
    return (ends | cliffs) & ~goals, goals
