"""Regret, the measures of adaptation, intervals and the stress search."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from helpers import ALWAYS, KEY

import nsjax
from benchmarks.paper import continuous_lake, single_lake, slip
from nsjax import analysis
from nsjax.analysis import ClairvoyantOracle, StaleOracle, TabularPolicy, dynamic_regret
from nsjax.drift import IncrementUpdate, RandomCategorical, RandomScheduler

pytestmark = pytest.mark.usefixtures("quick_compile")


def test_the_clairvoyant_oracle_has_no_regret():
    env = nsjax.make(
        "FrozenLake-v1", {"P": RandomCategorical(RandomScheduler(0.2))}, modified_rewards={"H": -1}
    )
    assert not dynamic_regret(env, ClairvoyantOracle(), KEY, 64).any()


def test_the_stale_oracles_regret_is_the_published_gap():
    for env, gap in (
        (single_lake(0.4, steps=1000), 0.7056 + 0.0829),
        (single_lake(0.8, hole=0, steps=1000), 0.9962 - 0.8661),
        (continuous_lake(steps=1000), 0.7056 + 0.6838),
    ):
        np.testing.assert_allclose(dynamic_regret(env, StaleOracle(), KEY, 2), gap, atol=2e-4)


def test_gaps_have_the_exact_regret_as_their_mean():
    mean, half_width = analysis.mean_interval(dynamic_regret(continuous_lake(), None, KEY, 4000), 0.999)
    assert mean == pytest.approx(0.6272 + 0.9721, abs=half_width)


def test_recorded_episodes_are_those_of_evaluate():
    env = nsjax.make("CartPole-v1", {"length": IncrementUpdate(ALWAYS, 0.01)}, clock="lifetime")
    episodes = analysis.record_episodes(env, None, KEY, 6, episodes_per_lifetime=3)
    returns = nsjax.evaluate(env, None, KEY, 6, episodes_per_lifetime=3).returns
    np.testing.assert_array_equal([episodes.reward.sum(1), episodes.changed["length"].sum(1)], [returns] * 2)
    assert episodes.params["length"][1, 0] == pytest.approx(0.51 + 0.01 * returns[0])
    with pytest.raises(ValueError, match="give a reference"):
        dynamic_regret(env, None, KEY, 2)


def test_regret_against_a_reference_is_paired():
    env = nsjax.make("CliffWalking-v1", max_episode_steps=5)
    up, right = (TabularPolicy([action] * 48) for action in (0, 1))
    assert dynamic_regret(env, right, KEY, 2, reference=up).tolist() == [495, 495]


@pytest.mark.parametrize(
    ("series", "window", "time", "kept"),
    [
        ([9, 10, 4, 6, 9.6, 2], 1, 2, 0.4),
        ([10, 10, 10, 2, 10, 10], 1, 2, 1),
        ([8, 12, 4, 6, 9, 10], 2, 2, 0.5),
        ([10, 10, 11, 9.6, 10, 10], 1, 0, 1.1),
        ([-10, -10, -15, -12, -11, -11], 1, math.inf, 0.5),
    ],
)
def test_recovery_and_return_kept_by_hand(series, window, time, kept):
    assert analysis.recovery_time(series, 2, window) == time
    assert analysis.return_kept(series, 2, window) == pytest.approx(kept)


def test_detection_by_hand():
    # The warm-up has mean 0 and deviation 1, so each 2 adds 1.5, and the third passes 4.
    alarms = analysis.cusum([-1, 0, 1, 0, 2, 2, 2, 2], threshold=4, slack=0.5, warmup=3)
    assert np.flatnonzero(alarms).tolist() == [6]
    delays, false = analysis.detection_delays([0, 1, 0, 0, 1, 0, 1, 0], [1, 0, 0, 1, 0, 0, 1, 1])
    assert (delays.tolist(), false) == ([2, math.inf, 0], 2)


def test_cusum_finds_a_shift_and_seldom_cries_wolf():
    changed = np.arange(200) == 100
    signals = np.random.default_rng(0).normal(size=(200, 200)) - 2 * changed.cumsum()
    delays, false = zip(
        *(analysis.detection_delays(changed, analysis.cusum(x)) for x in signals), strict=True
    )
    assert np.median(delays) < 8
    assert np.mean(false) < 0.2


def test_small_measures_by_hand():
    assert analysis.variation_budget([1, 3, 2]) == 3
    assert analysis.variation_budget([[1, 0, 0], [0.8, 0.1, 0.1], [1, 0, 0]]) == pytest.approx(0.6)
    assert analysis.paired_comparison([3, 5, 7, 9], [1, 5, 8, 6])[::2] == (1, 0.625)
    values = np.random.default_rng(0).normal(size=23)
    assert analysis.interquartile_mean(values) == pytest.approx(scipy.stats.trim_mean(values, 0.25))
    # In a corner, two slips stay in place.
    lake = nsjax.make("FrozenLake-v1")
    assert analysis.pamcts_bound(lake, {"P": [0.6, 0.2, 0.2]}, {"P": [0.8, 0.2, 0]}) == pytest.approx(0.2)
    assert analysis.pamcts_bound(lake, {}, {"P": slip(0.7)}) == pytest.approx(0.3)


def test_ensembles_and_contexts_by_hand():
    env = nsjax.make("CliffWalking-v1", {"reward_H": IncrementUpdate(ALWAYS, -10)}, max_episode_steps=2)
    agents = {"up": TabularPolicy([0] * 48), "right": TabularPolicy([1] * 48)}
    assert analysis.ensemble_difficulty(env, agents, KEY, 2) == (
        15,
        {"up": -2, "right": -230},
        {"up": -2, "right": -200},
    )
    assert analysis.context_matrix(list(agents.values()), [env, env.freeze()], KEY, 2).generalized == -2


@pytest.mark.parametrize("n", [10, 32])
def test_intervals_cover_as_often_as_they_say(n):
    rng = np.random.default_rng(n)
    middle = scipy.stats.expon.expect(lb=math.log(4 / 3), ub=math.log(4), conditional=True)
    skewed = [analysis.bootstrap_interval(x, resamples=500) for x in rng.exponential(size=(1000, n))]
    shared = 10 * rng.normal(size=(1000, n))
    pairs = [analysis.paired_comparison(x + 1 + rng.normal(size=n), x) for x in shared]
    assert np.mean([x.low < middle < x.high for x in skewed]) == pytest.approx(0.95, abs=0.025)
    assert np.mean([abs(x.mean - 1) < x.half_width for x in pairs]) == pytest.approx(0.95, abs=0.02)


class Tide(nsjax.Dynamics):
    """It pays the level in its first two steps, and twice its negative in the last two."""

    parameters = (nsjax.Parameter("level", 0.0, nsjax.domains.FINITE, ""),)
    action_space, observation_space = nsjax.spaces.Discrete(1), nsjax.spaces.Discrete(5)
    max_episode_steps = 4

    def reset(self, params, rng):
        return jnp.int32(0)

    def step(self, params, t, action, rng):
        return t + 1, params["level"] * jnp.where(t < 2, 1, -2), False

    def observe(self, t):
        return t


@pytest.mark.parametrize("method", ["search", "gradient"])
def test_the_stress_search_finds_the_known_worst_path(method):
    found = analysis.stress_search(nsjax.make(Tide()), None, KEY, {"level": 3}, method=method, segments=4)
    np.testing.assert_allclose(found.paths["level"], [0, 0, 3, 3], atol=0.15)
    assert found.returns.mean() == pytest.approx(-12, abs=0.3)
    assert not found.calm_returns.any()


def test_stress_on_a_lake_keeps_to_the_budget_and_has_no_gradient():
    arguments = nsjax.make("FrozenLake-v1", max_episode_steps=12), StaleOracle(), KEY, {"P": 0.4}
    found = analysis.stress_search(*arguments, segments=3, rounds=3)
    assert analysis.variation_budget([1, *found.paths["P"]]) <= 0.4 + 1e-6
    assert found.returns.mean() < 0.7 < found.calm_returns.mean()
    with pytest.raises(ValueError, match="no gradient"):
        analysis.stress_search(*arguments, method="gradient", segments=3, rounds=1)
