"""Functions compiled to take and give packed trees, for calls from Python that cost microseconds."""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jaxlib import xla_client

from nsjax.interop.packed import KEPT, Layout, Packed
from nsjax.numerics import real_dtype


class Compiled(NamedTuple):
    """`run` takes the words of each argument, and gives those of each result."""

    run: Callable[..., tuple[Array, ...]]
    results: tuple[Layout, ...]


class Place(NamedTuple):
    """A device and a precision, whatever JAX's settings are when it is used.

    Attributes:
        one_kernel: compile each function whole. That suits a few hundred operations on one instance, where
            starting XLA's kernels and threads is most of the time. It takes no callback and no robot.
    """

    device: Any
    x64: bool
    one_kernel: bool = False

    @classmethod
    def current(cls, platform: str | None = None) -> "Place":
        """JAX's present precision, on a `platform` or else on its default device."""
        device = jax.local_devices(backend=platform)[0] if platform else jax.device_put(0).device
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

    def compiled(self, function: Callable[..., tuple], *layouts: Layout) -> Compiled:
        """`function` must give a tuple. It is compiled once for these layouts."""
        return _compiled(self, function, layouts)

    def call(self, function: Callable[..., tuple], *arguments: Packed) -> list[Packed]:
        layouts, words = zip(*arguments, strict=True)
        run, results = _compiled(self, function, layouts)
        return list(map(Packed, results, run(*words)))

    def __deepcopy__(self, memo: dict) -> "Place":
        return self


@functools.cache
def _runner(device: Any) -> Any:
    """JAX's own CPU hands each call to another thread, and waking that takes ten times as long as a step.

    This one works in the caller's. It leaves JAX's settings alone, and no array of it reaches a program.
    """
    if device.platform != "cpu":
        return device
    return xla_client.make_cpu_client(asynchronous=False).local_devices()[0]


@functools.lru_cache(KEPT)
def _compiled(place: Place, function: Callable[..., tuple], layouts: tuple[Layout, ...]) -> Compiled:
    results: list[Layout] = []

    @jax.jit
    def on_words(*words: Array) -> tuple[Array, ...]:
        trees = function(*itertools.starmap(Layout.unpack, zip(layouts, words, strict=True)))
        results[:] = map(Layout.of, trees)
        return tuple(itertools.starmap(Layout.pack, zip(results, trees, strict=True)))

    @jax.jit
    def as_one_kernel(*words: Array) -> tuple[Array, ...]:
        # Traced first, so that only the call is marked, and not each operation in it.
        call = jax.make_jaxpr(on_words)(*words)
        with set_xla_metadata(xla_cpu_small_call="true", inlineable="false"):
            return tuple(jax.core.eval_jaxpr(call.jaxpr, call.consts, *words))

    sharding = jax.sharding.SingleDeviceSharding(_runner(place.device))
    shapes = [jax.ShapeDtypeStruct((layout.size,), np.uint32, sharding=sharding) for layout in layouts]
    with place.active():
        lowered = (as_one_kernel if place.one_kernel else on_words).lower(*shapes)
        return Compiled(lowered.compile(), tuple(results))


forget = _compiled.cache_clear
"""Lets go of the compiled functions, which `jax.clear_caches` does not reach."""
