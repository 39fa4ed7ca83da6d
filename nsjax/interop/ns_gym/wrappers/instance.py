"""One native instance that a program steps, reads, changes and copies from Python."""

import functools
import random
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nsjax.core.env import Env
from nsjax.interop.actions import Actions
from nsjax.interop.callbacks import shelf
from nsjax.interop.calls import Stepper
from nsjax.interop.ns_gym.hosted import Answer, ask
from nsjax.interop.ns_gym.place import building, place
from nsjax.interop.ns_gym.wrappers import kernels
from nsjax.interop.ns_gym.wrappers.live import Loans
from nsjax.interop.ns_gym.wrappers.updates import Updates
from nsjax.interop.packed import Layout, Packed


class Instance:
    """Its environment and its state are packed, and are replaced, never changed.

    Args:
        build: makes the environment, from the `salt` of `Updates.native`.

    Attributes:
        native: the environment as it was made, for what is static in it.
        entropy: stands for this instance's seed.
    """

    def __init__(
        self, build: Callable[[int | None], Env], updates: Updates, advance: kernels.Advance
    ) -> None:
        # Until a seeded reset the instance's seed is random. As a salt it cancels itself, so that an update
        # that was given a seed follows that alone.
        self.entropy, self.salted = secrets.randbits(31), updates.have_seeds
        with building():
            self.native = build(self.entropy)
        self.updates, self.loans, self.frozen, self.last_action = updates, Loans(), False, None
        self._build, self._advance, self._forks = build, advance, random.Random(self.entropy)
        env, self._actions = place().pack(self.native), Actions(place(), self.native.action_space)
        (state,) = place().call(kernels.begin, env, _seed(self.entropy))
        self._held, self._read = Stepper(place(), advance, env, state, self._actions.layout), (None, None)

    @property
    def state(self) -> Any:
        """The native `State`, with Python's numbers for scalars."""
        if self._read[0] is not self._held.state:
            self._read = self._held.state, self._held.state.read()
        return self._read[1]

    def restart(self, seed: int | None, start: Any) -> Any:
        """Begins an episode at `start`, and gives the state that is observed there."""
        if seed is not None:
            if self.salted:
                with building():
                    self._held.env, self.salted = place().pack(self._build(None).freeze(self.frozen)), False
            self._forks = random.Random(seed)
            (self._held.state,) = place().call(
                kernels.reseed, self._held.state, _seed(self._forks.getrandbits(64))
            )
        self.updates.restart(seed, self.native.persistent_params)
        self._held.state, seen = self._call(kernels.restart, _numbers(start))
        self.last_action = None
        self.loans.renew()
        return seen.read()

    def step(self, action: Any) -> tuple:
        """The report of `Advance`."""
        words, loans = self._actions.words(action), self.loans
        if loans:
            loans.settle()
        if self.updates.running:
            packed = Packed(self._actions.layout, words)
            self._held.state, report = self._call(self._advance, packed, self._answers())
            report = report.read()
        else:
            report = self._held.step(words)
        self.last_action = action
        if loans:
            loans.renew()
        return report

    def freeze(self, mode: bool) -> None:
        self.frozen, self._held.env = mode, place().pack(replace(self._held.env.arrays(), frozen=mode))

    def put(self, numbers: Any) -> None:
        (self._held.state,) = self._call(kernels.put, _numbers(numbers))

    def set_params(self, values: Mapping[str, Any]) -> None:
        with building():
            dynamics = self.native.dynamics.offering({*self.native.params, *values})
            parsed = {name: dynamics.row(name).domain.parse(name, value) for name, value in values.items()}
        state = self._held.state.arrays()
        residuals = {name: residual * (name not in values) for name, residual in state.residuals.items()}
        self.edit(params=state.params | parsed, residuals=residuals)

    def edit(self, **fields: Any) -> None:
        self._held.state = place().pack(replace(self._held.state.arrays(), **fields))

    def compute(self, kernel: Callable[..., tuple]) -> Any:
        """The one result of `kernel(env, state)`."""
        return self._call(kernel)[0].read()

    def search(self, kernel: Callable[..., tuple], planner: Packed) -> Any:
        """As `compute`, with a planner and a fresh seed, and with updates in Python on the shelf."""
        self.loans.settle()
        if self.updates.running:
            memories = self._held.state.arrays().memories
            for name, update in self.updates.running.items():
                memories[name] = memories[name]._replace(number=np.int32(shelf.put(update)))
            self.edit(memories=memories)
        seed = _seed(self._forks.getrandbits(64))
        return self._call(kernel, planner, seed)[0].read()

    def forked(self, kernel: Callable[..., tuple]) -> "Instance":
        """A planning copy. Copies draw their seeds from one generator, apart from the real streams."""
        self.loans.settle()
        twin, seed = object.__new__(Instance), self._forks.getrandbits(64)
        vars(twin).update(vars(self), entropy=seed, salted=False, frozen=False, _read=(None, None))
        env, state = self._call(kernel, _seed(seed))
        twin._held = Stepper(place(), self._advance, env, state, self._actions.layout)
        twin.updates, twin.loans = self.updates.forked(seed, self.native.in_sim_change), Loans()
        return twin

    def _call(self, kernel: Callable[..., tuple], *more: Packed) -> list[Packed]:
        return place().call(kernel, self._held.env, self._held.state, *more)

    def _answers(self) -> Packed:
        state = self.state
        answers = {
            name: Answer(0, False, 0) if self.frozen else ask(update, state.params[name], state.t)
            for name, update in self.updates.running.items()
        }
        layout = _answers_layout(tuple(answers), self.updates.shape)
        return Packed(layout, layout.write(answers))


@functools.cache
def _vector_layout(dtype: type, size: int) -> Layout:
    return place().pack(np.zeros(size, dtype)).layout


@functools.cache
def _answers_layout(names: tuple[str, ...], shape: tuple[int, ...]) -> Layout:
    return place().pack(dict.fromkeys(names, Answer(np.zeros(shape), False, 0.0))).layout


def _seed(bits: int) -> Packed:
    return Packed(_vector_layout(np.uint32, 2), np.array([bits], np.uint64).view(np.uint32))


def _numbers(values: Any) -> Packed:
    array = np.array(values, float, ndmin=1)
    return Packed(_vector_layout(float, array.size), array.view(np.uint32))
