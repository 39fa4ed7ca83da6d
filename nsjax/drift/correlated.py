"""Random drift that several parameters share in part, by a Gaussian copula."""

from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtr

from nsjax.domains import FINITE, ListOf
from nsjax.drift.combinators import Wrapper, stepped
from nsjax.drift.track import Track
from nsjax.random import Rng, Words


def _loadings(given: Any) -> Array:
    listed = isinstance(given, list | tuple) or getattr(given, "ndim", 0)
    return ListOf(FINITE).parse("loadings", given if listed else [given])


class Correlated(Wrapper):
    """`inner`, whose normal and uniform draws lean on factors that every parameter of the instance shares.

    Two such updates' normal draws have the correlation `sum(loadings * other_loadings)`. At `[1]` they are
    the same draws, so random schedulers fire together and regimes switch together.
    """

    loadings: Any = eqx.field(default=1.0, converter=_loadings)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return stepped(self.inner, y, t, _Leaning(rng.seed, rng.counter, "", rng.name, self.loadings))

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield (self.loadings**2).sum() <= 1 + 1e-6, "the squares of the loadings must sum to at most 1"


class _Leaning(Rng):
    """`own` is the path to the wrapper, and `name` the path below it, which parameters have in common."""

    own: str = eqx.field(static=True, default="")
    loadings: Any = None

    def words(self, shape: tuple[int, ...] = ()) -> Words:
        return self._plain(self.own).words(shape)

    def normal(self, shape: tuple[int, ...] = ()) -> Array:
        draw = jnp.sqrt(jnp.maximum(1 - (self.loadings**2).sum(), 0)) * self._plain(self.own).normal(shape)
        for factor, loading in enumerate(jnp.unstack(self.loadings)):
            draw += loading * self._plain(f"factor {factor}").normal(shape)
        return draw

    def uniform(self, shape: tuple[int, ...] = ()) -> Array:
        limits = jnp.finfo(self.loadings.dtype)
        return jnp.clip(ndtr(self.normal(shape)), limits.tiny, 1 - limits.epsneg)

    def uniforms(self, count: int, low: float = 0, high: float = 1) -> list[Array]:
        return [low + (high - low) * self.child(index).uniform() for index in range(count)]

    def _plain(self, root: str) -> Rng:
        return Rng(self.seed, self.counter, root + self.name)
