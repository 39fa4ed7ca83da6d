"""Actions as Python programs give them, checked and packed."""

from typing import Any

import jax
import numpy as np

from nsjax.errors import invalid
from nsjax.interop.packed import Layout, Place
from nsjax.spaces import Discrete, Space


class Actions:
    """For one instance, or with a `count` for a batch."""

    def __init__(self, place: Place, space: Space, count: int | None = None) -> None:
        self._space, self._device, self._known = space, place.device, {}
        self._name, self._valid = "action", str(space)
        if count:
            self._name, self._valid = "actions", f"{count} actions, each {space}"
        with place.active():
            self._blank = np.zeros((count, *space.shape) if count else space.shape, space.dtype)
            self.layout = Layout.of(self._blank)
        self._one_index = isinstance(space, Discrete) and not count

    def words(self, action: Any) -> Any:
        try:
            return self._known[action]
        except (KeyError, TypeError):
            checked = self._checked(action)
        if self._one_index:
            # Passing an array that is already on the device saves a fifth of a step.
            return self._known.setdefault(
                checked.item(), jax.device_put(checked.view(np.uint32), self._device)
            )
        return checked.view(np.uint32)

    def _checked(self, action: Any) -> np.ndarray:
        blank = self._blank
        try:
            given = np.asarray(action)
        except ValueError:
            raise invalid(self._name, action, self._valid) from None
        fits = given.dtype.kind in "biuf" and given.squeeze().shape == blank.squeeze().shape
        whole = fits and (blank.dtype.kind == "f" or given.dtype.kind != "f" or (given % 1 == 0).all())
        if not (whole and self._space.accepts(given)):
            raise invalid(self._name, action, self._valid)
        return given.astype(blank.dtype).ravel()
