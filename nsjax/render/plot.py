"""The drifting parameters against time. Matplotlib draws them once; only the cursor is drawn per frame."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageFont

from nsjax.render.palette import BODY, DANGER, FAINT, GOAL, INK, LIMB

COLORS = (BODY, LIMB, GOAL, DANGER, "#8d62b8", "#8c6450")
LINE_STYLES = ("-", "-", "--", ":", "-.", ":")
MAX_ROWS = 4
INCHES = 3.6
"""The height of the figure and the width of a column. Pixels follow from the resolution."""
FONT_POINTS = 9
STYLE = {
    "font.size": FONT_POINTS,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.1,
}


class _Chart(NamedTuple):
    """In pixels from the top left."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray
    top: float
    bottom: float
    right: float


class DriftPlot:
    """A chart for each of `series`, `[steps, ...]`, in columns that are `height` pixels square."""

    def __init__(self, series: dict[str, np.ndarray], height: int) -> None:
        lines = {name: values.reshape(len(values), -1).astype(float) for name, values in series.items()}
        columns = math.ceil(len(lines) / MAX_ROWS)
        rows, dpi = math.ceil(len(lines) / columns), height / INCHES
        # The user's own style must not change the size or the colors.
        with style.context(["default", STYLE]):
            # Half a pixel more, because matplotlib rounds down.
            figure = Figure(((columns * height + 0.5) / dpi, (height + 0.5) / dpi), dpi, layout="constrained")
            canvas = FigureCanvasAgg(figure)
            grid = figure.add_gridspec(rows, columns)
            all_axes = [figure.add_subplot(grid[i % rows, i // rows]) for i in range(len(lines))]
            for i, (axes, (name, values)) in enumerate(zip(all_axes, lines.items(), strict=True)):
                _plot(axes, name, values, lowest=i % rows == rows - 1 or i == len(lines) - 1)
            canvas.draw()
        self._background = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        self._charts = [_locate(*pair, height) for pair in zip(all_axes, lines.values(), strict=True)]
        self._point = dpi / 72
        self._font = ImageFont.truetype(str(font_manager.findfont("DejaVu Sans")), FONT_POINTS * self._point)

    def paint(self, step: int) -> np.ndarray:
        image = self._background.copy()
        pen, radius = ImageDraw.Draw(image), 2.5 * self._point
        for chart in self._charts:
            x, text_end = chart.x[step], chart.right
            pen.line((x, chart.top, x, chart.bottom), INK, max(1, round(0.8 * self._point)))
            # The current values, in the lines' colors, double as the legend.
            for entry in reversed(range(chart.values.shape[1])):
                color, y, value = COLORS[entry % len(COLORS)], chart.y[step, entry], chart.values[step, entry]
                pen.ellipse((x - radius, y - radius, x + radius, y + radius), color)
                if chart.values.shape[1] <= len(COLORS):
                    text = f"{value:.4g}" if chart.values.shape[1] == 1 else f"{value:.2f}"
                    pen.text((text_end, chart.top - 6 * self._point), text, color, self._font, anchor="rs")
                    text_end -= self._font.getlength(text + "  ")
        return np.asarray(image)


def _plot(axes: Axes, name: str, values: np.ndarray, lowest: bool) -> None:
    # Dashes keep equal entries of a vector from hiding one another.
    axes.set_prop_cycle(color=COLORS, linestyle=LINE_STYLES)
    axes.plot(values, drawstyle="steps-post", linewidth=1.5)
    axes.set_title(name, loc="left", color=INK, fontsize=FONT_POINTS, fontweight="bold", parse_math=False)
    axes.set(xlim=(0, max(len(values) - 1, 1)), xlabel="step" if lowest else "")
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    # An offset or a multiplier would be written over the title.
    axes.yaxis.set_major_formatter("{x:.7g}")
    axes.tick_params(labelbottom=lowest, labelsize=FONT_POINTS - 1, color=FAINT)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.grid(axis="y", color=FAINT, linewidth=0.4)


def _locate(axes: Axes, values: np.ndarray, height: int) -> _Chart:
    (x0, y0), (x1, y1) = axes.bbox.get_points()
    x = np.interp(np.arange(len(values)), axes.get_xlim(), (x0, x1))
    y = height - np.interp(values, axes.get_ylim(), (y0, y1))
    return _Chart(values, x, y, height - y1, height - y0, x1)
