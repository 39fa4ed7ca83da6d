"""When a parameter changes."""

import math
from collections.abc import Callable
from typing import Any

from nsjax import drift
from nsjax.errors import invalid
from nsjax.interop.ns_gym.built_in import shell
from nsjax.interop.ns_gym.protocols import Scheduler

BurstScheduler = shell(drift.BurstScheduler)
ContinuousScheduler = shell(drift.ContinuousScheduler)
DecayingProbabilityScheduler = shell(drift.DecayingProbabilityScheduler)
DiscreteScheduler = shell(drift.DiscreteScheduler)
MemorylessScheduler = shell(drift.MemorylessScheduler)
PeriodicScheduler = shell(drift.PeriodicScheduler)
RandomScheduler = shell(drift.RandomScheduler)
WindowScheduler = shell(drift.WindowScheduler)


class CustomScheduler(Scheduler):
    """Fires when `event_function(t)` is true. That is called in Python, once a step."""

    def __init__(self, event_function: Callable[[int], Any], start: float = 0, end: float = math.inf) -> None:
        if not callable(event_function):
            raise invalid("event_function", event_function, "a function of t")
        super().__init__(start, end)
        self.event_function = event_function

    def _check(self, t: int) -> Any:
        return self.event_function(t)
