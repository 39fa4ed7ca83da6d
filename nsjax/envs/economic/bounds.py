"""A control's bounds, and the map onto them from an action between -1 and 1."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple, Self

from nsjax.domains import FINITE, Real
from nsjax.envs.economic.blocks import Bound, Control
from nsjax.envs.economic.equations import Equation, Values, on_observation, run
from nsjax.envs.economic.functions import maximum, minimum, where

CLEARANCE = Real(0, 0.5)
_LOW, _HIGH = "lower bound", "upper bound"


class Bounds(NamedTuple):
    """`equations` gives the bounds that are functions."""

    equations: tuple[Equation, ...]
    numbers: tuple[tuple[str, float], ...]

    @classmethod
    def of(cls, symbol: str, control: Control, calibration: Collection[str]) -> Self:
        given: dict[str, Bound] = {_LOW: control.lower_bound, _HIGH: control.upper_bound}
        equations = (
            on_observation(f"{side} of {symbol}", bound, control.iset, calibration)._replace(symbol=side)
            for side, bound in given.items()
            if callable(bound)
        )
        numbers = ((side, float(x)) for side, x in given.items() if not (x is None or callable(x)))
        return cls(tuple(equations), tuple(numbers))

    def at(self, values: Values, low: Any = -math.inf, high: Any = math.inf) -> tuple[Any, Any]:
        """`low` and `high` stand in for a bound that is missing."""
        found = run(self.equations, {_LOW: low, _HIGH: high, **dict(self.numbers), **values})
        return found[_LOW], found[_HIGH]


class Scale(NamedTuple):
    """What stands in for a missing bound, and the share of the interval that is kept clear at each end."""

    default_lower: Any = 0.0
    default_upper: Any = 1.0
    bound_clearance: Any = 1e-3

    def checked(self) -> Self:
        for name, value, domain in zip(self._fields, self, (FINITE, FINITE, CLEARANCE), strict=True):
            domain.parse(name, value)
        return self

    def control(self, action: Any, low: Any, high: Any) -> Any:
        # An empty interval keeps a sliver above `low`, so that a utility that is infinite there stays finite.
        span = where(high > low, high - low, 1e-12)
        margin = self.bound_clearance * span
        return low + margin + (clipped(action, -1.0, 1.0) + 1) / 2 * (span - 2 * margin)


def clipped(value: Any, low: Any, high: Any) -> Any:
    """An empty interval gives `low`."""
    return maximum(minimum(value, high), low)
