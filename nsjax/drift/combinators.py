"""Updates that are made of others. Each fires when its parts do, so it takes no scheduler."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE, Bound
from nsjax.drift.base import Scheduler, Update
from nsjax.drift.distribution import with_intended
from nsjax.drift.schedulers import ContinuousScheduler
from nsjax.drift.track import Track
from nsjax.errors import invalid
from nsjax.numerics import real, select
from nsjax.random import Rng
from nsjax.settings import Number, setting


class Unscheduled(Update):
    """An update that says by `skip` when it fires. Its memory moves on at every step."""

    scheduler: Scheduler = eqx.field(default_factory=ContinuousScheduler, init=False, repr=False)

    def __call__(self, y: Track, t: Array, rng: Rng) -> tuple[Track, Array]:
        # The stream is passed on as it is, so wrapping an update leaves its draws alone.
        proposed = self.apply(y, t, rng)
        return proposed, jnp.logical_not(proposed.skipped)

    def unfired(self, before: Track, proposed: Track) -> Track:
        return before.remember(proposed.memory)


def stepped(update: Update, y: Track, t: Array, rng: Rng) -> Track:
    """The track after one step of `update`, which is `skipped` unless that fired."""
    y = y.skip(False)
    proposed, fired = update(y, t, rng)
    return select(fired, proposed, update.unfired(y, proposed)).skip(~fired)


def _checked(update: Any) -> Update:
    if not isinstance(update, Update):
        raise invalid("What is combined", update, "an update")
    return update


class Wrapper(Unscheduled):
    """By default it is its `inner` update, and has that one's memory."""

    inner: Update = eqx.field(converter=_checked)

    @property
    def ndim(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.inner.ndim

    @property
    def reactive(self) -> bool:
        return self.inner.reactive

    def initial_memory(self, value: Array) -> Any:
        return self.drawn_memory(value, Rng.fixed())

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        return self.inner.drawn_memory(value, rng)

    def size_of_change(self, before: Track, after: Track) -> Array:
        return self.inner.size_of_change(before, after)


class Clip(Wrapper):
    """`inner`, held between `low` and `high`."""

    low: Number = setting(Bound(), default=-jnp.inf)
    high: Number = setting(Bound(), default=jnp.inf)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return stepped(self.inner, y, t, rng).clip(self.low, self.high)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield self.inner.ndim == 0, "it clips a number. For a probability vector, use Intended(Clip(...))"
        yield self.low <= self.high, f"low must not exceed high; got {self.low} and {self.high}"


class Budget(Wrapper):
    """`inner`, until the sizes of its changes sum to `total`. The last is shortened to fit."""

    total: Number = setting(NON_NEGATIVE)

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        return self.inner.drawn_memory(value, rng), Track.at(real(0)), Track.at(value)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        memory, spent, earlier = y.memory
        y = y.remember(memory)
        # A change is paid for a step later, when it is known not to have been refused.
        spent = spent.add(abs(self.inner.size_of_change(earlier.remember(memory), y)))
        wished, left = stepped(self.inner, y, t, rng), self.total - spent.value
        size = abs(self.inner.size_of_change(y, wished))
        shortened = y.remember(wished.memory).add(wished.minus(y) * (left / jnp.where(size > left, size, 1)))
        used_up = left <= 16 * jnp.finfo(left.dtype).eps * self.total
        after = select(size > left, shortened, wished).skip(wished.skipped | used_up)
        return after.remember((wished.memory, spent, Track(y.value, y.residual)))

    def size_of_change(self, before: Track, after: Track) -> Array:
        return self.inner.size_of_change(*(y.remember(y.memory[0]) for y in (before, after)))


class Intended(Wrapper):
    """Moves `p[0]` by an update of a number, within [0, 1]. The other entries share the rest equally."""

    ndim = 1  # pyright: ignore
    size_of_change = Update.size_of_change

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        return self.inner.drawn_memory(value[0], rng)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        intended = stepped(self.inner, replace(y, value=y.value[0], residual=y.residual[0]), t, rng)
        return with_intended(y, intended).remember(intended.memory).skip(intended.skipped)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield self.inner.ndim == 0, "it takes an update of a number"


def _all_checked(updates: Any) -> tuple[Update, ...]:
    if not (isinstance(updates, Sequence) and updates):
        raise invalid("updates", updates, "a list of one or more updates")
    return tuple(map(_checked, updates))


class Chain(Unscheduled):
    """Each of `updates` in turn, on what the one before left, and on its own schedule."""

    updates: Sequence[Update] = eqx.field(converter=_all_checked)

    @property
    def ndim(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.updates[0].ndim

    @property
    def reactive(self) -> bool:
        return any(update.reactive for update in self.updates)

    def initial_memory(self, value: Array) -> Any:
        return self.drawn_memory(value, Rng.fixed())

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        return tuple(update.drawn_memory(value, rng.child(i)) for i, update in enumerate(self.updates))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        memories, silent = [], jnp.bool(True)
        for index, (update, memory) in enumerate(zip(self.updates, y.memory, strict=True)):
            y = stepped(update, y.remember(memory), t, rng.child(index) if index else rng)
            memories.append(y.memory)
            silent &= y.skipped
        return y.remember(tuple(memories)).skip(silent)

    def size_of_change(self, before: Track, after: Track) -> Array:
        return self.updates[0].size_of_change(*(y.remember(y.memory[0]) for y in (before, after)))

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield len({x.ndim for x in self.updates}) == 1, "its updates must all move numbers, or all vectors"
