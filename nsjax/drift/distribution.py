"""How a probability vector `p` of length `n` changes when its scheduler fires at time `t`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.domains import NON_NEGATIVE, POSITIVE, UNIT, ListOf, Simplex
from nsjax.drift.base import DistributionUpdate, Scheduler, seed_setting
from nsjax.drift.paths import ListUpdate, cycle_through, interpolate, step_through
from nsjax.drift.track import Track
from nsjax.errors import invalid
from nsjax.numerics import real
from nsjax.random import Rng
from nsjax.settings import Number, setting


class DistributionNoUpdate(DistributionUpdate):
    """`p`. A firing is still reported, with a delta of zero."""

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y


class DistributionIncrementUpdate(DistributionUpdate):
    """`p[0] + k`, clipped to [0, 1]. The other entries share the rest equally."""

    k: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return _shift_intended(y, self.k)


class DistributionDecrementUpdate(DistributionUpdate):
    """`p[0] - k`, clipped to [0, 1]. The other entries share the rest equally."""

    k: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return _shift_intended(y, -self.k)


class DistributionStepWiseUpdate(ListUpdate, DistributionUpdate):
    """The next vector of `update_values`, and `p` once they are used up."""

    update_values: Any = setting(ListOf(Simplex()))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return step_through(y, self.update_values)


class DistributionCyclicUpdate(ListUpdate, DistributionUpdate):
    """The next vector of `dist_list`, and the first again after the last."""

    dist_list: Any = setting(ListOf(Simplex()))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return cycle_through(y, self.dist_list)


class DistributionLinearInterpolation(DistributionUpdate):
    """`start_dist + (end_dist - start_dist) * min(t / T, 1)`"""

    start_dist: Any = setting(Simplex())
    end_dist: Any = setting(Simplex())
    T: Number = setting(POSITIVE)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return interpolate(y, self.start_dist, self.end_dist, t, self.T)


class UniformDrift(DistributionUpdate):
    """`(1 - rate) * p + rate / n`"""

    rate: Number = setting(UNIT)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.approach(1 / len(y.value), self.rate).clip(0, 1)


class TargetReversion(DistributionUpdate):
    """`p + theta * (target - p)`"""

    target: Any = setting(Simplex())
    theta: Number = setting(UNIT)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.approach(self.target, self.theta).clip(0, 1)


class RandomCategorical(DistributionUpdate):
    """A uniform draw from all probability vectors: Dirichlet(1, ..., 1)."""

    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        weights = [-jnp.log(u) for u in rng.salted(self.seed).uniforms(len(y.value))]
        return y.set(jnp.stack(weights) / sum(weights))


class LCBoundedDistributionUpdate(DistributionUpdate):
    """Towards another update's candidate, by an earth mover's distance of at most `L` a firing.

    `update_fn` builds that update from the scheduler alone. The default is `RandomCategorical`.
    """

    inner: DistributionUpdate
    L: Number = setting(NON_NEGATIVE)

    def __init__(
        self, scheduler: Scheduler, L: Number, update_fn: Callable[[Scheduler], Any] | None = None
    ) -> None:
        valid = "a function from a scheduler to a distribution update, such as lambda s: UniformDrift(s, 0.1)"
        try:
            inner = (update_fn or RandomCategorical)(scheduler)
        except TypeError as error:
            raise invalid("update_fn", update_fn, valid) from error
        if not isinstance(inner, DistributionUpdate):
            raise invalid("update_fn", update_fn, valid)
        self.scheduler, self.L, self.inner = scheduler, L, inner

    def initial_memory(self, value: Array) -> Any:
        return self.inner.initial_memory(value)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        candidate = self.inner.apply(y, t, rng)
        distance = self.size_of_change(y, candidate)
        within = distance <= self.L
        shrunk = y.add(candidate.minus(y) * (self.L / jnp.where(within, 1, distance))).clip(0, 1)
        return replace(
            candidate,
            value=jnp.where(within, candidate.value, shrunk.value),
            residual=jnp.where(within, candidate.residual, shrunk.residual),
        )


class BudgetBoundedIncrement(DistributionUpdate):
    """As `DistributionIncrementUpdate`, but it skips a change that would take the sum of deltas past `B`."""

    k: Number = setting()
    B: Number = setting(NON_NEGATIVE)

    def initial_memory(self, value: Array) -> Track:
        return Track.at(real(0))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        moved = _shift_intended(y, self.k)
        spent = y.memory.add(self.size_of_change(y, moved))
        # Rounding must not forbid the change that uses the budget up exactly.
        slack = 16 * jnp.finfo(spent.value.dtype).eps * self.B
        return moved.remember(spent).skip(spent.value > self.B + slack)


def _shift_intended(p: Track, amount: Number) -> Track:
    return with_intended(p, Track(p.value[0], p.residual[0]).add(amount))


def with_intended(p: Track, intended: Track) -> Track:
    """`p` with this first entry, clipped to [0, 1]. The others share the rest equally."""
    intended, others = intended.clip(0, 1), len(p.value) - 1
    first = jnp.arange(others + 1) == 0
    return replace(
        p,
        value=jnp.where(first, intended.value, (1 - intended.value) / others),
        residual=jnp.where(first, intended.residual, -intended.residual / others),
    )
