"""The two protocols: a scheduler says when a value changes, and an update says how."""

import abc
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from nsjax.domains import Whole
from nsjax.drift.track import Situation, Track
from nsjax.errors import invalid
from nsjax.random import Rng
from nsjax.settings import Number, Settings, setting


def seed_setting() -> Any:
    """NS-Gym's `seed`. The key of a run fixes every draw; a seed picks another path for the same key."""
    return eqx.field(default=None, converter=lambda seed: Whole().parse("seed", 0 if seed is None else seed))


class Scheduler(Settings):
    """Subclass this and write `due`. It can fire only while `start <= t <= end`."""

    start: Number = setting(Whole(), default=0, kw_only=True)
    end: Number = setting(Whole(endless=True), default=math.inf, kw_only=True)

    reactive: ClassVar[bool] = False
    """Set this if `holds` reads the observation, so that the oracles do not take the drift path as given."""

    @abc.abstractmethod
    def due(self, t: Array, rng: Rng) -> ArrayLike:
        """Whether to fire at time `t`, an int32 that counts from 0 whatever `start` is."""

    def holds(self, situation: Situation) -> ArrayLike:
        """A further condition for firing."""
        return True

    def __call__(self, t: Array, rng: Rng) -> Array:
        return (self.start <= t) & (t <= self.end) & jnp.asarray(self.due(t, rng), bool)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield self.start <= self.end, f"start must not be after end; got {self.start} and {self.end}"


class Update(Settings):
    """Subclass this and write `apply` for a new way to change a number."""

    scheduler: Scheduler
    ndim: ClassVar[int] = 0

    @abc.abstractmethod
    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        """The track after a firing at time `t`."""

    def initial_memory(self, value: Array) -> Any:
        """The running state to begin with, for a parameter that starts at `value`."""
        return ()

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        """As `initial_memory`, for an update whose running state begins at random."""
        return self.initial_memory(value)

    @property
    def reactive(self) -> bool:
        """Whether what the agent does can change the path."""
        return self.scheduler.reactive

    def unfired(self, before: Track, proposed: Track) -> Track:
        """The track after a step with no firing, for an update whose memory moves on at those too."""
        return before

    def size_of_change(self, before: Track, after: Track) -> Array:
        """As notifications report it: the difference, or for a vector the earth mover's distance."""
        change = after.minus(before)
        return jnp.asarray(earth_moved(jnp.unstack(change))) if change.ndim else change

    def __call__(self, y: Track, t: Array, rng: Rng) -> tuple[Track, Array]:
        """The track that a firing would give, and whether this is one."""
        proposed = self.apply(y, t, rng.child("update"))
        if not isinstance(proposed, Track):
            raise TypeError(
                f"{type(self).__name__}.apply must return a Track, such as y.add(amount) or y.set(value)"
            )
        due = self.scheduler(t, rng.child("scheduler")) & jnp.logical_not(proposed.skipped)
        return proposed, due if y.situation is None else due & self.scheduler.holds(y.situation)

    def __check_init__(self) -> None:
        if not isinstance(self.scheduler, Scheduler):
            valid = "a scheduler, such as ContinuousScheduler()"
            raise invalid(f"The first argument of {type(self).__name__}", self.scheduler, valid)


class DistributionUpdate(Update):
    """Subclass this for a new way to change a probability vector. Entry 0 is the intended move."""

    ndim: ClassVar[int] = 1


def earth_moved(differences: Iterable[Any]) -> Any:
    """From the change in each entry of a probability vector, at a cost of `|i - j|` between entries."""
    *moved, _ = itertools.accumulate(differences)
    return sum(abs(mass) for mass in moved)
