"""The arithmetic and the random streams that everything else stands on."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import KEY
from jax.extend.random import threefry_2x32
from scipy import stats

from nsjax import random
from nsjax.analysis import mean_interval
from nsjax.numerics import NEVER, computed_once, remainder, sincos
from nsjax.random import Rng, seed_from, threefry

RNG = Rng(seed_from(KEY))


def test_sincos_meets_its_stated_error(x64):
    dtype, reach, error = (np.float64, 1e6, 3e-16) if x64 else (np.float32, 1000, 2e-7)
    angles = (np.random.default_rng(0).uniform(-1, 1, (3, 100_000)) * [[0.3], [7], [reach]]).astype(dtype)
    sin, cos = jax.jit(sincos)(angles)
    np.testing.assert_allclose(sin, np.sin(angles.astype(float)), rtol=0, atol=error)
    np.testing.assert_allclose(cos, np.cos(angles.astype(float)), rtol=0, atol=error)


def test_remainder_is_exact():
    rng = np.random.default_rng(0)
    times, periods = (2 ** rng.uniform(0, 31, (2, 500_000))).astype(np.int32)
    multiples = times // periods * periods
    for t in (times, multiples, np.maximum(multiples - 1, 0), NEVER - times, np.full_like(times, NEVER)):
        np.testing.assert_array_equal(jax.jit(remainder)(t, periods), t % periods)


def test_computed_once_changes_no_value_or_gradient():
    values = np.random.default_rng(0).normal(size=10_000).astype(np.float32) ** 15
    values = values[np.abs(values) > 1e-37]
    np.testing.assert_array_equal(jax.jit(computed_once)(values), values)
    assert jax.grad(lambda x: computed_once(x) ** 2)(3.0) == 6


def test_threefry_is_jaxs():
    key, counters = jax.random.bits(KEY, (2,)), jax.random.bits(jax.random.key(1), (2, 100))
    np.testing.assert_array_equal(threefry(tuple(key), tuple(counters)), threefry_2x32(key, counters))


@pytest.mark.parametrize(("draw", "law"), [(Rng.uniform, "uniform"), (Rng.normal, "norm")])
def test_draws_follow_their_law_along_every_axis(draw, law, x64):
    index = jnp.arange(20_000)
    for sample in (
        draw(RNG, index.shape),
        jax.vmap(lambda i: draw(RNG.at(i)))(index),
        jax.vmap(lambda i: draw(RNG.at(0, i)))(index),
        jax.vmap(lambda i: draw(RNG.salted(i)))(index),
    ):
        assert stats.kstest(sample, law).pvalue > 1e-3
        assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 0.03


def test_streams_are_uncorrelated():
    def draws(i):
        rng = RNG.at(i)
        named = (rng, rng.child("a"), rng.child("b"), rng.child("a").child("b"), rng.child("b").child("a"))
        return jnp.stack([*(stream.uniform() for stream in named), *rng.uniforms(4)])

    correlations = np.corrcoef(jax.vmap(draws)(jnp.arange(20_000)).T)
    np.testing.assert_allclose(correlations, np.eye(9), atol=0.03)


@pytest.mark.parametrize("word", [0, 2**31 - 1, 2**31, 2**32 - 1])
def test_the_extreme_bits_give_finite_draws_inside_the_range(word, x64, monkeypatch):
    monkeypatch.setattr(random, "threefry", lambda *_: (jnp.uint32(word),) * 2)
    assert 0 < RNG.uniform() < 1
    assert abs(RNG.normal()) < 7


def test_mean_interval_is_scipys():
    samples = np.random.default_rng(0).normal(3, 2, 12)
    mean, half_width = mean_interval(samples, 0.9)
    assert (mean - half_width, mean + half_width) == pytest.approx(
        stats.ttest_1samp(samples, 0).confidence_interval(0.9)
    )
