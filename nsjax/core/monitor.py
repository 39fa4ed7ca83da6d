"""Notifications that come late, noisy, missed or false."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE, UNIT, Domain, Whole
from nsjax.drift import Track, Update
from nsjax.numerics import is_traced, real, remainder
from nsjax.random import Rng
from nsjax.settings import Number, Settings, setting, size

MAX_DELAY = 10_000


class Report(NamedTuple):
    """What the agent has been told of one parameter.

    Attributes:
        changed, delta: the last step's notification.
        value: where the reports so far put the parameter.
        noticed, readings: the changes that are on their way, in a ring.
    """

    changed: Array
    delta: Array
    value: Array
    noticed: Array
    readings: Array


class Monitor(Settings):
    """Reads a parameter when it changes, and reports how far that is from its last report.

    Args:
        delay: the steps that a report takes.
        noise: the standard deviation of a reading's error, in each entry of a vector.
        miss: the chance that a change is not reported.
        false_alarm: the chance, at a step with no report, of one that repeats the last with new noise.
        max_delay: sizes the queue, so that a traced or swept `delay` compiles once. By default it is `delay`.
    """

    delay: Number = setting(Whole())
    noise: Number = setting(NON_NEGATIVE)
    miss: Number = setting(UNIT)
    false_alarm: Number = setting(UNIT)
    max_delay: int = size(0, low=0)

    def __init__(
        self,
        delay: Number = 0,
        noise: Number = 0,
        miss: Number = 0,
        false_alarm: Number = 0,
        max_delay: int | None = None,
    ) -> None:
        if max_delay is None and is_traced(delay):
            raise ValueError("A traced delay needs a max_delay")
        self.delay, self.noise, self.miss, self.false_alarm = delay, noise, miss, false_alarm
        self.max_delay = int(Whole().parse("delay", delay)) if max_delay is None else max_delay

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield self.delay <= self.max_delay, f"delay must be at most max_delay, {self.max_delay}"
        yield self.max_delay <= MAX_DELAY, f"the delay must be at most {MAX_DELAY:,}"

    def first(self, value: Array) -> Report:
        slots = self.max_delay + 1
        return Report(
            jnp.bool(False), real(0), value, jnp.zeros(slots, bool), real(jnp.zeros((slots, *value.shape)))
        )

    def next(
        self, last: Report, changed: Array, y: Track, update: Update, domain: Domain, age: Array, rng: Rng
    ) -> Report:
        """The report after a step that left the parameter at `y`."""
        slots, (seen, alarm) = self.max_delay + 1, rng.uniforms(2)
        newest, due = remainder(age, slots), remainder(age - self.delay + slots, slots)
        noticed = last.noticed.at[newest].set(changed & (seen >= self.miss))
        readings = last.readings.at[newest].set(y.value)
        told = noticed[due] | (alarm < self.false_alarm)
        reading = jnp.where(noticed[due], readings[due], last.value)
        noisy = reading + self.noise * rng.child("noise").normal(reading.shape)
        if reading.ndim:
            noisy = jnp.where(self.noise > 0, jnp.maximum(noisy, 0) / jnp.maximum(noisy, 0).sum(), reading)
        value = jnp.where(told & domain.contains(noisy), noisy, last.value)
        delta = update.size_of_change(Track.at(last.value, y.memory), Track.at(value, y.memory))
        return Report(told, delta, value, noticed, readings)
