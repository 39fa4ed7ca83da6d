"""Actions as Python programs give them, checked and packed."""

from typing import Any

import numpy as np

from nsjax.errors import invalid
from nsjax.interop.calls import Place
from nsjax.interop.packed import Layout
from nsjax.spaces import Discrete, Space


class Actions:
    """For one instance, or with a `count` for a batch."""

    def __init__(self, place: Place, space: Space, count: int | None = None) -> None:
        self._space, self._place, self._known = space, place, {}
        self._name, self._valid = "action", str(space)
        if count:
            self._name, self._valid = "actions", f"{count} actions, each {space}"
        with place.active():
            self._blank = np.zeros((count, *space.shape) if count else space.shape, space.dtype)
            self.layout = Layout.of(self._blank)
        self._one_index = isinstance(space, Discrete) and not count

    def words(self, action: Any) -> Any:
        if not self._one_index:
            return self._checked(action).view(np.uint32)
        try:
            return self._known[action]
        except (KeyError, TypeError):
            index = self._checked(action)
        # An array that is already on the device is quicker to pass.
        if index.item() not in self._known:
            self._known[index.item()] = self._place.put(index.view(np.uint32))
        return self._known[index.item()]

    def __deepcopy__(self, memo: dict) -> "Actions":
        return self

    def _checked(self, action: Any) -> np.ndarray:
        blank = self._blank
        try:
            given = np.asarray(action)
        except ValueError:
            raise invalid(self._name, action, self._valid) from None
        shaped = given.shape == blank.shape or given.squeeze().shape == blank.squeeze().shape
        fits = shaped and given.dtype.kind in "biuf"
        whole = fits and (blank.dtype.kind == "f" or given.dtype.kind != "f" or (given % 1 == 0).all())
        if not (whole and self._space.accepts(given)):
            raise invalid(self._name, action, self._valid)
        return given.astype(blank.dtype).ravel()
