"""Pytrees as single vectors of 32-bit words.

A call from Python pays for each array that it passes, and a state has dozens. Words also carry float64
through a program that has JAX's 64-bit mode off.
"""

import functools
import math
import struct
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

KEPT = 256
"""How many layouts, and how many compiled functions, are remembered."""

_FEW = 64
"""So many words or fewer are packed by one kernel."""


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
            _as_words(jnp.asarray(leaf, slot.stored).ravel())
            for leaf, slot in zip(self._structure.flatten_up_to(tree), self._slots, strict=True)
        ]
        if not 0 < self.size <= _FEW:
            return jnp.concatenate([jnp.zeros(0, jnp.uint32), *parts])
        # XLA gives each part of a concatenation a kernel, and shares more than eight out between threads.
        words = (jnp.broadcast_to(word, self.size) for part in parts for word in jnp.unstack(part))
        return jax.lax.select_n(jnp.arange(self.size, dtype=jnp.int32), *words)

    def write(self, tree: Any) -> np.ndarray:
        """As `pack`, on the host."""
        words = np.empty(self.size, np.uint32)
        for leaf, slot in zip(self._structure.flatten_up_to(tree), self._slots, strict=True):
            words[slot.span].view(slot.stored)[:] = np.ravel(leaf)
        return words

    def unpack(self, words: Any) -> Any:
        """The tree, from traced words or NumPy's. NumPy's leaves may be views."""
        leaves = [
            _from_words(words[span], stored).reshape(shape).astype(dtype, copy=False)
            for shape, dtype, stored, span in self._slots
        ]
        return self._structure.unflatten(leaves)

    def read(self, words: Any) -> Any:
        """The tree, from words on a CPU, with Python's numbers for scalars and new arrays for the rest."""
        leaves = list(self._format.unpack_from(words))
        for place, (shape, dtype, stored, _) in self._arrays:
            leaves[place] = np.ndarray(shape, stored, leaves[place]).astype(dtype)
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


_layout = functools.lru_cache(KEPT)(Layout)


def _type_of(leaf: Any) -> np.dtype:
    dtype = jax.dtypes.canonicalize_dtype(jnp.result_type(leaf), allow_extended_dtype=True)
    if not isinstance(dtype, np.dtype):
        raise ValueError(f"An adapter cannot hold an array of {dtype}; keep jax.random.key_data(key) instead")
    return dtype


def _as_words(vector: Array) -> Array:
    if vector.dtype.itemsize == 4:
        return vector.view(jnp.uint32)
    # XLA turns a `view` of another width into a reduction, and each of those slows every call.
    bits = vector.view(jnp.uint64)
    return (bits[:, None] >> np.array([0, 32], np.uint64)).astype(jnp.uint32).ravel()


def _from_words(words: Any, dtype: np.dtype) -> Any:
    if dtype.itemsize == 4 or isinstance(words, np.ndarray):
        return words.view(dtype)
    low, high = words.reshape(-1, 2).astype(jnp.uint64).T
    return (low | high << 32).view(dtype)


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
