"""A batch of instances behind NumPy arrays, for the vector adapters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector.utils import batch_space
from jax import Array

from nsjax.core.batch import restarted
from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.domains import count
from nsjax.errors import invalid
from nsjax.interop import reports
from nsjax.interop.actions import Actions
from nsjax.interop.calls import Place
from nsjax.interop.gymnasium import instance, spaces
from nsjax.interop.packed import Packed
from nsjax.numerics import select


class Report(NamedTuple):
    """A step of each instance.

    Attributes:
        figures: the dynamics' part of `info`.
        restarted: whether `obs` and `info` are those of a reset.
        final: under `same_step`, the observation and `info` before any reset.
    """

    obs: Any
    reward: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]
    figures: dict[str, Any]
    restarted: Any
    final: Any = None


def no_reset(form: reports.Form, env: Env, state: State, action: Array) -> tuple[State, Report]:
    state, step, figures = reports.played_on(env, state, action)
    obs, info = instance.seen(form, env, state)
    return state, Report(obs, step.reward, step.terminated, step.truncated, info, figures, False)


def same_step(form: reports.Form, env: Env, state: State, action: Array) -> tuple[State, Report]:
    state, last = no_reset(form, env, state, action)
    ended = env.ended(state)
    state = restarted(env, state, ended)
    obs, info = instance.seen(form, env, state)
    return state, last._replace(obs=obs, info=info, restarted=ended, final=(last.obs, last.info))


def next_step(form: reports.Form, env: Env, state: State, action: Array) -> tuple[State, Report]:
    ended = env.ended(state)
    moved, step, figures = reports.stepped(env, state, action)
    # A step after the end pays nothing, so only its flags need clearing.
    state = select(ended, restarted(env, state, ended), moved)
    obs, info = instance.seen(form, env, state)
    return state, Report(
        obs, step.reward, step.terminated & ~ended, step.truncated & ~ended, info, figures, ended
    )


class Batch:
    """`rule` is `no_reset`, `same_step` or `next_step`. It runs on JAX's default device."""

    def __init__(self, env: Env, num_envs: int, form: reports.Form, rule: Callable[..., tuple]) -> None:
        self.env, self.size = reports.check_env(env), count("num_envs", num_envs)
        self.observation_space = spaces.of_observations(env, form)
        self.action_space = spaces.converted(env.action_space)
        self.observations = batch_space(self.observation_space, self.size)
        self._place = Place.current()
        self._env, self._actions = self._place.pack(env), Actions(self._place, env.action_space, self.size)
        self._begin, self._restart, self._step = (_Mapped(f, form) for f in (instance.begin, _restart, rule))
        self._states: Packed | None = None

    @property
    def states(self) -> State:
        return jax.device_put(self._begun().arrays())

    def reset(self, seeds: Sequence[int | None], chosen: np.ndarray | None = None) -> tuple[Any, dict]:
        """The `chosen` instances, by default all, begin a life if they have a seed, and else an episode."""
        if len(seeds) != self.size:
            raise invalid("seed", seeds, f"one seed, or a list of {self.size}")
        words = np.random.default_rng().integers(2**32, size=(self.size, 2), dtype=np.uint32)
        seeded = np.array([seed is not None for seed in seeds])
        for index in np.flatnonzero(seeded).tolist():
            words[index] = instance.seed_words(seeds[index])
        place, chosen = self._place, np.ones(self.size, bool) if chosen is None else chosen
        if chosen.all() and (self._states is None or seeded.all()):
            self._states, report = place.call(self._begin, self._env, place.pack(words))
        else:
            orders = place.pack((words, seeded & chosen, chosen))
            self._states, report = place.call(self._restart, self._env, self._begun(), orders)
        obs, info = report.arrays()
        return spaces.conformed(self.observations, obs), info

    def step(self, actions: Any) -> Report:
        packed = Packed(self._actions.layout, self._actions.words(actions))
        self._states, words = self._place.call(self._step, self._env, self._begun(), packed)
        report = words.arrays()
        return report._replace(obs=spaces.conformed(self.observations, report.obs))

    def final_observations(self, report: Report) -> Iterator[tuple[int, Any]]:
        """Of each instance that restarted, with its index."""
        (indices,) = report.restarted.nonzero()
        finals = spaces.members(self.observation_space, report.final[0], indices)
        return zip(indices.tolist(), finals, strict=True)

    def pictures(self) -> list[np.ndarray]:
        states = self._begun().arrays()
        rows = (jax.tree.map(lambda x, at=index: x[at], states) for index in range(self.size))
        return [instance.picture(self.env, state) for state in rows]

    def _begun(self) -> Packed:
        if self._states is None:
            raise ResetNeeded("Reset every instance first")
        return self._states


@dataclass(frozen=True)
class _Mapped(instance.Formed):
    def __call__(self, *arguments: Any) -> tuple:
        env, *batches = arguments
        return jax.vmap(partial(self.function, self.form, env))(*batches)


def _restart(form: reports.Form, env: Env, state: State, orders: tuple[Array, ...]) -> tuple[State, tuple]:
    seed, seeded, chosen = orders
    state = select(seeded, instance.born(env, seed), restarted(env, state, chosen))
    return state, instance.seen(form, env, state)
