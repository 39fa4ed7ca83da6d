"""An update that has a part in a user's Python, as one of nsjax's.

A wrapper that is stepped from Python asks its own object, and hands the answer in. Compiled loops, such as a
search or a batch, call back. They may step one state many times, so each call works on a copy of the object.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax import drift
from nsjax.errors import invalid
from nsjax.interop.callbacks import in_python, shelf
from nsjax.interop.ns_gym.protocols import UpdateFn, reseeded
from nsjax.numerics import on_device, real
from nsjax.random import Rng


class Answer(NamedTuple):
    value: Any
    fired: Any
    delta: Any


class Memory(NamedTuple):
    """The object's number on the shelf, how often it has been asked, and the size of its last change."""

    number: Any
    calls: Any
    delta: Any


class Hosted(drift.Update):
    """`first` is the number of the object that an instance begins with."""

    first: Array
    answer: Answer | None = None

    def initial_memory(self, value: Array) -> Memory:
        return Memory(self.first, jnp.int32(0), real(0))

    def apply(self, y: drift.Track, t: Array, rng: Rng) -> drift.Track:
        answer, number = self.answer, y.memory.number
        if answer is None:
            like = Answer(y.value, jnp.bool(False), real(0)), number
            answer, number = in_python(_ask_a_copy, like, number, y.value, t, rng.words())
        memory = Memory(number, y.memory.calls + 1, answer.delta)
        return y.set(answer.value).remember(memory).skip(~answer.fired)

    def unfired(self, before: drift.Track, proposed: drift.Track) -> drift.Track:
        return before.remember(proposed.memory._replace(delta=real(0)))

    def size_of_change(self, before: drift.Track, after: drift.Track) -> Array:
        return jnp.where(after.memory.calls == before.memory.calls, 0, after.memory.delta)


class HostedDistribution(Hosted):
    ndim = 1


def hosted(shape: tuple[int, ...], number: int) -> Hosted:
    kind = HostedDistribution if shape else Hosted
    return kind(drift.ContinuousScheduler(), on_device(number, np.int32))


def ask(update: UpdateFn, value: Any, t: int) -> Answer:
    vector = isinstance(value, np.ndarray)
    answer = Answer(*update(value.tolist() if vector else value, t))
    if answer.value is None or np.size(answer.value) != np.size(value):
        valid = f"{len(value)} probabilities" if vector else "one number"
        raise invalid(f"What {type(update).__name__} gives", answer.value, valid)
    return answer


def _ask_a_copy(number: int, value: Any, t: int, words: tuple[int, int]) -> tuple[Answer, int]:
    update = reseeded(shelf.get(number), np.random.SeedSequence(words))
    return ask(update, value, t), shelf.put(update)
