"""Networks. An input is a vector, or a matrix with a column for each member of a batch.

On a CPU, gradients are faster over columns than under `vmap`.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.domains import count
from nsjax.errors import invalid
from nsjax.numerics import real, real_dtype
from nsjax.random import Rng, seed_from
from nsjax.settings import Module
from nsjax.spaces import Box, Discrete, Matrix, MultiDiscrete, Space

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh}


class Linear(Module):
    """Weights of variance `gain / inputs`, and no bias to begin with. An integer input is read as one-hot."""

    weight: Array
    bias: Array

    def __init__(self, inputs: int, outputs: int, key: Array, gain: float) -> None:
        self.weight = (gain / inputs) ** 0.5 * Rng(seed_from(key)).normal((outputs, inputs))
        self.bias = jnp.zeros(outputs, real_dtype())

    def __call__(self, x: Array) -> Array:
        product = self.weight @ x if jnp.ndim(x) else self.weight[:, x]
        return product + (self.bias[:, None] if jnp.ndim(x) == 2 else self.bias)


class MLP(Module):
    """Dense layers. The outputs start at zero."""

    layers: list[Linear]
    activation: str = eqx.field(static=True)

    def __init__(
        self, inputs: int, hidden: tuple[int, ...], outputs: int, key: Array, activation: str = "relu"
    ) -> None:
        widths, gains = (inputs, *hidden, outputs), [2 if activation == "relu" else 1] * len(hidden) + [0]
        keys = jax.random.split(key, len(gains))
        self.layers = [Linear(widths[i], widths[i + 1], keys[i], gain) for i, gain in enumerate(gains)]
        self.activation = activation

    def __call__(self, x: Array) -> Array:
        for layer in self.layers[:-1]:
            x = ACTIVATIONS[self.activation](layer(x))
        return self.layers[-1](x)


class GRU(Module):
    """A gated recurrent unit (Cho et al., 2014)."""

    read: Linear
    recall: Linear

    def __init__(self, inputs: int, width: int, key: Array) -> None:
        first, second = jax.random.split(key)
        self.read, self.recall = Linear(inputs, 3 * width, first, 1), Linear(width, 3 * width, second, 1)

    def __call__(self, hidden: Array, x: Array) -> Array:
        new, old = jnp.split(self.read(x), 3), jnp.split(self.recall(hidden), 3)
        # The offset has a new unit keep most of what it holds, so that slow changes can be learned.
        relevant, kept = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1] + 2)
        return kept * hidden + (1 - kept) * jnp.tanh(new[2] + relevant * old[2])


class Perceptron(Module):
    """An `MLP` over an observation, which is scaled to [-1, 1] where it is bounded."""

    space: Space = eqx.field(static=True)
    mlp: MLP

    def __init__(self, space: Space, hidden: tuple[int, ...], outputs: int, key: Array) -> None:
        self.space, self.mlp = space, MLP(width(space), hidden, outputs, key)

    def __call__(self, observation: Array) -> Array:
        if isinstance(self.space, Discrete):
            return self.mlp(observation)
        centre, radius = extent(self.space)
        return self.mlp((observation - centre) / radius)


def widths(hidden: Any) -> tuple[int, ...]:
    """The argument `hidden`, checked."""
    if not isinstance(hidden, list | tuple):
        raise invalid("hidden", hidden, "a list of widths, such as (64, 64)")
    return tuple(count("Each width in hidden", width) for width in hidden)


def width(space: Space) -> int:
    """The length of a member as a vector, which is one-hot for an integer."""
    if isinstance(space, Matrix | MultiDiscrete):
        raise ValueError(f"Networks need flat observations and actions; got {space}")
    return space.n if isinstance(space, Discrete) else space.shape[0]


def extent(space: Box) -> tuple[Array, Array]:
    """The centre and the half-width of each entry, or 0 and 1 where it is unbounded."""
    bounds = np.array([space.low, space.high])
    low, high = np.where(np.isfinite(bounds).all(0) & (bounds[0] < bounds[1]), bounds, [[-1], [1]])
    return real((low + high) / 2), real((high - low) / 2)
