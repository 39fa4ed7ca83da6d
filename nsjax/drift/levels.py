"""Updates that visit given values: numbers, or probability vectors."""

from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nsjax.domains import FINITE, UNIT, ListOf, Simplex, Whole
from nsjax.drift.base import Update
from nsjax.drift.combinators import Unscheduled
from nsjax.drift.track import Track
from nsjax.numerics import remainder
from nsjax.random import Rng
from nsjax.settings import Number, flag, setting


def _levels() -> Any:
    def convert(values: Any) -> Array:
        first = values[0] if isinstance(values, list | tuple) and values else None
        vectors = (
            isinstance(first, list | tuple) or getattr(first, "ndim", 0) or getattr(values, "ndim", 0) > 1
        )
        return ListOf(Simplex() if vectors else FINITE).parse(field.name, values)

    field = eqx.field(converter=convert)
    return field


class Replay(Unscheduled):
    """Entry `t // hold` of a recorded `series`. It fires where that differs from the value.

    After the last entry it stays there, or with `loop` begins again.
    """

    series: Any = _levels()
    hold: Number = setting(Whole(1), default=1)
    loop: bool = flag(False)

    @property
    def ndim(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.series.ndim - 1

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        entry, length = t // self.hold, len(self.series)
        value = self.series[remainder(entry, length) if self.loop else jnp.minimum(entry, length - 1)]
        return y.set(value).skip((value == y.value).all())


class RegimeSwitching(Update):
    """A Markov chain over `values`: at each firing, row `i` of `transitions` leads on from regime `i`.

    It begins in the regime nearest to the starting value. Staying in one is not reported as a change.
    """

    values: Any = _levels()
    transitions: Any = setting(ListOf(ListOf(UNIT)))

    @property
    def ndim(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.values.ndim - 1

    def initial_memory(self, value: Array) -> Array:
        return jnp.int32(abs(self.values - value).reshape(len(self.values), -1).sum(1).argmin())

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        regime = rng.choice(self.transitions[y.memory])
        # Between two regimes of one value it must fire, or the chain would not move on.
        return (
            y.set(self.values[regime])
            .remember(regime)
            .skip((regime == y.memory) & (self.values[regime] == y.value).all())
        )

    def requirements(self) -> Iterator[tuple[Any, str]]:
        count = len(self.values)
        yield (
            self.transitions.shape == (count, count),
            f"transitions must be {count} by {count}, as there are {count} values",
        )
        yield (abs(self.transitions.sum(1) - 1) <= 1e-5).all(), "each row of transitions must sum to 1"
