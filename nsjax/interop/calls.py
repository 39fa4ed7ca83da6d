"""Functions compiled to take and give packed trees, for calls from Python that cost microseconds."""

import copy
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxlib import xla_client

from nsjax.interop.packed import KEPT, Layout, Packed
from nsjax.numerics import default_device, real_dtype


class Place(NamedTuple):
    """A device and a precision, whatever JAX's settings are when it is used."""

    device: Any
    x64: bool

    @classmethod
    def current(cls, platform: str | None = None) -> "Place":
        """JAX's present precision, on a `platform` or else on its default device."""
        device = jax.local_devices(backend=platform)[0] if platform else default_device()
        return cls(device, real_dtype() == np.float64)

    @contextmanager
    def active(self) -> Iterator[None]:
        with jax.enable_x64(self.x64), jax.default_device(self.device):
            yield

    def put(self, words: np.ndarray) -> Array:
        return jax.device_put(words, _runner(self.device))

    def pack(self, tree: Any) -> Packed:
        with jax.enable_x64(self.x64):
            layout = Layout.of(tree)
        return Packed(layout, self.put(layout.write(tree)))

    def call(self, function: Callable[..., tuple], *arguments: Packed) -> list[Packed]:
        """`function` must give a tuple. It is compiled once for the layouts of these arguments."""
        layouts, words = zip(*arguments, strict=True)
        run, results = _compiled(self, function, layouts)
        return list(map(Packed, results, run(*words)))

    def __deepcopy__(self, memo: dict) -> "Place":
        return self


class Stepper:
    """One instance, which `function(env, state, action) -> (state, report)` moves on.

    Each array that a call gives costs a sixth of a step, so the report and the state share one.
    """

    def __init__(
        self, place: Place, function: Callable[..., tuple], env: Packed, state: Packed, actions: Layout
    ) -> None:
        self._place, self._function, self._actions = place, function, actions
        self.env, self.state = env, state

    @property
    def state(self) -> Packed:
        if self._state is None:
            self._state = Packed(self._layout, np.asarray(self._words)[self._report.size :])
        return self._state

    @state.setter
    def state(self, state: Packed) -> None:
        self._state, self._layout, self._words = state, state.layout, None

    def step(self, action: Any) -> Any:
        """From the action's words to the report. `env` may be replaced between steps by one of its layout."""
        if self._words is None:
            layouts = self.env.layout, self._layout, self._actions
            self._run, self._report = _joined(self._place, self._function, layouts)
            self._words = np.concatenate([np.zeros(self._report.size, np.uint32), self.state.words])
        self._words, self._state = self._run(self.env.words, self._words, action), None
        return self._report.read(self._words)

    def __deepcopy__(self, memo: dict) -> "Stepper":
        return copy.copy(self)


def forget() -> None:
    """Lets go of the compiled functions, which `jax.clear_caches` does not reach."""
    _compiled.cache_clear()
    _joined.cache_clear()


@functools.cache
def _runner(device: Any) -> Any:
    """JAX's own CPU hands each call to another thread, and waking that takes ten times as long as a step.

    This one works in the caller's. It leaves JAX's settings alone, and no array of it reaches a program.
    """
    if device.platform != "cpu":
        return device
    return xla_client.make_cpu_client(asynchronous=False).local_devices()[0]


_first_to_compile = functools.cache(os.getpid)


def _traced(place: Place, function: Callable[..., Any], sizes: Iterable[int]) -> Any:
    if _first_to_compile() != os.getpid():
        raise RuntimeError(
            "XLA would hang in this process, which was forked from one that had compiled. "
            'Start workers by "spawn" or "forkserver", or batch with GymnasiumVectorEnv'
        )
    sharding = jax.sharding.SingleDeviceSharding(_runner(place.device))
    return jax.jit(function).trace(*(jax.ShapeDtypeStruct((n,), np.uint32, sharding=sharding) for n in sizes))


def _on_words(function: Callable[..., tuple], layouts: tuple[Layout, ...]) -> tuple[Callable, list[Layout]]:
    """`function` for words, and a list that tracing it fills with the layouts of its results."""
    results: list[Layout] = []

    def on_words(*words: Array) -> tuple[Array, ...]:
        trees = function(*itertools.starmap(Layout.unpack, zip(layouts, words, strict=True)))
        results[:] = map(Layout.of, trees)
        return tuple(itertools.starmap(Layout.pack, zip(results, trees, strict=True)))

    return on_words, results


@functools.lru_cache(KEPT)
def _compiled(
    place: Place, function: Callable[..., tuple], layouts: tuple[Layout, ...]
) -> tuple[Any, list[Layout]]:
    on_words, results = _on_words(function, layouts)
    with place.active():
        return _traced(place, on_words, [layout.size for layout in layouts]).lower().compile(), results


@functools.lru_cache(KEPT)
def _joined(place: Place, function: Callable[..., tuple], layouts: tuple[Layout, ...]) -> tuple[Any, Layout]:
    on_words, results = _on_words(function, layouts)
    env, state, action = (layout.size for layout in layouts)
    with place.active():
        step = jax.extend.core.jaxpr_as_fun(_traced(place, on_words, (env, state, action)).jaxpr)
        report = results[1]

        def joined(env: Array, words: Array, action: Array) -> Array:
            return jnp.concatenate(step(env, words[report.size :], action)[::-1])

        return _traced(place, joined, (env, report.size + state, action)).lower().compile(), report
