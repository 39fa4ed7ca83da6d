"""How a number `y` changes when its scheduler fires at time `t`. `N(mu, sigma)` is a normal draw."""

import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nsjax.domains import FINITE, NON_NEGATIVE, POSITIVE, Bound, ListOf
from nsjax.drift.base import Scheduler, Update, seed_setting
from nsjax.drift.paths import ListUpdate, blend, cycle_through, interpolate, step_through
from nsjax.drift.track import Track
from nsjax.numerics import is_traced, real, select, sincos
from nsjax.random import Rng
from nsjax.settings import Number, flag, setting


class NoUpdate(Update):
    """`y`. A firing is still reported, with a delta of zero."""

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y


class IncrementUpdate(Update):
    """`y + k`"""

    k: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(self.k)


class DecrementUpdate(Update):
    """`y - k`"""

    k: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(-self.k)


class DeterministicTrend(Update):
    """`y + slope * t`"""

    slope: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(self.slope * real(t))


class PolynomialTrend(Update):
    """`y + coeffs[0] * t + coeffs[1] * t**2 + ...`"""

    coeffs: Any = setting(ListOf(FINITE))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(real(t) * jnp.polyval(self.coeffs[::-1], real(t)))


class GeometricProgression(Update):
    """`y * r`"""

    r: Number = setting()
    r_residual: Number = setting(repr=False)

    def __init__(self, scheduler: Scheduler, r: Number) -> None:
        self.scheduler, self.r = scheduler, FINITE.parse("r", r)
        # float32 would round a ratio of 1 + 1e-8 to 1.
        self.r_residual = 0 if is_traced(r) else float(r) - float(self.r)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return _scale(y, self.r, growth=(self.r - 1) + self.r_residual)


class ExponentialDecay(Update):
    """`y0 * exp(-decay_rate * t)`, from the starting value `y0`. With `compound=True`, from `y` instead."""

    decay_rate: Number = setting()
    compound: bool = flag(False)

    def initial_memory(self, value: Array) -> Any:
        return () if self.compound else value

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        exponent = -self.decay_rate * real(t)
        base = y if self.compound else y.set(y.memory)
        return _scale(base, jnp.exp(exponent), growth=jnp.expm1(exponent))


class OscillatingUpdate(Update):
    """`y + delta * sin(t)`"""

    delta: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        # The phase in 2**-32 turns wraps as an int32 does, so it stays right where float32 cannot hold t.
        fraction, whole = math.modf(2**32 / math.tau)
        phase = real(t * int(whole)) + real(t) * fraction
        return y.add(self.delta * sincos(phase * (math.tau / 2**32))[0])


class SigmoidTransition(Update):
    """`a + (b - a) / (1 + exp(-k * (t - t0)))`"""

    a: Number = setting()
    b: Number = setting()
    k: Number = setting()
    t0: Number = setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.set(blend(self.a, self.b, jax.nn.sigmoid(self.k * (real(t) - self.t0))))


class LinearInterpolation(Update):
    """`start_val + (end_val - start_val) * min(t / T, 1)`"""

    start_val: Number = setting()
    end_val: Number = setting()
    T: Number = setting(POSITIVE)

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return interpolate(y, self.start_val, self.end_val, t, self.T)


class StepWiseUpdate(ListUpdate):
    """The next entry of `param_list`, and `y` once they are used up."""

    param_list: Any = setting(ListOf(FINITE))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return step_through(y, self.param_list)


class CyclicUpdate(ListUpdate):
    """The next entry of `value_list`, and the first again after the last."""

    value_list: Any = setting(ListOf(FINITE))

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return cycle_through(y, self.value_list)


class RandomWalk(Update):
    """`y + N(mu, sigma)`"""

    mu: Number = setting(default=0)
    sigma: Number = setting(NON_NEGATIVE, default=1)
    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(self.mu + self.sigma * rng.salted(self.seed).normal())


class RandomWalkWithDrift(Update):
    """`y + alpha + N(mu, sigma)`"""

    alpha: Number = setting()
    mu: Number = setting()
    sigma: Number = setting(NON_NEGATIVE)
    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(self.alpha + self.mu + self.sigma * rng.salted(self.seed).normal())


class RandomWalkWithDriftAndTrend(Update):
    """`y + alpha + slope * t + N(mu, sigma)`"""

    alpha: Number = setting()
    mu: Number = setting()
    sigma: Number = setting(NON_NEGATIVE)
    slope: Number = setting()
    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(
            self.alpha + self.slope * real(t) + self.mu + self.sigma * rng.salted(self.seed).normal()
        )


class BoundedRandomWalk(Update):
    """`clip(y + N(mu, sigma), lo, hi)`"""

    mu: Number = setting()
    sigma: Number = setting(NON_NEGATIVE)
    lo: Number = setting(Bound())
    hi: Number = setting(Bound())
    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.add(self.mu + self.sigma * rng.salted(self.seed).normal()).clip(self.lo, self.hi)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield self.lo <= self.hi, f"lo must not exceed hi; got {self.lo} and {self.hi}"


class OrnsteinUhlenbeck(Update):
    """`y + theta * (mu - y) + N(0, sigma)`"""

    theta: Number = setting()
    mu: Number = setting()
    sigma: Number = setting(NON_NEGATIVE, default=0)
    seed: Any = seed_setting()

    def apply(self, y: Track, t: Array, rng: Rng) -> Track:
        return y.approach(self.mu, self.theta).add(self.sigma * rng.salted(self.seed).normal())


def _scale(y: Track, ratio: Number, growth: Number) -> Track:
    """`y * ratio`. Near 1 the ratio's last digits are lost, so `growth = ratio - 1` is used there."""
    return select(abs(growth) < 0.5, y.add(y.value * growth), y.set(y.value * ratio))
