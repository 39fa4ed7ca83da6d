"""Distributions over drifts: each episode, or each lifetime, draws an update of its own."""

import abc
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nsjax.drift.base import Scheduler, Update
from nsjax.drift.schedulers import ContinuousScheduler
from nsjax.drift.track import Track
from nsjax.errors import invalid
from nsjax.numerics import real
from nsjax.random import Rng
from nsjax.settings import well_formed


class Population(Update):
    """Its memory is the seed of its draw, and then the memory of the update that it drew."""

    scheduler: Scheduler = eqx.field(default_factory=ContinuousScheduler, init=False, repr=False)

    @abc.abstractmethod
    def draw(self, rng: Rng) -> Update: ...

    @property
    def ndim(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return jax.eval_shape(lambda: self.draw(Rng.fixed())).ndim

    @property
    def reactive(self) -> bool:
        return jax.eval_shape(lambda: self.draw(Rng.fixed())).reactive

    def drawn_memory(self, value: Array, rng: Rng) -> Any:
        seed = rng.words()
        return seed, self.draw(Rng(seed)).drawn_memory(value, rng.child("drawn"))

    def initial_memory(self, value: Array) -> Any:
        return self.drawn_memory(value, Rng.fixed())

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        seed, memory = y.memory
        update = self.draw(Rng(seed))
        after, fired = update(y.remember(memory), t, rng)
        # A draw with an invalid setting proposes NaN, so that it is refused and flagged.
        invalid_draw = ~well_formed(update)
        after = after.set(jnp.nan, where=invalid_draw)
        return replace(after, memory=(seed, after.memory), skipped=~(fired | invalid_draw))

    def size_of_change(self, before: Track, after: Track) -> Array:
        update = self.draw(Rng(before.memory[0]))
        return update.size_of_change(*(y.remember(y.memory[1]) for y in (before, after)))


class Between(Population):
    """An update like `first` and `second`, with each setting drawn uniformly from between theirs.

    Whole numbers stay whole. The entries of a list share one draw, so probabilities still sum to 1.
    """

    first: Update
    second: Update

    def requirements(self) -> Iterator[tuple[Any, str]]:
        def form(update: Update) -> Any:
            return jax.tree.structure(update), [jnp.shape(leaf) for leaf in jax.tree.leaves(update)]

        yield isinstance(self.first, Update), "its arguments must be updates"
        yield (
            form(self.first) == form(self.second),
            "the two updates and their schedulers must be of one class each, with lists of one length",
        )

    def draw(self, rng: Rng) -> Update:
        (starts, structure), ends = jax.tree.flatten(self.first), jax.tree.leaves(self.second)
        return jax.tree.unflatten(structure, map(_between, starts, ends, rng.uniforms(len(starts))))


class Drawn(Population):
    """The update that `function(key)` builds, for any distribution that `jax.random` offers."""

    function: Callable[[Array], Update] = eqx.field(static=True)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield callable(self.function), "its argument must be a function from a key to an update"

    def draw(self, rng: Rng) -> Update:
        if not isinstance(update := self.function(rng.key()), Update):
            raise invalid("What the function of Drawn returns", update, "an update")
        return update


def _between(start: Array, end: Array, share: Array) -> Array:
    if jnp.issubdtype(start.dtype, jnp.floating):
        # Equal ends may be infinite.
        return jnp.where(start == end, start, start + share * (end - start))
    low, span = jnp.minimum(start, end), abs(jnp.int32(end) - jnp.int32(start))
    return (low + jnp.minimum((share * (real(span) + 1)).astype(jnp.int32), span)).astype(start.dtype)
