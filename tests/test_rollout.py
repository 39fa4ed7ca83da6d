"""Batches: what is recorded, episode boundaries, the clocks and the random streams."""

import itertools
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ALWAYS, DETAILED, KEY, assert_trees_close, assert_trees_equal
from scipy import stats

import nsjax
from nsjax.drift import (
    CyclicUpdate,
    DeterministicTrend,
    DiscreteScheduler,
    DistributionStepWiseUpdate,
    IncrementUpdate,
    LCBoundedDistributionUpdate,
    PeriodicScheduler,
    RandomCategorical,
    RandomScheduler,
    RandomWalk,
    StepWiseUpdate,
)

DRIFT = {"masspole": IncrementUpdate(ALWAYS, 0.1), "gravity": RandomWalk(PeriodicScheduler(3))}


def cartpole(**options):
    return nsjax.make("CartPole-v1", DRIFT, **DETAILED, **options)


def push_right(key, obs):
    return 1


def follow_the_pole(key, obs):
    return obs.state[2] + obs.state[3] > 0


def test_a_rollout_is_the_plain_loop():
    env = cartpole(max_episode_steps=20)
    run = nsjax.rollout(env, None, KEY, 3, 100)
    state, step = env.reset(jax.random.fold_in(KEY, 2))
    recorded = (run.obs, run.next_obs, run.reward, run.terminated, run.truncated, run.params, run.truth)
    recorded = jax.tree.map(np.asarray, recorded)
    for t, action in enumerate(run.action[:, 2]):
        seen = step.obs
        state, step = env.step(state, action)
        expected = (seen, *step, state.params, state.truth)
        assert_trees_close(jax.tree.map(lambda x, t=t: x[t, 2], recorded), expected, 1e-4)
        if step.terminated or step.truncated:
            state, step = env.next_episode(state)
    assert run.terminated[:, 2].any()
    assert run.truncated[:, 2].any()
    np.testing.assert_array_equal(run.totals.reward, run.reward.sum(0))
    np.testing.assert_array_equal(run.totals.episodes, (run.terminated | run.truncated).sum(0))


def test_an_ending_keeps_its_final_observation_and_the_next_episode_is_new():
    run = nsjax.rollout(cartpole(), push_right, KEY, 8, 100)
    ended = np.asarray(run.terminated[:-1])
    final, first = run.next_obs.state[:-1][ended], run.obs.state[1:][ended]
    assert (np.abs(final[:, 2]) > 0.209).all()
    assert (np.abs(first) < 0.05).all()
    assert len(np.unique(first[:, 0])) == len(first) > 40
    assert (run.next_obs.env_change["masspole"][:-1][ended] == 1).all()
    assert (run.obs.env_change["masspole"][1:][ended] == 0).all()
    np.testing.assert_allclose(run.params["masspole"][1:][ended], 0.2)


@pytest.mark.parametrize("id", ["FrozenLake-v1", "CliffWalking-v1"])
def test_a_reset_restores_the_slip(id):
    slip = [0.4, 0.3, 0.3, 0][: 3 + ("Cliff" in id)]
    env = nsjax.make(
        id, {"P": DistributionStepWiseUpdate(DiscreteScheduler({2}), [slip])}, max_episode_steps=3
    )
    run = nsjax.rollout(env, lambda key, obs: 0, KEY, 500, 6)
    np.testing.assert_allclose(run.params["P"][:, 0, 0], [1, 1, 0.4, 1, 1, 0.4])
    assert len(np.unique(run.next_obs.state[3])) == 1 < len(np.unique(run.next_obs.state[5]))


@pytest.mark.parametrize(
    ("options", "trend", "cycle"),
    [
        ({}, [10, 11, 13, 10, 11, 13], [1, 2, 3, 1, 2, 3]),
        ({"persistent_params": True}, [10, 11, 13, 13, 14, 16], [1, 2, 3, 4, 1, 2]),
        ({"clock": "lifetime"}, [10, 11, 13, 16, 20, 25], [1, 2, 3, 4, 1, 2]),
    ],
)
def test_what_outlives_an_episode(options, trend, cycle):
    drift = {"g": DeterministicTrend(ALWAYS, 1), "m": CyclicUpdate(ALWAYS, [1, 2, 3, 4])}
    run = nsjax.rollout(nsjax.make("Pendulum-v1", drift, max_episode_steps=3, **options), None, KEY, 1, 6)
    assert run.params["g"].ravel().tolist() == trend
    assert run.params["m"].ravel().tolist() == cycle
    assert run.obs.relative_time.ravel().tolist() == [0, 1, 2, 0, 1, 2]


def test_an_event_at_step_one_million_fires_on_the_lifetime_clock():
    env = nsjax.make(
        "CartPole-v1", {"gravity": StepWiseUpdate(DiscreteScheduler({10**6}), [20])}, clock="lifetime"
    )
    gravity = nsjax.rollout(env, None, KEY, 1, 10**6 + 100, record="params.gravity").params["gravity"][:, 0]
    assert np.flatnonzero(gravity == 20).tolist() == list(range(10**6, 10**6 + 100))


def test_a_lifetimes_drift_path_does_not_depend_on_the_agent():
    env = cartpole(clock="lifetime")
    first, second = (nsjax.rollout(env, agent, KEY, 4, 200) for agent in (None, follow_the_pole))
    assert (first.totals.episodes != second.totals.episodes).any()
    assert_trees_equal(first.params, second.params)


def test_an_episodes_drift_path_and_start_do_not_depend_on_the_agent():
    def episodes(agent):
        run = nsjax.rollout(cartpole(max_episode_steps=30), agent, KEY, 1, 200)
        starts = np.flatnonzero(run.obs.relative_time == 0)[:6]
        return (
            starts,
            np.asarray(run.params["gravity"])[starts[:, None] + np.arange(7), 0],
            run.obs.state[starts],
        )

    (times, *first), (other_times, *second) = episodes(push_right), episodes(follow_the_pole)
    assert (times != other_times).any()
    assert_trees_equal(first, second)
    assert len(np.unique(first[0][:, 0])) == 6


def test_a_parameters_path_does_not_depend_on_the_others():
    alone = nsjax.make("CartPole-v1", {"gravity": DRIFT["gravity"]}, clock="lifetime")
    paths = [
        nsjax.rollout(env, None, KEY, 2, 20).params["gravity"] for env in (alone, cartpole(clock="lifetime"))
    ]
    np.testing.assert_array_equal(*paths)


def test_an_instance_is_the_same_at_any_batch_size():
    env = nsjax.make("FrozenLake-v1", {"P": RandomCategorical(RandomScheduler())})
    small, large = (
        nsjax.rollout(env, None, KEY, n, 100, record=("obs", "action", "params")) for n in (3, 1000)
    )
    first_three = jax.tree.map(lambda x: x[:, :3], (large.obs, large.action, large.params))
    assert_trees_close((small.obs, small.action, small.params), first_three, 1e-6)


def test_a_run_continues_from_its_final_state():
    env = cartpole(clock="lifetime")
    whole, first = (nsjax.rollout(env, None, KEY, 4, steps) for steps in (60, 25))
    rest = nsjax.rollout(env, None, first.final_state, 4, 35)
    assert_trees_close(rest.obs, jax.tree.map(lambda x: x[25:], whole.obs), 1e-4)
    np.testing.assert_array_equal(first.totals.episodes + rest.totals.episodes, whole.totals.episodes)


@pytest.mark.parametrize(
    "update",
    [
        RandomCategorical(RandomScheduler(0.5)),
        LCBoundedDistributionUpdate(ALWAYS, 0.2),
        RandomCategorical(ALWAYS),
    ],
)
def test_the_key_fixes_everything_and_each_episode_is_fresh(update):
    def run(key):
        env = nsjax.make("Bridge-v0", {"P": update}, params={"P": [0.4, 0.3, 0.3]})
        return nsjax.rollout(env, lambda key, obs: 2, key, 1, 300)

    first, again, other = run(KEY), run(KEY), run(jax.random.key(1))
    assert_trees_equal(first, again)
    assert (first.obs.state != other.obs.state).any()
    assert (first.params["P"] != other.params["P"]).any()
    assert len(np.unique(first.params["P"][first.obs.relative_time == 0], axis=0)) > 10


def test_the_streams_are_independent():
    walk = RandomWalk(RandomScheduler(), sigma=0.01)
    run = nsjax.rollout(nsjax.make("CartPole-v1", {"gravity": walk, "length": walk}), None, KEY, 20_000, 2)
    draws = jax.tree.leaves((run.truth.changed, run.truth.delta, run.action))
    draws = np.concatenate([*draws, run.obs.state[0].T])
    np.testing.assert_allclose(np.corrcoef(draws), np.eye(14), atol=0.03)


def test_a_policys_key_is_fresh_and_apart_from_the_slips():
    env = nsjax.make("CliffWalking-v1", params={"P": [0.25] * 4}, max_episode_steps=1)
    run = nsjax.rollout(env, lambda key, obs: jax.random.randint(key, (), 0, 4), KEY, 50, 200)
    _, table = stats.contingency.crosstab(run.action.ravel(), (run.reward == -100).ravel())
    assert table.shape == (4, 2)
    assert stats.chisquare(table.sum(1)).pvalue > 1e-3
    assert stats.chi2_contingency(table).pvalue > 1e-3


def test_record_picks_fields_and_their_parts():
    whole = nsjax.rollout(cartpole(), None, KEY, 2, 5)
    run = nsjax.rollout(cartpole(), None, KEY, 2, 5, record=["reward", "obs.state", "params.gravity"])
    assert run.action is run.next_obs is run.final_state is run.obs.env_change is None
    assert list(run.params) == ["gravity"]
    assert_trees_close((run.reward, run.obs.state), (whole.reward, whole.obs.state))


def test_totals_alone_need_constant_memory():
    def memory(steps, record):
        run = jax.jit(partial(nsjax.rollout, agent=None, num_envs=256, num_steps=steps, record=record))
        sizes = run.lower(cartpole(), key=KEY).compile().memory_analysis()
        return sizes.temp_size_in_bytes + sizes.output_size_in_bytes

    assert memory(10**6, ()) == memory(10**3, ()) < 10**5
    assert memory(10**3, "reward") > 10**6


def test_totals_do_not_stall_in_float32():
    env = nsjax.make("FrozenLake-v1", modified_rewards=dict.fromkeys("SFHG", 0.1))
    assert nsjax.rollout(env, None, KEY, 1, 10**6, record=()).totals.reward[0] == pytest.approx(1e5, rel=1e-6)


def test_a_policy_may_be_a_network():
    class Linear(eqx.Module):
        weights: jax.Array

        def __call__(self, key, obs):
            return self.weights @ obs.state > 0

    def score(weights):
        return nsjax.evaluate(nsjax.make("CartPole-v1"), Linear(weights), KEY, 16).returns.mean()

    good, bad = jax.vmap(score)(jnp.array([[0.0, 0, 1, 1], [0, 0, -1, -1]]))
    assert good > 400 > 15 > bad


@pytest.mark.parametrize("options", [{}, {"persistent_params": True}, {"clock": "lifetime"}])
def test_evaluate_scores_the_episodes_of_a_rollout(options):
    env = nsjax.make(
        "CliffWalking-v1",
        {"P": RandomCategorical(PeriodicScheduler(4))},
        terminal_cliff=True,
        max_episode_steps=9,
        **options,
    )
    scores = nsjax.evaluate(env, None, KEY, 30, episodes_per_lifetime=3)
    run = nsjax.rollout(env, None, KEY, 10, 27)
    expected = []
    for rewards, terminated, truncated in zip(run.reward.T, run.terminated.T, run.truncated.T, strict=True):
        ends = np.flatnonzero(terminated | truncated)[:3] + 1
        expected += [
            (rewards[a:b].sum(), b - a, terminated[b - 1]) for a, b in itertools.pairwise([0, *ends])
        ]
    np.testing.assert_array_equal(np.stack(scores[:3], 1), expected)
    assert 0 < scores.terminated.sum() < 30


def test_a_random_policy_on_frozen_lake_scores_its_exact_value():
    scores = nsjax.evaluate(nsjax.make("FrozenLake-v1"), None, KEY, 200_000)
    assert stats.binomtest(int(scores.returns.sum()), 200_000, 0.01394).pvalue > 1e-3


def test_evaluate_returns_when_an_episode_would_never_end():
    scores = nsjax.evaluate(nsjax.make("CliffWalking-v1"), lambda key, obs: 0, KEY, 2)
    assert scores.lengths.tolist() == [100_000] * 2
    assert not scores.terminated.any()
