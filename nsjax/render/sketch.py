"""Flat shapes in world coordinates, and their conversion to pixels."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

SUPERSAMPLING = 3
"""Pillow draws without antialiasing, so shapes are drawn larger and averaged down."""

BACKGROUND = "white"


class Bounds(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, boxes: Iterable["Bounds"]) -> Self:
        left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
        for box in boxes:
            left, bottom = min(left, box.left), min(bottom, box.bottom)
            right, top = max(right, box.right), max(top, box.top)
        return cls(left, bottom, right, top)


class _Shape(NamedTuple):
    """A path, stroked with a round pen of `radius` or else filled."""

    points: np.ndarray
    radius: float
    color: str
    filled: bool = False


class Sketch:
    """What a drawing draws on. Lengths are in world units, y points up, and later shapes cover earlier.

    A color is a CSS name or a string such as "#1f77b4".
    """

    def __init__(self) -> None:
        self._shapes: list[_Shape] = []
        self._shown: list[Bounds] = []

    def show(self, left: float, bottom: float, right: float, top: float) -> None:
        """Keep this region in view. Without a call, the view holds every shape."""
        if not (left < right and bottom < top):
            raise ValueError(
                f"show needs left < right and bottom < top; got {left}, {bottom}, {right}, {top}"
            )
        self._shown.append(Bounds(float(left), float(bottom), float(right), float(top)))

    def line(self, points: ArrayLike, width: float, color: str) -> None:
        """A path through `points`, `[n, 2]`, with round ends."""
        self._shapes.append(_Shape(_points(points), float(width) / 2, color))

    def circle(self, center: ArrayLike, radius: float, color: str) -> None:
        self._shapes.append(_Shape(_points(center), float(radius), color))

    def polygon(self, points: ArrayLike, color: str) -> None:
        self._shapes.append(_Shape(_points(points), 0, color, filled=True))

    def box(self, left: float, bottom: float, right: float, top: float, color: str) -> None:
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], color)

    def bounds(self) -> Bounds:
        """The region that must be in view."""
        if self._shown:
            return Bounds.around(self._shown)
        if not self._shapes:
            return Bounds(-1, -1, 1, 1)
        return Bounds.around(
            Bounds(*(points.min(0) - radius), *(points.max(0) + radius))
            for points, radius, *_ in self._shapes
        )

    def pixels(self, view: Bounds, width: int, height: int) -> np.ndarray:
        """The picture, with `view` centred in it as large as it fits."""
        size = np.array([width, height]) * SUPERSAMPLING
        low, high = np.reshape(view, (2, 2))
        scale = float(np.min(size / np.maximum(high - low, 1e-9)))
        image = Image.new("RGB", tuple(size.tolist()), BACKGROUND)
        pen = ImageDraw.Draw(image)
        for points, radius, color, filled in self._shapes:
            placed = size / 2 + (points - (low + high) / 2) * (scale, -scale)
            if filled:
                pen.polygon(placed.ravel().tolist(), color)
                continue
            reach = max(radius * scale, 0.5)
            if len(placed) > 1:
                pen.line(placed.ravel().tolist(), color, round(2 * reach))
            for x, y in placed.tolist():
                pen.ellipse((x - reach, y - reach, x + reach, y + reach), color)
        return np.array(image.reduce(SUPERSAMPLING))


def _points(given: ArrayLike) -> np.ndarray:
    points = np.atleast_2d(np.asarray(given, float))
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"points must be (x, y) pairs; got an array of shape {np.shape(given)}")
    return points
