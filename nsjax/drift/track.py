"""The running value of one drifting parameter."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from nsjax.numerics import compensated_add, real


class Situation(NamedTuple):
    """Before a step: `obs.state`, the steps taken in this episode, and the episodes finished."""

    observation: Array
    t: Array
    episode: Array


class Track(eqx.Module):
    """What an update receives and returns. Its methods give a changed copy.

    Attributes:
        value: the parameter.
        residual: what rounding has dropped from `value`, and a later `add` makes up.
        memory: the update's own running state, any pytree.
        skipped: whether the update declined to fire.
        situation: for drift that depends on more than the time. It is `None` outside an environment.
    """

    value: Array
    residual: Array
    memory: Any = ()
    skipped: ArrayLike = False
    situation: Situation | None = None

    @classmethod
    def at(cls, value: Array, memory: Any = ()) -> Self:
        return cls(value, jnp.zeros_like(value), memory)

    def add(self, amount: ArrayLike) -> Self:
        """Move by `amount`. Steps too small for float32 to show still add up."""
        value, residual = compensated_add(self.value, self.residual, real(amount))
        return replace(self, value=value, residual=residual)

    def set(self, value: ArrayLike, where: ArrayLike = True) -> Self:
        """Jump to `value`, if `where` is true."""
        return replace(
            self,
            value=jnp.where(where, real(value), self.value),
            residual=jnp.where(where, 0, self.residual),
        )

    def approach(self, target: ArrayLike, share: ArrayLike) -> Self:
        """Move `share` of the way to `target`. A share of 1 lands on it exactly."""
        return self.add(share * (target - self.value - self.residual)).set(target, where=share == 1)

    def clip(self, low: ArrayLike, high: ArrayLike) -> Self:
        return self.set(jnp.clip(self.value, low, high), where=(self.value < low) | (self.value > high))

    def remember(self, memory: Any) -> Self:
        return replace(self, memory=memory)

    def skip(self, condition: ArrayLike) -> Self:
        """If `condition` is true, behave as if the scheduler had been silent."""
        return replace(self, skipped=condition)

    def minus(self, earlier: "Track") -> Array:
        """The change since `earlier`, with what rounding hides."""
        return (self.value - earlier.value) + (self.residual - earlier.residual)
