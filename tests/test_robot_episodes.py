"""Robots over whole episodes and long runs."""

import jax
import numpy as np
import pytest
from helpers import ALWAYS, KEY, assert_trees_equal
from robots import (
    DEFAULTS,
    FUSED,
    ROBOTS,
    assert_divergence_is_contained,
    drifting,
    gymnasium_steps,
    reference,
    set_parameters,
)
from scipy import stats

import nsjax
from nsjax.drift import LinearInterpolation, Update

STEPS = 40


class Leap(Update):
    """At each step, anywhere from 0.3 to 5 times `default`."""

    default: float

    def apply(self, track, time, rng):
        return track.set(self.default * 0.3 * (5 / 0.3) ** rng.uniform())


@pytest.mark.parametrize("id", ROBOTS)
def test_returns_and_lengths_are_distributed_as_gymnasiums(id):
    """Gymnasium has its own solver and float64, and every parameter doubles over the episode."""
    theirs, nominal = reference(id, newton=False), reference(id).model
    rng, returns, lengths = np.random.default_rng(0), np.zeros(100), np.zeros(100)
    for episode in range(len(returns)):
        set_parameters(theirs.model, nominal, DEFAULTS[id])
        theirs.reset(seed=episode)
        for t in range(STEPS):
            set_parameters(
                theirs.model, nominal, {name: x * (1 + t / STEPS) for name, x in DEFAULTS[id].items()}
            )
            _, reward, terminated, *_ = theirs.step(
                rng.uniform(theirs.action_space.low, theirs.action_space.high)
            )
            returns[episode] += reward
            lengths[episode] += 1
            if terminated:
                break

    drift = {name: LinearInterpolation(ALWAYS, x, 2 * x, T=STEPS) for name, x in DEFAULTS[id].items()}
    scores = nsjax.evaluate(nsjax.make(id, drift, max_episode_steps=STEPS), None, KEY, num_episodes=400)
    assert stats.ks_2samp(scores.returns, returns, method="asymp").pvalue > 1e-3
    assert stats.ks_2samp(scores.lengths, lengths, method="asymp").pvalue > 1e-3


@pytest.mark.parametrize("id", FUSED)
def test_a_long_run_under_strong_drift_never_diverges(id):
    env = nsjax.make(id, {name: Leap(ALWAYS, value) for name, value in DEFAULTS[id].items()})
    instances = 128 if "Humanoid" in id else 1024
    run = nsjax.rollout(env, None, KEY, instances, 1000, record=["truth.diverged", "totals", "final_state"])
    assert not run.truth.diverged.any()
    assert np.isfinite(run.totals.reward).all()
    assert np.isfinite(run.final_state.physical.qvel).all()


@pytest.mark.parametrize("backend", ["fused", "mujoco"])
def test_a_diverged_ant_is_ended_and_its_neighbours_are_untouched(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # C MuJoCo logs its warning to a file.
    assert_divergence_is_contained(drifting("Ant-v5", backend=backend), gymnasium_steps("Ant-v5", 100))


def test_an_instance_is_the_same_in_any_batch():
    env = drifting("Ant-v5", max_episode_steps=7)
    few, many = (nsjax.rollout(env, None, KEY, n, 20, record="final_state").final_state for n in (3, 70))
    assert_trees_equal(few.physical, jax.tree.map(lambda x: x[:3], many.physical))
