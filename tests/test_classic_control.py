"""Classic control against Gymnasium, across the state space and with every parameter moved."""

import gymnasium
import jax
import numpy as np
import pytest
from helpers import KEY, place
from scipy import stats

import nsjax

STATE_BOUNDS = {
    "CartPole-v1": ([-2.5, -3, -0.25, -3], [2.5, 3, 0.25, 3]),
    "Acrobot-v1": ([-np.pi, -np.pi, -4 * np.pi, -9 * np.pi], [np.pi, np.pi, 4 * np.pi, 9 * np.pi]),
    "MountainCar-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "MountainCarContinuous-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "Pendulum-v1": ([-10, -8], [10, 8]),
}
CASES = [
    *((id, {}) for id in STATE_BOUNDS),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
    ("MountainCarContinuous-v0", {"goal_velocity": 0.03}),
    ("Pendulum-v1", {"g": 2.0}),
]


def gymnasium_step(env, params, physical, action):
    env.reset(seed=0)
    for name, value in params.items():
        setattr(env, name, value)
    if "masspole" in params:
        env.total_mass, env.polemass_length = env.masspole + env.masscart, env.masspole * env.length
    env.state = physical.copy()
    return env.step(action)[:3]


@pytest.mark.parametrize(("id", "options"), CASES)
def test_one_step_equals_gymnasiums(id, options, x64):
    count, rng = 1500, np.random.default_rng(0)
    reference, env = gymnasium.make(id, **options).unwrapped, nsjax.make(id, **options)
    params = {name: getattr(reference, name) * rng.uniform(0.7, 1.4, count) for name in env.params}
    if id == "Acrobot-v1":
        params["dt"] /= 4  # At full speed a longer step is unstable, and magnifies rounding without limit.
    physical = rng.uniform(*STATE_BOUNDS[id], (count, len(STATE_BOUNDS[id][0])))
    space = env.action_space
    actions = rng.uniform(-3, 3, (count, 1)) if space.shape else rng.integers(space.n, size=count)

    def ours(params, physical, action):
        env = nsjax.make(id, params=params, **options)
        return env.step(place(env.reset(KEY)[0], physical), action)[1]

    step = jax.jit(jax.vmap(ours))(params, physical, actions)
    expected = [
        gymnasium_step(
            reference, {name: values[i] for name, values in params.items()}, physical[i], actions[i]
        )
        for i in range(count)
    ]
    obs, reward, terminated = map(np.array, zip(*expected, strict=True))
    tolerance = 2e-7 if x64 else 5e-5  # Gymnasium's observations are float32.
    np.testing.assert_allclose(step.obs.state, obs, tolerance, tolerance)
    np.testing.assert_allclose(step.reward, reward, tolerance, tolerance)
    np.testing.assert_array_equal(step.terminated, terminated)
    assert terminated.any() or id == "Pendulum-v1"


@pytest.mark.parametrize(("id", "options"), CASES)
def test_defaults_spaces_and_limits_are_gymnasiums(id, options):
    reference, env = gymnasium.make(id, **options), nsjax.make(id, **options)
    assert env.params == pytest.approx({name: getattr(reference.unwrapped, name) for name in env.params})
    assert env.max_episode_steps == reference.spec.max_episode_steps
    for ours, theirs in (
        (env.observation_space, reference.observation_space),
        (env.action_space, reference.action_space),
    ):
        for bound in ("low", "high") if theirs.shape else ("n",):
            np.testing.assert_allclose(getattr(ours, bound), getattr(theirs, bound), 1e-6)


def test_there_are_21_parameters():
    assert sum(len(nsjax.make(id).params) for id in STATE_BOUNDS) == 21


@pytest.mark.parametrize("id", STATE_BOUNDS)
def test_the_start_distribution_is_gymnasiums(id):
    reference = gymnasium.make(id)
    theirs = np.array([reference.reset(seed=seed)[0] for seed in range(2000)])
    ours = np.asarray(jax.vmap(nsjax.make(id).reset)(jax.random.split(KEY, 2000))[1].obs.state)
    for a, b in zip(ours.T, theirs.T, strict=True):
        assert stats.ks_2samp(a, b, method="asymp").pvalue > 1e-3
