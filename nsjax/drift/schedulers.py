"""When a parameter changes. Each scheduler takes `start` and `end` after its own arguments."""

import contextlib
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.domains import NON_NEGATIVE, UNIT, Bound, ListOf, Whole
from nsjax.drift.base import Scheduler, seed_setting
from nsjax.drift.track import Situation
from nsjax.errors import invalid
from nsjax.numerics import NEVER, is_traced, on_host, real, remainder
from nsjax.random import Rng
from nsjax.settings import Number, setting, size

_TIMES = ListOf(Whole())
_WINDOWS = ListOf(ListOf(Whole(endless=True), 2))


class ContinuousScheduler(Scheduler):
    """Fires at every step."""

    def __init__(self, start: Number = 0, end: Number = math.inf) -> None:
        self.start, self.end = start, end

    def due(self, t: Array, rng: Rng) -> bool:
        return True


class PeriodicScheduler(Scheduler):
    """Fires when `t` is a multiple of `period`, so also at 0."""

    period: Number = setting(Whole(1))

    def __init__(self, period: Number, start: Number = 0, end: Number = math.inf) -> None:
        self.period, self.start, self.end = period, start, end

    def due(self, t: Array, rng: Rng) -> Array:
        return remainder(t, self.period) == 0


class BurstScheduler(Scheduler):
    """Fires for `on_duration` steps, rests for `off_duration`, and repeats."""

    on_duration: Number = setting(Whole())
    off_duration: Number = setting(Whole())

    def __init__(
        self, on_duration: Number, off_duration: Number, start: Number = 0, end: Number = math.inf
    ) -> None:
        self.on_duration, self.off_duration, self.start, self.end = on_duration, off_duration, start, end

    def due(self, t: Array, rng: Rng) -> Array:
        return remainder(t, self.on_duration + self.off_duration) < self.on_duration

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield from super().requirements()
        on, off = self.on_duration, self.off_duration
        fits = ((on > 0) | (off > 0)) & (on <= NEVER - off)
        yield fits, f"on_duration + off_duration must be from 1 to {NEVER:,}; got {on} and {off}"


class DiscreteScheduler(Scheduler):
    """Fires at each time in `event_list`."""

    event_list: Array = setting(_TIMES)

    def __init__(
        self, event_list: Collection[int] | Array, start: Number = 0, end: Number = math.inf
    ) -> None:
        self.event_list = _sorted(_TIMES.parse("event_list", event_list))
        self.start, self.end = start, end

    def due(self, t: Array, rng: Rng) -> Array:
        return _in_any_window(t, self.event_list, self.event_list)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        first, last = self.event_list[0], self.event_list[-1]
        message = f"event_list must lie from start={self.start} to end={self.end}; got {first} to {last}"
        yield (self.start <= first) & (last <= self.end), message


class WindowScheduler(Scheduler):
    """Fires when `a <= t <= b` for some `(a, b)` in `windows`. They may overlap."""

    windows: Array = setting(_WINDOWS)
    firsts: Array = setting(_TIMES, repr=False)
    lasts: Array = setting(_TIMES, repr=False)

    def __init__(
        self, windows: Sequence[Sequence[float]] | Array, start: Number = 0, end: Number = math.inf
    ) -> None:
        self.windows = _WINDOWS.parse("windows", windows)
        self.firsts, self.lasts = map(_sorted, on_host(self.windows).T)
        self.start, self.end = start, end

    def due(self, t: Array, rng: Rng) -> Array:
        return _in_any_window(t, self.firsts, self.lasts)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield from super().requirements()
        firsts, lasts = self.windows.T
        ordered = (firsts <= lasts).all()
        yield ordered, f"each of windows must be (a, b) with a <= b; got {self.windows}"


class CustomScheduler(Scheduler):
    """Fires when `event_function(t)` is true.

    A function that JAX can trace is compiled. Any other is called on the host at each step, which is slow.
    """

    event_function: Callable[[Any], Any] = eqx.field(static=True, kw_only=True)

    def __init__(
        self, event_function: Callable[[Any], Any], start: Number = 0, end: Number = math.inf
    ) -> None:
        if not callable(event_function):
            raise invalid("event_function", event_function, "a function of t")
        self.event_function, self.start, self.end = event_function, start, end

    def due(self, t: Array, rng: Rng) -> Array:
        # Plain Python fails on a traced time, as `t in {3, 7}` does, or overlooks it, as `str(t)` does.
        with contextlib.suppress(TypeError, AttributeError, jax.errors.JAXIndexError):
            if is_traced(compiled := self.event_function(t)):
                return compiled
        answer = jax.ShapeDtypeStruct((), bool)
        return jax.pure_callback(self._ask_host, answer, t, self.start, self.end, vmap_method="broadcast_all")

    def _ask_host(self, *arrays: Array) -> np.ndarray:
        t, start, end = map(np.asarray, arrays)
        asked = np.unique(t[(start <= t) & (t <= end)]).tolist()
        return np.isin(t, [time for time in asked if self.event_function(time)])


class RandomScheduler(Scheduler):
    """Fires at each step with `probability`."""

    probability: Number = setting(UNIT)
    seed: Any = seed_setting()

    def __init__(
        self, probability: Number = 0.5, start: Number = 0, end: Number = math.inf, seed: int | None = None
    ) -> None:
        self.probability, self.start, self.end, self.seed = probability, start, end, seed

    def due(self, t: Array, rng: Rng) -> Array:
        return rng.salted(self.seed).uniform() < self.probability


class DecayingProbabilityScheduler(Scheduler):
    """Fires with probability `initial_probability * exp(-decay_rate * t)`."""

    initial_probability: Number = setting(UNIT)
    decay_rate: Number = setting(NON_NEGATIVE)
    seed: Any = seed_setting()

    def __init__(
        self,
        initial_probability: Number,
        decay_rate: Number,
        start: Number = 0,
        end: Number = math.inf,
        seed: int | None = None,
    ) -> None:
        self.initial_probability, self.decay_rate = initial_probability, decay_rate
        self.start, self.end, self.seed = start, end, seed

    def due(self, t: Array, rng: Rng) -> Array:
        probability = self.initial_probability * jnp.exp(-self.decay_rate * real(t))
        return rng.salted(self.seed).uniform() < probability


class MemorylessScheduler(Scheduler):
    """Waits a Geometric(`p`) time between firings: a coin with chance `p` at each step but the first."""

    p: Number = setting(UNIT)
    seed: Any = seed_setting()

    def __init__(self, p: Number, start: Number = 0, end: Number = math.inf, seed: int | None = None) -> None:
        self.p, self.start, self.end, self.seed = p, start, end, seed

    def due(self, t: Array, rng: Rng) -> Array:
        return (t > 0) & (rng.salted(self.seed).uniform() < self.p)


class EpisodeScheduler(Scheduler):
    """Fires at the first step after every `period` episodes."""

    period: Number = setting(Whole(1))

    def __init__(self, period: Number = 1, start: Number = 0, end: Number = math.inf) -> None:
        self.period, self.start, self.end = period, start, end

    def due(self, t: Array, rng: Rng) -> bool:
        return True

    def holds(self, situation: Situation) -> Array:
        return (situation.t == 0) & (situation.episode > 0) & (remainder(situation.episode, self.period) == 0)


class _Watching(Scheduler):
    reactive = True

    def due(self, t: Array, rng: Rng) -> bool:
        return True


class StateScheduler(_Watching):
    """Fires at a step that begins where `condition(obs.state)` is true. JAX traces it."""

    condition: Callable[[Array], Any] = eqx.field(static=True, kw_only=True)

    def __init__(self, condition: Callable[[Array], Any], start: Number = 0, end: Number = math.inf) -> None:
        if not callable(condition):
            raise invalid("condition", condition, "a function of obs.state")
        self.condition, self.start, self.end = condition, start, end

    def holds(self, situation: Situation) -> Array:
        return jnp.asarray(self.condition(situation.observation), bool)


class RegionScheduler(_Watching):
    """Fires at a step that begins with `low <= obs.state <= high`, or with its entry `index` there."""

    low: Number = setting(Bound())
    high: Number = setting(Bound())
    index: int | None = size(None, low=0)

    def __init__(
        self,
        low: Number = -math.inf,
        high: Number = math.inf,
        index: int | None = None,
        start: Number = 0,
        end: Number = math.inf,
    ) -> None:
        self.low, self.high, self.index, self.start, self.end = low, high, index, start, end

    def holds(self, situation: Situation) -> Array:
        entries = situation.observation.ravel()
        if len(entries) > 1 if self.index is None else self.index >= len(entries):
            raise invalid("index", self.index, f"a place in the observation, from 0 to {len(entries) - 1}")
        entry = entries[self.index or 0]
        return (self.low <= entry) & (entry <= self.high)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield from super().requirements()
        yield self.low <= self.high, f"low must not exceed high; got {self.low} and {self.high}"


def _sorted(times: Any) -> Array:
    times = on_host(times)
    return times.__array_namespace__().sort(times)


def _in_any_window(t: Array, firsts: Array, lasts: Array) -> Array:
    """Whether more windows have opened than closed. Each array is sorted, so long lists cost a bisection."""
    method = "compare_all" if len(firsts) <= 16 else "scan_unrolled"
    return jnp.searchsorted(firsts, t, "right", method=method) > jnp.searchsorted(lasts, t, method=method)
