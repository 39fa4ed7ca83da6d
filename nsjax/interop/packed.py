"""Pytrees as single vectors of 32-bit words, and functions compiled to take and give them.

A call from Python pays for each array that it passes, and a state has dozens. Packed, a CartPole step
takes a tenth of the time. Words also carry float64 through a program that has JAX's 64-bit mode off.
"""

import functools
import itertools
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_KEPT = 256
"""How many layouts, and how many compiled functions, are remembered."""


class _Slot(NamedTuple):
    """Where a leaf lies. A type shorter than a word is `stored` as a longer one."""

    shape: tuple[int, ...]
    dtype: np.dtype
    stored: np.dtype
    span: slice


class Layout:
    """The structure, shapes and types of a pytree. Equal ones are one object, which is quick to look up."""

    def __init__(self, structure: Any, types: tuple[tuple[tuple[int, ...], Any], ...]) -> None:
        self._structure, self._slots, self.size = structure, [], 0
        for shape, dtype in types:
            stored = dtype if dtype.itemsize >= 4 else np.dtype("f4" if dtype.kind in "fV" else "i4")
            begin, self.size = self.size, self.size + math.prod(shape) * stored.itemsize // 4
            self._slots.append(_Slot(shape, dtype, stored, slice(begin, self.size)))

    @staticmethod
    def of(tree: Any) -> "Layout":
        leaves, structure = jax.tree.flatten(tree)
        return _layout(structure, tuple((np.shape(leaf), _type_of(leaf)) for leaf in leaves))

    def pack(self, tree: Any) -> Array:
        """The words of traced arrays."""
        parts = [
            jnp.asarray(leaf, slot.stored).ravel().view(jnp.uint32)
            for leaf, slot in zip(self._structure.flatten_up_to(tree), self._slots, strict=True)
        ]
        return jnp.concatenate([jnp.zeros(0, jnp.uint32), *parts])

    def write(self, tree: Any) -> np.ndarray:
        """As `pack`, on the host."""
        words = np.empty(self.size, np.uint32)
        for leaf, slot in zip(self._structure.flatten_up_to(tree), self._slots, strict=True):
            words[slot.span].view(slot.stored)[:] = np.ravel(leaf)
        return words

    def unpack(self, words: Any) -> Any:
        """The tree, from traced words or NumPy's. NumPy's leaves may be views."""
        leaves = [
            words[span].view(stored).reshape(shape).astype(dtype, copy=False)
            for shape, dtype, stored, span in self._slots
        ]
        return self._structure.unflatten(leaves)

    def read(self, words: Any) -> Any:
        """The tree on the host, with Python's numbers for scalars and new NumPy arrays for the rest."""
        leaves = list(self._format.unpack(np.asarray(words)))  # pyright: ignore[reportArgumentType]
        for place, (shape, dtype, stored, _) in self._arrays:
            leaves[place] = np.frombuffer(leaves[place], stored).reshape(shape).astype(dtype)
        return self._structure.unflatten(leaves)

    @functools.cached_property
    def _arrays(self) -> list[tuple[int, _Slot]]:
        return [(place, slot) for place, slot in enumerate(self._slots) if slot.shape]

    @functools.cached_property
    def _format(self) -> struct.Struct:
        def code(slot: _Slot) -> str:
            if slot.shape:
                return f"{4 * (slot.span.stop - slot.span.start)}s"
            return "?3x" if slot.dtype == bool else {"l": "q", "L": "Q"}.get(char := slot.stored.char, char)

        return struct.Struct("<" + "".join(map(code, self._slots)))


_layout = functools.lru_cache(_KEPT)(Layout)


def _type_of(leaf: Any) -> np.dtype:
    dtype = jax.dtypes.canonicalize_dtype(jnp.result_type(leaf), allow_extended_dtype=True)
    if not isinstance(dtype, np.dtype):
        raise ValueError(f"An adapter cannot hold an array of {dtype}; keep jax.random.key_data(key) instead")
    return dtype


class Packed(NamedTuple):
    """It never changes, so copies share it."""

    layout: Layout
    words: Any

    def read(self) -> Any:
        return self.layout.read(self.words)

    def arrays(self) -> Any:
        return self.layout.unpack(np.array(self.words))

    def __deepcopy__(self, memo: dict) -> Self:
        return self


class Compiled(NamedTuple):
    """`run` takes the words of each argument, and gives those of each result."""

    run: Callable[..., tuple[Array, ...]]
    results: tuple[Layout, ...]


@dataclass(frozen=True)
class Place:
    """A device and a precision, whatever JAX's settings are when it is used."""

    device: Any
    x64: bool

    @classmethod
    def current(cls, platform: str | None = None) -> Self:
        """JAX's present precision, on a `platform` or else on its default device."""
        device = jax.local_devices(backend=platform)[0] if platform else jax.device_put(0).device
        return cls(device, jax.dtypes.canonicalize_dtype(float) == np.float64)

    @contextmanager
    def active(self) -> Iterator[None]:
        with jax.enable_x64(self.x64), jax.default_device(self.device):
            yield

    def pack(self, tree: Any) -> Packed:
        with self.active():
            layout = Layout.of(tree)
        return Packed(layout, jax.device_put(layout.write(tree), self.device))

    def compiled(self, function: Callable[..., tuple], *layouts: Layout) -> Compiled:
        """`function` must give a tuple. It is compiled once for these layouts."""
        return _compiled(self, function, layouts)

    def call(self, function: Callable[..., tuple], *arguments: Packed) -> list[Packed]:
        run, results = _compiled(self, function, tuple(argument.layout for argument in arguments))
        return list(map(Packed, results, run(*(argument.words for argument in arguments))))

    def __deepcopy__(self, memo: dict) -> Self:
        return self


@functools.lru_cache(_KEPT)
def _compiled(place: Place, function: Callable[..., tuple], layouts: tuple[Layout, ...]) -> Compiled:
    results: list[Layout] = []

    def on_words(*words: Array) -> tuple[Array, ...]:
        trees = function(*itertools.starmap(Layout.unpack, zip(layouts, words, strict=True)))
        results[:] = map(Layout.of, trees)
        return tuple(itertools.starmap(Layout.pack, zip(results, trees, strict=True)))

    sharding = jax.sharding.SingleDeviceSharding(place.device)
    shapes = [jax.ShapeDtypeStruct((layout.size,), np.uint32, sharding=sharding) for layout in layouts]
    with place.active():
        return Compiled(jax.jit(on_words).lower(*shapes).compile(), tuple(results))


forget = _compiled.cache_clear
"""Lets go of the compiled functions, which `jax.clear_caches` does not reach."""
