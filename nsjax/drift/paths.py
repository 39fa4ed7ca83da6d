"""Ways through given values, which numbers and probability vectors share."""

import jax.numpy as jnp
from jax import Array

from nsjax.drift.base import Update
from nsjax.drift.track import Track
from nsjax.numerics import real
from nsjax.settings import Number


class ListUpdate(Update):
    """An update whose memory is its position in a list."""

    def initial_memory(self, value: Array) -> Array:
        return jnp.int32(0)


def step_through(y: Track, values: Array) -> Track:
    position, length = y.memory, len(values)
    y = y.set(values[jnp.minimum(position, length - 1)], where=position < length)
    return y.remember(jnp.minimum(position + 1, length))


def cycle_through(y: Track, values: Array) -> Track:
    position = y.memory
    return y.set(values[position]).remember(jnp.where(position + 1 < len(values), position + 1, 0))


def blend(start: Number, end: Number, share: Number) -> Array:
    """Exactly `start` at share 0, and exactly `end` at 1."""
    return jnp.asarray((1 - share) * start + share * end)


def interpolate(y: Track, start: Number, end: Number, t: Array, duration: Number) -> Track:
    return y.set(blend(start, end, jnp.where(t >= duration, 1, real(t) / duration)))
