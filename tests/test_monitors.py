"""Notifications that come late, noisy, missed or false."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from helpers import ALWAYS, BASIC, DETAILED, KEY, advance, assert_trees_equal

import nsjax
from nsjax import Monitor
from nsjax.drift import (
    DiscreteScheduler,
    IncrementUpdate,
    PeriodicScheduler,
    RandomCategorical,
    StepWiseUpdate,
)

pytestmark = pytest.mark.usefixtures("quick_compile")

JUMPS = {"g": StepWiseUpdate(DiscreteScheduler([1, 2]), [12, 5])}


def heard(monitor, drift=JUMPS, steps=6, instances=1, **options):
    env = nsjax.make("Pendulum-v1", drift, monitor=monitor, **DETAILED | options)
    run = nsjax.rollout(env, None, KEY, instances, steps, record=("next_obs", "params"))
    return run.next_obs.env_change["g"].T, run.next_obs.delta_change["g"].T, run.params["g"].T


def test_a_perfect_monitor_changes_nothing():
    assert_trees_equal(heard(Monitor()), heard(None))


def test_delays_are_swept_and_leave_the_truth_alone():
    _, deltas, truth = jax.vmap(lambda delay: heard(Monitor(delay, max_delay=3)))(np.array([0, 3]))
    assert deltas[:, 0].tolist() == [[0, 2, -7, 0, 0, 0], [0, 0, 0, 0, 2, -7]]
    assert truth[:, 0].tolist() == [[10, 12, 5, 5, 5, 5]] * 2


@pytest.mark.parametrize(("clock", "expected"), [("episode", [0] * 6), ("lifetime", [0, 0, 0, 0, 2, -7])])
def test_a_report_outlives_an_episode_only_with_the_drift(clock, expected):
    assert heard(Monitor(3), max_episode_steps=3, clock=clock)[1][0].tolist() == expected


def test_misses_false_alarms_and_noise_have_their_rates():
    drift = {"g": IncrementUpdate(PeriodicScheduler(2), 1)}
    flags, _, _ = heard(Monitor(miss=0.3, false_alarm=0.1), drift, 100, 200)
    np.testing.assert_allclose(
        [flags[:, ::2].mean(), flags[:, 1::2].mean()], [0.7 + 0.3 * 0.1, 0.1], atol=0.015
    )
    _, deltas, truth = heard(Monitor(noise=0.5), drift, 100, 200)
    assert (10 + deltas.cumsum(1) - truth).std() == pytest.approx(0.5, rel=0.03)


def test_the_planning_model_follows_the_reports_and_holds_nothing_else():
    env = nsjax.make("Pendulum-v1", JUMPS, monitor={"g": Monitor(delay=2)}, **DETAILED)
    states = [advance(env, steps, action=[0]) for steps in (3, 4, 5)]
    assert [env.planning_model(state).state.params["g"] for state in states] == [10, 12, 5]
    other = nsjax.make(
        "Pendulum-v1", {"g": replace(JUMPS["g"], param_list=[12, 99])}, monitor=Monitor(2), **DETAILED
    )
    unheard = replace(advance(other, 4, action=[0]), physical=states[1].physical)
    assert_trees_equal(other.planning_model(unheard), env.planning_model(states[1]))


def test_a_level_still_masks_what_is_reported():
    env = nsjax.make("Pendulum-v1", JUMPS, monitor=Monitor(noise=1, false_alarm=1), **BASIC)
    state = advance(env, 3, action=[0])
    obs = env.observe(state)
    assert (obs.env_change["g"], obs.delta_change["g"], env.planning_model(state).state.params["g"]) == (
        1,
        0,
        10,
    )


def test_a_noisy_vector_is_still_one_of_probabilities():
    env = nsjax.make(
        "FrozenLake-v1", {"P": RandomCategorical(ALWAYS)}, monitor=Monitor(noise=0.3), **DETAILED
    )
    states = nsjax.rollout(env, None, KEY, 500, 1, record="final_state").final_state
    told = jax.vmap(lambda state: env.planning_model(state).state.params["P"])(states)
    assert env.dynamics.row("P").domain.contains(np.asarray(told)).all()
    assert 0.05 < abs(told - states.params["P"]).mean() < 0.3


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="drifting parameter in monitor 'm'"):
        nsjax.make("Pendulum-v1", JUMPS, monitor={"m": Monitor()})
    with pytest.raises(ValueError, match="at most 10,000"):
        Monitor(delay=10**6)
