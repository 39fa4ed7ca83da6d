"""The timer of `nsjax bench` and of the benchmarks. It imports no JAX, so that their peers can use it too."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(kw_only=True)
class Timing:
    """Runs that each do `amount` of work. The first of `seconds` includes compilation."""

    amount: int = 0
    seconds: list[float] = field(default_factory=list)
    peak_megabytes: float = 0

    @property
    def rate(self) -> float:
        return self.amount / statistics.median(self.seconds[1:])

    @property
    def compile_seconds(self) -> float:
        return max(self.seconds[0] - self.amount / self.rate, 0)


def seconds_of(run: Callable[[], Any]) -> float:
    """`run` must return only when its work is done."""
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def peak_megabytes() -> float:
    """The process's peak, or the accelerator's if it used one. It needs Linux or macOS."""
    import resource

    if (jax := sys.modules.get("jax")) and (stats := jax.devices()[0].memory_stats()):
        return stats["peak_bytes_in_use"] / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
