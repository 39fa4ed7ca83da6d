"""What the recorded traces do not cover: random updates, NS-Gym's faults, and slow drift."""

import inspect
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ALWAYS, KEY, carrier, many_states, path, states_over
from scipy import stats

import nsjax
from nsjax import drift
from nsjax.drift import (
    BoundedRandomWalk,
    BudgetBoundedIncrement,
    ContinuousScheduler,
    DecrementUpdate,
    DeterministicTrend,
    DistributionCyclicUpdate,
    DistributionDecrementUpdate,
    DistributionIncrementUpdate,
    DistributionStepWiseUpdate,
    ExponentialDecay,
    GeometricProgression,
    IncrementUpdate,
    LCBoundedDistributionUpdate,
    LinearInterpolation,
    OrnsteinUhlenbeck,
    OscillatingUpdate,
    PeriodicScheduler,
    RandomCategorical,
    RandomWalk,
    RandomWalkWithDrift,
    RandomWalkWithDriftAndTrend,
    TargetReversion,
    UniformDrift,
    Update,
)


def paths(update, steps, start=None, count=4000):
    env, name = carrier(update, start)
    return np.asarray(many_states(env, steps, count).params[name])


def earth_movers(p, q):
    return stats.wasserstein_distance(range(len(p)), range(len(q)), p, q)


@pytest.mark.parametrize(
    ("update", "mean", "deviation"),
    [
        (RandomWalk(ALWAYS), 10, 2),
        (RandomWalk(ALWAYS, 0.5, 2), 12, 4),
        (RandomWalk(PeriodicScheduler(2), sigma=3), 10, 3 * 2**0.5),
        (RandomWalkWithDrift(ALWAYS, 1, -0.25, 0.5), 13, 1),
        (RandomWalkWithDriftAndTrend(ALWAYS, 1, -0.25, 0.5, 2), 13 + 2 * (0 + 1 + 2 + 3), 1),
        (BoundedRandomWalk(ALWAYS, 0.5, 0.5, -np.inf, 100), 12, 1),
        (OrnsteinUhlenbeck(ALWAYS, 0.5, 2, 3), 2 + 8 / 16, 3 * (1 + 1 / 4 + 1 / 16 + 1 / 64) ** 0.5),
    ],
)
def test_four_steps_of_a_random_walk_are_normal(update, mean, deviation):
    assert stats.kstest(paths(update, 4, start=10)[:, -1], stats.norm(mean, deviation).cdf).pvalue > 1e-3


def test_a_bounded_walk_piles_up_on_its_bounds():
    values = paths(BoundedRandomWalk(ALWAYS, 0, 1, 0, 1.5), 20, start=1)
    assert (values.min(), values.max()) == (0, 1.5)
    for bound, chance in ((0, stats.norm.cdf(-1)), (1.5, stats.norm.sf(0.5))):
        assert stats.binomtest((values[:, 0] == bound).sum(), len(values), chance).pvalue > 1e-3


def test_random_categorical_is_flat_dirichlet():
    draws = paths(RandomCategorical(ALWAYS), 2)
    np.testing.assert_allclose(draws.sum(-1), 1, 1e-6)
    for entry in draws.reshape(-1, 3).T:
        assert stats.kstest(entry, stats.beta(1, 2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(draws[:, 0, 0], draws[:, 1, 0])[0, 1]) < 0.05


@pytest.mark.parametrize("bound", [0, 1e-4, 0.3])
def test_the_lipschitz_bound_holds_and_is_reached(bound):
    values = path(LCBoundedDistributionUpdate(ALWAYS, bound), 200)
    steps = [earth_movers(p, q) for p, q in zip([[1, 0, 0], *values], values, strict=False)]
    assert max(steps) == pytest.approx(bound, abs=1e-6)


def test_a_lipschitz_candidate_is_kept_within_the_bound_and_shrunk_beyond_it():
    inner = partial(DistributionCyclicUpdate, dist_list=[[0.8, 0.1, 0.1], [0, 0, 1]])
    values = path(LCBoundedDistributionUpdate(ALWAYS, 0.85, inner), 2)
    np.testing.assert_allclose(values, [[0.8, 0.1, 0.1], [0.4, 0.05, 0.55]], 1e-6)


def test_a_budget_stops_the_increments(x64):
    env, _ = carrier(BudgetBoundedIncrement(ALWAYS, 0.1, 0.45), start=[0.4, 0.3, 0.3])
    states = states_over(env, 5)
    np.testing.assert_allclose(states.params["P"][:, 0], [0.5, 0.6, 0.7, 0.7, 0.7], 1e-6)
    np.testing.assert_allclose(states.truth.delta["P"], [0.15, 0.15, 0.15, 0, 0], 1e-6)
    assert states.truth.changed["P"].tolist() == [True, True, True, False, False]
    assert not states.truth.refused["P"].any()


def test_exponential_decay_follows_its_formula_unless_told_to_compound():
    documented, compounded = (path(ExponentialDecay(ALWAYS, 0.1, c), 5, start=1) for c in (False, True))
    np.testing.assert_allclose(documented, [1, 0.905, 0.819, 0.741, 0.670], atol=5e-4)
    np.testing.assert_allclose(compounded, [1, 0.905, 0.741, 0.549, 0.368], atol=5e-4)
    np.testing.assert_allclose(path(ExponentialDecay(ALWAYS, 1), 40, start=1), np.exp(-np.arange(40)), 1e-5)


def test_the_intended_probability_is_clipped_on_both_sides():
    start = [0.4, 0.3, 0.3]
    assert path(DistributionIncrementUpdate(ALWAYS, -0.6), 1, start).tolist() == [[0, 0.5, 0.5]]
    assert path(DistributionDecrementUpdate(ALWAYS, -0.7), 1, start).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    "update",
    [
        TargetReversion(ALWAYS, [0, 0, 1], 0.9),
        TargetReversion(ALWAYS, [0, 1, 0], 1),
        UniformDrift(ALWAYS, 0.013),
        DistributionDecrementUpdate(ALWAYS, 0.0007),
        LCBoundedDistributionUpdate(ALWAYS, 0.01),
        LCBoundedDistributionUpdate(ALWAYS, 0.01, lambda s: DistributionStepWiseUpdate(s, [[0, 0, 1]] * 500)),
    ],
)
def test_rounding_never_takes_a_vector_off_the_simplex(update):
    states = states_over(carrier(update, [0.7, 0.2, 0.1])[0], 200_000)
    assert not states.truth.refused["P"].any()
    np.testing.assert_allclose(states.params["P"].sum(1), 1, atol=2e-6)


@pytest.mark.parametrize(
    ("update", "start", "end"),
    [
        (IncrementUpdate(ALWAYS, 1e-7), 9.8, 9.9),
        (DecrementUpdate(ALWAYS, 1e-7), 9.8, 9.7),
        (DeterministicTrend(ALWAYS, 2e-13), 9.8, 9.9),
        (GeometricProgression(ALWAYS, 1 + 1e-8), 9.8, 9.8 * np.exp(0.01)),
        (ExponentialDecay(ALWAYS, 2e-14, compound=True), 9.8, 9.8 * np.exp(-0.01)),
        (OrnsteinUhlenbeck(ALWAYS, 1e-7, 10.8), 9.8, 10.8 - np.exp(-0.1)),
        (RandomWalk(ALWAYS, 1e-7, 1e-10), 9.8, 9.9),
        (BoundedRandomWalk(ALWAYS, 1e-7, 1e-10, 0, 20), 9.8, 9.9),
        (LinearInterpolation(ALWAYS, 9.8, 10, 2e6), 9.8, 9.9),
        (DistributionDecrementUpdate(ALWAYS, 1e-8), [1, 0, 0], [0.99, 0.005, 0.005]),
        (BudgetBoundedIncrement(ALWAYS, -2e-8, 0.015), [1, 0, 0], [0.99, 0.005, 0.005]),
        (TargetReversion(ALWAYS, [0, 1, 0], 1e-8), [1, 0, 0], [np.exp(-0.01), 1 - np.exp(-0.01), 0]),
    ],
)
def test_slow_drift_does_not_stall_in_float32(update, start, end):
    env, name = carrier(update, start, clock="lifetime")
    final = nsjax.rollout(env, None, KEY, 1, 1_000_000, record="final_state").final_state.params[name]
    assert final.dtype == np.float32
    np.testing.assert_allclose(final[0], end, rtol=0, atol=3e-6)


def test_slow_drift_survives_being_a_constant_in_the_callers_jit():
    env = nsjax.make("CartPole-v1", {"gravity": IncrementUpdate(ALWAYS, 1e-7)})
    end = jax.jit(lambda: jax.lax.scan(env.step, env.reset(KEY)[0], jnp.zeros(1_000_000, int))[0])()
    assert end.params["gravity"] == pytest.approx(9.9, abs=2e-6)
    assert end.truth.delta["gravity"] == pytest.approx(1e-7, rel=1e-4)


def test_oscillation_keeps_its_phase_where_float32_cannot_hold_the_time():
    times = np.array([1, 100, 2**24 + 1, 2**31 - 2], np.int32)
    update, zero = OscillatingUpdate(ALWAYS, 1), drift.Track.at(jnp.float32(0))
    values = jax.vmap(lambda t: update.apply(zero, t, None).value)(times)
    np.testing.assert_allclose(values, np.sin(times.astype(float)), atol=1e-6)


def test_a_users_update_with_memory_and_plain_numbers():
    class Accelerate(Update):
        rate: float

        def initial_memory(self, value):
            return 0.0

        def apply(self, y, t, rng):
            speed = y.memory + self.rate
            return y.add(speed).remember(speed)

    assert path(Accelerate(ContinuousScheduler(start=1), 1), 5, start=0).tolist() == [0, 1, 3, 6, 10]


SIGNATURES = """
NoUpdate
IncrementUpdate k
DecrementUpdate k
DeterministicTrend slope
PolynomialTrend coeffs
GeometricProgression r
ExponentialDecay decay_rate compound
OscillatingUpdate delta
SigmoidTransition a b k t0
LinearInterpolation start_val end_val T
StepWiseUpdate param_list
CyclicUpdate value_list
RandomWalk mu sigma seed
RandomWalkWithDrift alpha mu sigma seed
RandomWalkWithDriftAndTrend alpha mu sigma slope seed
BoundedRandomWalk mu sigma lo hi seed
OrnsteinUhlenbeck theta mu sigma seed
DistributionNoUpdate
DistributionIncrementUpdate k
DistributionDecrementUpdate k
DistributionStepWiseUpdate update_values
DistributionCyclicUpdate dist_list
DistributionLinearInterpolation start_dist end_dist T
UniformDrift rate
TargetReversion target theta
RandomCategorical seed
LCBoundedDistributionUpdate L update_fn
BudgetBoundedIncrement k B
"""


@pytest.mark.parametrize("line", SIGNATURES.strip().splitlines())
def test_names_and_argument_order_are_ns_gyms(line):
    name, *arguments = line.split()
    assert list(inspect.signature(getattr(drift, name).__init__).parameters) == [
        "self",
        "scheduler",
        *arguments,
    ]
