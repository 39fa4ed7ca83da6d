"""Grid worlds against NS-Gym's recorded tables and Gymnasium's own."""

from dataclasses import replace

import gymnasium
import jax
import numpy as np
import pytest
import traces
from helpers import ALWAYS, KEY, place
from scipy import stats

import nsjax
from nsjax.drift import DistributionDecrementUpdate, DistributionNoUpdate


def table_of(env, params=None):
    """`[cell, action, slip entry]` gives (probability, next cell, reward, terminated)."""
    return np.stack(env.dynamics.transitions(params or env.params), -1)


def next_cells(env, cell, action, count=20_000):
    def one(key):
        return env.step(place(env.reset(key)[0], cell), action)[1].obs.state

    return np.asarray(jax.jit(jax.vmap(one))(jax.random.split(KEY, count)))


@traces.cases("grid_worlds.json")
def test_replay(case, x64):
    env, tolerance = traces.build(case["spec"]), 1e-13 if x64 else 1e-6
    state, step = env.reset(KEY)
    assert step.obs.state == case["initial_state"]
    for name, value in case["initial_params"].items():
        np.testing.assert_allclose(state.params[name], value, atol=tolerance)

    tabulate = jax.jit(type(env.dynamics).transitions)
    for cell, action, recorded in zip(case["states"], case["actions"], case["steps"], strict=True):
        state, step = env.step(replace(place(state, cell), terminated=np.False_), action)
        traces.assert_drift_matches(state, step, recorded, tolerance)
        table = np.stack(tabulate(env.dynamics, state.params), -1)
        np.testing.assert_allclose(table[cell, action], recorded["transitions"], tolerance, tolerance)
        possible = [outcome for probability, *outcome in table[cell, action].tolist() if probability > 0]
        assert [step.obs.state, step.reward, step.terminated] in possible

    for cell, outcomes in case.get("outcomes", {}).items():
        np.testing.assert_allclose(table[int(cell), ..., 1:], outcomes, tolerance)


@pytest.mark.parametrize(
    "options",
    [
        {"map_name": "4x4"},
        {"map_name": "8x8"},
        {"desc": ["SFHFFFG"]},
        {"desc": [["S"], ["F"], ["G"]]},
        {"desc": ["FSH", "FFF", "HFS", "FGF", "FFG"]},
    ],
)
def test_frozen_lake_equals_gymnasiums(options):
    reference = gymnasium.make("FrozenLake-v1", success_rate=0.6, **options).unwrapped
    table = table_of(nsjax.make("FrozenLake-v1", params={"P": [0.6, 0.2, 0.2]}, **options))
    for cell, action in np.ndindex(table.shape[:2]):
        ours, theirs = np.zeros((2, len(table), 2, 2))
        for merged, outcomes in ((ours, table[cell, action]), (theirs, reference.P[cell][action])):
            for probability, *outcome in outcomes:
                merged[tuple(map(int, outcome))] += probability
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_cliff_walking_equals_gymnasiums_with_its_goal_reward():
    reference = gymnasium.make("CliffWalking-v1").unwrapped
    table = table_of(nsjax.make("CliffWalking-v1", modified_rewards={"G": -1}))
    for cell, action in np.ndindex(37, 4):
        np.testing.assert_array_equal(table[cell, action, 0], reference.P[cell][action][0])


@pytest.mark.parametrize(
    ("id", "params", "cell", "action"),
    [
        ("FrozenLake-v1", {"P": [0.5, 0.4, 0.1]}, 9, 2),
        ("FrozenLake-v1", {"P": [0, 0.7, 0.3]}, 9, 0),
        ("CliffWalking-v1", {"P": [0.4, 0.3, 0.2, 0.1]}, 15, 3),
        ("CliffWalking-v1", {"P": [0.9, 0, 0.1, 0]}, 15, 0),
        ("Bridge-v0", {"P_left": [0.2, 0.7, 0.1], "P_right": [0.8, 0, 0.2]}, 19, 0),
        ("Bridge-v0", {"P_left": [0.2, 0.7, 0.1], "P_right": [0.8, 0, 0.2]}, 20, 0),
    ],
)
def test_steps_are_drawn_from_the_table(id, params, cell, action):
    env = nsjax.make(id, params=params)
    probabilities, cells = table_of(env)[cell, action].T[:2]
    counts = (next_cells(env, cell, action)[:, None] == cells).sum(0)
    possible = probabilities > 0
    assert counts[possible].sum() == 20_000
    expected = 20_000 * probabilities[possible] / probabilities.sum()
    assert stats.chisquare(counts[possible], expected).pvalue > 1e-3


def test_every_start_is_equally_likely():
    env = nsjax.make("FrozenLake-v1", desc=["SFS", "FSG"])
    cells = np.asarray(jax.vmap(env.reset)(jax.random.split(KEY, 6000))[1].obs.state)
    assert np.unique(cells).tolist() == [0, 2, 4]
    assert stats.chisquare(np.bincount(cells)[::2]).pvalue > 1e-3


@pytest.mark.parametrize("id", ["FrozenLake-v1", "CliffWalking-v1", "Bridge-v0"])
def test_a_goal_leads_to_itself_and_pays_nothing(id):
    goal = {"FrozenLake-v1": 15, "CliffWalking-v1": 47, "Bridge-v0": 16}[id]
    outcomes = table_of(nsjax.make(id, modified_rewards={"G": 5}))[goal, ..., 1:]
    assert (outcomes == [goal, 0, True]).all()


@pytest.mark.parametrize(
    "desc",
    [("SF", "HG"), [["S", "F"], ["H", "G"]], np.array(["SF", "HG"]), np.asarray(["SF", "HG"], dtype="c")],
)
def test_maps_are_read_as_people_give_them(desc):
    expected = table_of(nsjax.make("FrozenLake-v1", desc=["SF", "HG"]))
    np.testing.assert_array_equal(table_of(nsjax.make("FrozenLake-v1", desc=desc)), expected)


def test_is_slippery_gives_gymnasiums_thirds():
    np.testing.assert_allclose(nsjax.make("FrozenLake-v1", is_slippery=True).params["P"], [1 / 3] * 3)


def test_every_modified_reward_is_paid():
    """NS-Gym ignores them on Bridge, and that for the start on CliffWalking."""
    bridge = nsjax.make("Bridge-v0", modified_rewards={"H": -7, "G": 3, "F": 0.5, "S": 0.25})
    rewards = table_of(bridge)[:, :, 0, 2]
    assert [rewards[19, 0], rewards[22, 2], rewards[20, 2], rewards[21, 0]] == [-7, 3, 0.5, 0.25]
    assert table_of(nsjax.make("CliffWalking-v1", modified_rewards={"S": -5}))[24, 2, 0, 2] == -5


def test_bridge_refuses_p_beside_a_side():
    with pytest.raises(ValueError, match="either P or the pair"):
        nsjax.make("Bridge-v0", {"P": DistributionNoUpdate(ALWAYS), "P_left": DistributionNoUpdate(ALWAYS)})


def test_an_untuned_side_keeps_its_vector():
    env = nsjax.make("Bridge-v0", {"P_left": DistributionDecrementUpdate(ALWAYS, 0.2)})
    state, _ = env.step(env.reset(KEY)[0], 2)
    table = table_of(env, state.params)
    np.testing.assert_allclose(table[19, 0, :, 0], [0.8, 0.1, 0.1], 1e-6)
    np.testing.assert_array_equal(table[20, 0, :, 0], [1, 0, 0])
