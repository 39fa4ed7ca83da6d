"""NS-Gym's schedulers and updates, as Python objects that a program may call or extend."""

import copy
import math
from typing import Any

import numpy as np

from nsjax.errors import invalid
from nsjax.interop.ns_gym.place import SettingError
from nsjax.interop.ns_gym.utils import wasserstein_distance


class Scheduler:
    """Subclass this and write `_check`. It can fire only while `start <= t <= end`."""

    start: float = 0
    end: float = math.inf

    def __init__(self, start: float = 0, end: float = math.inf) -> None:
        self.start, self.end = start, end

    def __call__(self, t: int) -> bool:
        return bool(self.start <= t <= self.end and self._check(t))

    def _check(self, t: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _check(t)")


class UpdateFn:
    """Subclass this and write `_update`. Draw from a NumPy generator `self.rng`, and seeds will reach it."""

    prev_param: Any = None
    prev_time: int = -1

    def __init__(self, scheduler: Scheduler) -> None:
        if not isinstance(scheduler, Scheduler):
            valid = "a scheduler of this package, such as schedulers.ContinuousScheduler()"
            raise SettingError(
                *invalid(f"The first argument of {type(self).__name__}", scheduler, valid).args
            )
        self.scheduler = scheduler

    def __call__(self, param: Any, t: int) -> tuple[Any, int, float]:
        """The new value, 1 if the update fired, and the size of the change."""
        answer, before = (param, 0, 0.0), copy.copy(param)
        if self.scheduler(t):
            updated = self._update(copy.copy(param), t)
            answer = updated, 1, self._get_delta_change(before, updated, t)
        self.prev_param, self.prev_time = before, t
        return answer

    def seed(self, seed: Any) -> None:
        if hasattr(self, "rng"):
            self.rng = np.random.default_rng(seed)

    def _update(self, param: Any, t: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _update(param, t)")

    def _get_delta_change(self, param: Any, updated_param: Any, t: int) -> float:
        return updated_param - param


class UpdateDistributionFn(UpdateFn):
    """For a list of probabilities. Entry 0 is the intended move."""

    def _get_delta_change(self, param: Any, updated_param: Any, t: int) -> float:
        return wasserstein_distance(param, updated_param)


def continued(update: UpdateFn, drawing_like: UpdateFn) -> UpdateFn:
    """A copy of `update` that takes over the generators of another copy."""
    pairs = zip(_parts(update), _parts(drawing_like), strict=False)
    return copy.deepcopy(update, {id(own.rng): other.rng for own, other in pairs if hasattr(own, "rng")})


def reseeded(update: UpdateFn, entropy: np.random.SeedSequence) -> UpdateFn:
    """A copy of `update` that draws from `entropy`, and whose other parts draw from children of it."""
    twin = continued(update, update)
    twin.seed(entropy)
    for part in _parts(twin)[1:]:
        if hasattr(part, "rng"):
            part.rng = np.random.default_rng(entropy.spawn(1)[0])
    return twin


def _parts(update: UpdateFn) -> list[Any]:
    return [update, *(part for part in vars(update).values() if isinstance(part, Scheduler | UpdateFn))]
