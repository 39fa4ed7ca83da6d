"""Drift that is made of other drift, follows the state, or comes from a file."""

import jax
import numpy as np
import pytest
from helpers import ALWAYS, DETAILED, KEY, carrier, path, states_over

import nsjax
from nsjax.analysis import ClairvoyantOracle, optimal_q_values
from nsjax.drift import (
    Budget,
    Chain,
    Clip,
    Correlated,
    CyclicUpdate,
    DecrementUpdate,
    DistributionDecrementUpdate,
    DistributionStepWiseUpdate,
    EpisodeScheduler,
    IncrementUpdate,
    Intended,
    PeriodicScheduler,
    RandomScheduler,
    RandomWalk,
    RegimeSwitching,
    RegionScheduler,
    Replay,
    StateScheduler,
    StepWiseUpdate,
    read_series,
)

pytestmark = pytest.mark.usefixtures("quick_compile")

THIRD = PeriodicScheduler(3, start=1)


@pytest.mark.parametrize(
    ("update", "values", "changed"),
    [
        (
            Chain([IncrementUpdate(THIRD, 1), CyclicUpdate(PeriodicScheduler(4), [1, 2])]),
            [1, 1, 1, 2, 2, 2, 3],
            "1001101",
        ),
        (Chain([StepWiseUpdate(THIRD, [5]), IncrementUpdate(THIRD, 1)]), [10, 10, 10, 6, 6, 6, 7], "0001001"),
        (Clip(IncrementUpdate(ALWAYS, 2), high=15), [12, 14, 15, 15], "1111"),
        (Clip(IncrementUpdate(THIRD, 2), high=5), [10, 10, 10, 5], "0001"),
        (Budget(CyclicUpdate(ALWAYS, [12, 9]), 7), [12, 9, 11, 11, 11], "11100"),
        (Replay([1, 2, 2, 3]), [1, 2, 2, 3, 3], "11010"),
        (Replay([1, 2], hold=2, loop=True), [1, 1, 2, 2, 1], "10101"),
        (RegimeSwitching(ALWAYS, [0, 10, 5], [[1, 0, 0], [0, 0, 1], [1, 0, 0]]), [5, 0, 0], "110"),
    ],
)
def test_paths_worked_out_by_hand(update, values, changed):
    env, name = carrier(update)
    states = states_over(env, len(values))
    np.testing.assert_allclose(states.params[name], values, rtol=1e-6)
    assert "".join(map(str, np.int32(states.truth.changed[name]))) == changed


def test_vectors():
    floor = Intended(Clip(DecrementUpdate(ALWAYS, 0.4), low=0.4))
    np.testing.assert_allclose(path(floor, 2), [[0.6, 0.2, 0.2], [0.4, 0.3, 0.3]], atol=1e-6)
    spent = Budget(DistributionDecrementUpdate(ALWAYS, 0.2), 0.45)
    np.testing.assert_allclose(path(spent, 3)[:, 0], [0.8, 0.7, 0.7], atol=1e-6)
    env, _ = carrier(Replay(np.array([[0.8, 0.1, 0.1]])))
    assert states_over(env, 1).truth.delta["P"] == pytest.approx(0.3)


def test_a_refused_change_costs_nothing_of_a_budget():
    env = nsjax.make("CartPole-v1", {"masscart": Budget(StepWiseUpdate(ALWAYS, [-1, 3, 9]), 3)})
    assert states_over(env, 3).params["masscart"].tolist() == [1, 3, 4]


def test_wrapping_keeps_the_draws_and_a_budget_is_spent_exactly():
    walk = RandomWalk(RandomScheduler(0.5))
    free, held = path(walk, 200), path(Budget(Clip(Chain([walk])), 20), 200)
    np.testing.assert_array_equal(held[:10], free[:10])
    assert abs(np.diff([10, *held])).sum() == pytest.approx(20, rel=1e-5)


def test_regimes_follow_their_matrix():
    values = path(RegimeSwitching(ALWAYS, [10, 20], [[0.9, 0.1], [0.3, 0.7]]), 20_000)
    left = [(values[1:] != value)[values[:-1] == value].mean() for value in (10, 20)]
    np.testing.assert_allclose(left, [0.1, 0.3], atol=0.02)


def test_correlations_are_the_products_of_loadings():
    walk, loadings = (
        RandomWalk(ALWAYS, sigma=1e-3),
        {"gravity": [1, 0], "length": [0.6, 0.8], "masscart": [0, -0.5]},
    )
    drift = {name: Correlated(Clip(walk) if name == "length" else walk, x) for name, x in loadings.items()}
    deltas = np.array(list(states_over(nsjax.make("CartPole-v1", drift), 10_000).truth.delta.values()))
    np.testing.assert_allclose(np.corrcoef(deltas), [[1, 0.6, 0], [0.6, 1, -0.4], [0, -0.4, 1]], atol=0.03)
    np.testing.assert_allclose(deltas.std(1), 1e-3, rtol=0.03)


def test_fully_correlated_schedulers_fire_together():
    shock = Correlated(IncrementUpdate(RandomScheduler(0.2), 0.01))
    changed = states_over(nsjax.make("CartPole-v1", {"gravity": shock, "length": shock}), 5000).truth.changed
    np.testing.assert_array_equal(*changed.values())
    assert changed["length"].mean() == pytest.approx(0.2, abs=0.02)


def test_changes_at_episode_boundaries():
    drift = {"g": IncrementUpdate(EpisodeScheduler(2), 1)}
    env = nsjax.make("Pendulum-v1", drift, max_episode_steps=2, clock="lifetime")
    assert nsjax.rollout(env, None, KEY, 1, 10).params["g"].ravel().tolist() == [10] * 4 + [11] * 4 + [12] * 2


@pytest.mark.parametrize("trigger", [StateScheduler(lambda cell: cell == 14), RegionScheduler(14, 14)])
def test_the_lake_turns_slippery_just_before_the_goal(trigger):
    env = nsjax.make("FrozenLake-v1", {"P": Chain([DistributionStepWiseUpdate(trigger, [[0, 0.5, 0.5]])])})
    state, chances = env.reset(KEY)[0], []
    for action in (1, 1, 2, 1, 2, 2):
        state, _ = env.step(state, action)
        chances.append(state.params["P"][0])
    assert (chances, bool(state.terminated)) == ([1, 1, 1, 1, 1, 0], False)
    with pytest.raises(ValueError, match="follows the state"):
        ClairvoyantOracle().value(env, KEY)


@pytest.mark.parametrize(
    ("id", "name", "action", "gain"),
    [
        ("CartPole-v1", "step_reward", 0, 1),
        ("Acrobot-v1", "step_reward", 0, 1),
        ("MountainCar-v0", "step_reward", 0, 1),
        ("MountainCarContinuous-v0", "fuel_cost", [0.5], -0.25),
        ("Pendulum-v1", "torque_cost", [2], -4),
        ("CliffWalking-v1", "reward_H", 1, 1),
        ("CliffWalking-v1", "reward_S", 1, 0),
        ("InvertedDoublePendulum-v5", "healthy_reward", [0], 1),
    ],
)
def test_rewards_drift(id, name, action, gain):
    options = {"backend": "mujoco"} if id.endswith("v5") else {}
    env = nsjax.make(id, {name: IncrementUpdate(ALWAYS, 1)}, **options)
    drifting, still = (each.step(env.reset(KEY)[0], action)[1].reward for each in (env, env.freeze()))
    assert drifting - still == pytest.approx(gain, abs=1e-4)


def test_a_drifted_reward_reaches_the_exact_model():
    env = nsjax.make(
        "FrozenLake-v1", {"reward_G": IncrementUpdate(ALWAYS, 1)}, max_episode_steps=10, **DETAILED
    )
    assert ClairvoyantOracle().value(env, KEY) == 11
    assert optimal_q_values(env, {"reward_G": 3})[14].max() == 3


def test_combinators_are_swept():
    def last(total):
        return states_over(carrier(Budget(Correlated(IncrementUpdate(ALWAYS, 1), total / 9), total))[0], 5)

    assert jax.vmap(last)(np.float32([1.5, 3])).params["force_mag"][:, -1].tolist() == [11.5, 13]


@pytest.mark.parametrize(
    "text",
    [
        "day,rate\n1,0.5\n2,-1e1\n",
        '\ufeff"day", Rate \r\n1,"0.5"\r\n\r\n2, -10 \r\n,\r\n',
        "day;rate\n1;0,5\n2;-10",
        "sep=;\nRates, monthly\nday;rate\n1;0,5\n2;-10\nTotal;-9,5",
        "rate\tday\n.5\t1\n-10\t2",
        "\nrate\n0.5\n-10\n\n",
    ],
)
def test_a_series_is_read_as_people_save_it(text, tmp_path):
    (tmp_path / "s.csv").write_bytes(text.encode())
    assert read_series(tmp_path / "s.csv", "rate").tolist() == [0.5, -10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,rates\n1,2", "Did you mean 'rates'"),
        ("day,rate\n1,2\n2,\n3,4", "line 3: rate must be a finite number"),
        ("rate\n1\n\n2", "line 3"),
        ("rate\n0,5", "more cells"),
        ("rate,rate\n1,2", "two columns"),
        ("rate", "at least one"),
    ],
)
def test_a_bad_series_names_its_cause(text, message, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_series(tmp_path / "s.csv", "rate")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Clip(DistributionDecrementUpdate(ALWAYS, 0.1), 0, 1), "Intended"),
        (lambda: Chain([]), "one or more updates"),
        (lambda: Budget(ALWAYS, 1), "must be an update"),
        (lambda: Correlated(RandomWalk(ALWAYS), [0.9, 0.9]), "at most 1"),
        (lambda: RegimeSwitching(ALWAYS, [1, 2], [[0.5, 0.4], [0, 1]]), "sum to 1"),
        (lambda: carrier(IncrementUpdate(RegionScheduler(0, 1), 1)), "from 0 to 3"),
        (lambda: carrier(IncrementUpdate(StateScheduler(lambda obs: obs > 0), 1)), r"scheduler \(4,\)"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
