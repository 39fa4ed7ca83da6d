"""A wrapper's update functions: those that are compiled, and those that stay in Python."""

import copy
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from nsjax import drift
from nsjax.errors import check_mapping, invalid
from nsjax.interop.callbacks import shelf
from nsjax.interop.ns_gym.built_in import BuiltIn, compiles
from nsjax.interop.ns_gym.hosted import hosted
from nsjax.interop.ns_gym.protocols import UpdateFn, continued, reseeded


class _ReadOnly(dict):
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Cannot change tunable_params: the wrapper has compiled them. Make a new wrapper")

    __setitem__ = __delitem__ = update = pop = clear = _refuse  # pyright: ignore[reportAssignmentType]

    def __reduce__(self) -> tuple:
        return dict, (dict(self),)


class Updates:
    """It holds copies, so what a program gave can be given again.

    Attributes:
        shape: of each parameter.
        first: each update as it was given.
        running: the ones in Python, as they are now.
    """

    def __init__(self, given: Mapping[str, UpdateFn], shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.first: dict[str, Any] = {}
        for name, update in check_mapping(
            "tunable_params", given, "a dictionary of update functions"
        ).items():
            if not isinstance(update, UpdateFn):
                valid = (
                    "an update of this package, such as update_functions.IncrementUpdate(scheduler, k=0.1)"
                )
                raise invalid(f"tunable_params[{name!r}]", update, valid)
            self.first[name] = update = copy.deepcopy(update)
            if compiles(update):
                vars(update)["sealed"] = vars(update.scheduler)["sealed"] = True
        self.running = {name: copy.deepcopy(x) for name, x in self.first.items() if not compiles(x)}

    @property
    def shown(self) -> dict[str, UpdateFn]:
        return _ReadOnly(self.first | self.running)

    @property
    def have_seeds(self) -> bool:
        parts = (part for update in self.first.values() for part in (update, *vars(update).values()))
        return any(isinstance(part, BuiltIn) and part.given_seed is not None for part in parts)

    def native(self, salt: int | None, lasting: bool = False) -> dict[str, drift.Update]:
        """`salt` is that of `BuiltIn.built`. With `lasting`, those in Python can run with no wrapper."""
        return {
            name: update.built(salt)
            if compiles(update)
            else hosted(self.shape, shelf.put(update, pinned=True) if lasting else 0)
            for name, update in self.first.items()
        }

    def restart(self, seed: int | None, persistent: bool) -> None:
        """As in NS-Gym, a seed gives the i-th update the i-th child of its `SeedSequence`."""
        for name, update in self.running.items():
            kept = update if persistent else self.first[name]
            if seed is not None:
                child = np.random.SeedSequence(seed, spawn_key=[list(self.first).index(name)])
                self.running[name] = reseeded(kept, child)
            elif not persistent:
                self.running[name] = continued(kept, update)

    def forked(self, seed: int, drifting: bool) -> "Updates":
        """For a planning copy, whose draws must be its own."""
        if not self.running:
            return self
        twin = copy.copy(self)
        twin.running = dict(self.running) if drifting else {}
        twin.restart(seed, persistent=True)
        return twin
