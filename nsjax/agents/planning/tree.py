"""A search tree in flat arrays of a fixed size, read by gathers and written by scatters."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.numerics import real_dtype

ROOT = 0
"""The root is no node's child, so it also marks an empty slot."""


class Tree(NamedTuple):
    """Decision nodes, each with a chance node for every action, each with slots for its outcomes.

    An outcome takes the first free slot. The last slot takes all outcomes that find no other, so a chance
    node is bounded however many there are.

    Attributes:
        statistics: `[node, action]` gives the visits and the sum of returns.
        children: `[node, action, slot]` gives a node.
        labels: `[node, action, slot]` gives the outcome that holds the slot.
    """

    statistics: Array
    children: Array
    labels: Array

    @classmethod
    def empty(cls, nodes: int, actions: int, slots: int) -> Self:
        return cls(
            jnp.zeros((nodes, actions, 2), real_dtype()),
            jnp.full((nodes, actions, slots), ROOT, jnp.int32),
            jnp.zeros((nodes, actions, slots), jnp.uint32),
        )

    def values(self, node: Array | int) -> tuple[Array, Array]:
        """Each action's visits, and its mean return or zero."""
        visits, total = jnp.unstack(_read(self.statistics, node), axis=-1)
        return visits, total / jnp.maximum(visits, 1)

    def follow(self, node: Array, action: Array, label: Array) -> tuple[Array, Array]:
        """The slot for an outcome, and the node in it."""
        children, labels = _read(self.children, node, action), _read(self.labels, node, action)
        last = len(children) - 1
        slot, child = jnp.int32(last), children[last]
        for earlier in reversed(range(last)):
            fits = (children[earlier] == ROOT) | (labels[earlier] == label)
            slot, child = jnp.where(fits, earlier, slot), jnp.where(fits, children[earlier], child)
        return slot, child

    def attach(self, node: Array, action: Array, slot: Array, label: Array, child: Array) -> Self:
        place = (node, action, slot)
        return self._replace(
            children=_write(self.children.at[place].set, child),
            labels=_write(self.labels.at[place].set, label),
        )

    def visit(self, node: Array, action: Array, returned: Array, where: Array) -> Self:
        increment = jnp.where(where, jnp.stack([1, returned]), 0)
        return self._replace(statistics=_write(self.statistics.at[node, action].add, increment))


def label_of(outcome: Any) -> Array:
    """A hash of a pytree. Two outcomes that collide only share a node."""
    leaves = [x.astype(jnp.float32 if x.dtype.kind == "f" else jnp.int32) for x in jax.tree.leaves(outcome)]
    label = jnp.uint32(0)
    for leaf in leaves:
        mixed = jax.lax.bitcast_convert_type(leaf, jnp.uint32) + label
        mixed += jnp.arange(leaf.size, dtype=jnp.uint32).reshape(leaf.shape) * np.uint32(0x9E3779B9)
        for multiplier in (0x85EBCA6B, 0xC2B2AE35):
            mixed = (mixed ^ (mixed >> 16)) * np.uint32(multiplier)
        label = mixed.sum(dtype=jnp.uint32)
    return label


def _read(array: Array, *index: Array | int) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _write(scatter: Any, value: Array) -> Array:
    return scatter(value, mode="promise_in_bounds", wrap_negative_indices=False, unique_indices=True)
