"""What observations and actions look like."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.errors import invalid
from nsjax.numerics import real, real_dtype
from nsjax.random import Rng


@dataclass(frozen=True)
class Discrete:
    """The integers 0 to `n - 1`."""

    n: int

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int32)

    def contains(self, x: Any) -> Any:
        return (x >= 0) & (x < self.n)

    def sample(self, rng: Rng, mask: Array | None = None) -> Array:
        if mask is not None:
            return rng.choice(real(self.among(mask)))
        return (rng.uniform() * self.n).astype(self.dtype)

    def among(self, mask: Array | None) -> Array:
        """The members that `mask` leaves open. One that closes all of them counts for nothing."""
        if mask is None:
            return jnp.ones(self.n, bool)
        if mask.shape != (self.n,) or mask.dtype != bool:
            raise ValueError(f"An action mask must be {self.n} booleans; got {mask.dtype}{list(mask.shape)}")
        return mask | ~mask.any()

    def cast(self, action: Any) -> Array:
        """`action` in this space's shape and dtype. Raises if it has no such reading."""
        array = jnp.asarray(action)
        if array.shape != () or array.dtype.kind not in "iub":
            raise invalid("action", action, str(self))
        return array.astype(self.dtype)

    def accepts(self, action: Any) -> Any:
        return self.contains(action).all()

    def mend(self, action: Array) -> Array:
        """What stands in for an invalid action under `jit`: the nearest valid one."""
        return jnp.clip(action, 0, self.n - 1)

    def __str__(self) -> str:
        return f"one integer from 0 to {self.n - 1}"


@dataclass(frozen=True)
class Box:
    """Vectors of floats between `low` and `high`."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def symmetric(cls, *high: float) -> "Box":
        return cls(tuple(-bound for bound in high), high)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.low),)

    @property
    def dtype(self) -> np.dtype:
        return real_dtype()

    def contains(self, x: Any) -> Any:
        return ((x >= np.array(self.low, x.dtype)) & (x <= np.array(self.high, x.dtype))).all(-1)

    def sample(self, rng: Rng) -> Array:
        low, high = np.array((self.low, self.high), self.dtype)
        return low + (high - low) * rng.uniform(self.shape)

    def cast(self, action: Any) -> Array:
        """`action` in this space's shape and dtype. Raises if it has no such reading."""
        array = jnp.atleast_1d(real(action))
        if array.shape != self.shape:
            raise invalid("action", action, str(self))
        return array

    def accepts(self, action: Any) -> Any:
        """An action past the bounds is valid, as in Gymnasium: the dynamics clip it."""
        return (abs(action) < np.inf).all()

    def mend(self, action: Array) -> Array:
        """What stands in for an invalid action under `jit`: zero for each entry that is not finite."""
        return jnp.where(jnp.isfinite(action), action, 0)

    def __str__(self) -> str:
        return f"a vector of {len(self.low)} finite number{'s' * (len(self.low) > 1)}"


@dataclass(frozen=True)
class Matrix(Box):
    """Matrices of so many `rows`. The bounds are given row by row."""

    rows: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows, len(self.low) // self.rows

    def contains(self, x: Any) -> Any:
        return super().contains(x.reshape(*x.shape[:-2], -1))

    def __str__(self) -> str:
        return f"a matrix of {self.rows} by {self.shape[1]} finite numbers"


class MultiDiscrete(Box):
    """Vectors of whole numbers, each from 0 to its `high`."""

    @classmethod
    def of(cls, *counts: int) -> "MultiDiscrete":
        return cls((0,) * len(counts), tuple(count - 1 for count in counts))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int32)

    def sample(self, rng: Rng) -> Array:
        return (rng.uniform(self.shape) * real(np.add(self.high, 1))).astype(self.dtype)

    def cast(self, action: Any) -> Array:
        array = jnp.asarray(action)
        if array.shape != self.shape or array.dtype.kind not in "iub":
            raise invalid("action", action, str(self))
        return array.astype(self.dtype)

    def accepts(self, action: Any) -> Any:
        return (
            action.shape[-1:] == self.shape
            and ((action >= 0) & (action <= np.array(self.high, self.dtype))).all()
        )

    def mend(self, action: Array) -> Array:
        return jnp.clip(action, 0, np.array(self.high, self.dtype))

    def __str__(self) -> str:
        return f"{len(self.high)} whole numbers, from 0 to {', '.join(map(str, self.high))}"


Space = Discrete | Box
