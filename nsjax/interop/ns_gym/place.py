"""Where the drop-in computes, and how it refuses a setting."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from nsjax.interop.calls import Place


class SettingError(ValueError, AssertionError):
    """nsjax raises the first of these for a bad setting, and NS-Gym the second."""


@functools.cache
def place() -> Place:
    """On the CPU in float64, as NS-Gym is. Its programs count on probabilities that sum to 1 so closely."""
    return Place(jax.local_devices(backend="cpu")[0], x64=True)


@contextmanager
def building() -> Iterator[None]:
    """For making nsjax's objects."""
    try:
        with place().active():
            yield
    except ValueError as error:
        raise SettingError(*error.args) from None
