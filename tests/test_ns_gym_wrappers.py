"""The drop-in's wrappers: what NS-Gym does, with its faults put right."""

import copy
import json
import os
import pkgutil
import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pytest
from drop_in import ALWAYS, cartpole, deltas, lake, stepped
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import FlattenObservation, RecordEpisodeStatistics, TransformReward
from helpers import BASIC, DETAILED, KEY, compiles_nothing

import nsjax
from nsjax.interop.ns_gym import base, schedulers, wrappers
from nsjax.interop.ns_gym import update_functions as updates

pytestmark = pytest.mark.usefixtures("quick_compile")


def walk(**keywords):
    return {"gravity": updates.RandomWalk(schedulers.RandomScheduler(0.7, **keywords), sigma=0.1, **keywords)}


def bridge(drift, **keywords):
    return wrappers.NSBridgeWrapper(gymnasium.make("ns_gym/Bridge-v0"), drift, **keywords)


def test_importing_gives_the_submodules_and_bridge_and_starts_nothing():
    program = """
import sys, gymnasium
from nsjax.interop import ns_gym
from jax._src import xla_bridge
print(xla_bridge.backends_are_initialized())
print(ns_gym.benchmark_algorithms.MCTS.__name__, ns_gym.evaluate.PAMCTS_Bound.__name__)
print(gymnasium.make("ns_gym/Bridge-v0").reset()[0], {"mujoco", "torch", "matplotlib"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["False", "MCTS", "PAMCTS_Bound", "20", "set()"]


@pytest.mark.parametrize(
    "name",
    [
        "benchmark_algorithms.MCTS:MCTS",
        "benchmark_algorithms.DDQN.DDQN:DQNAgent",
        "benchmark_algorithms.rats:RATS",
        "envs.Bridge:Bridge",
        "evaluate.run_experiment:run_experiment",
        "update_functions.single_param:RandomWalk",
        "wrappers.classic_control:ConstraintViolationWarning",
        "wrappers.toy_text:NSFrozenLakeWrapper",
    ],
)
def test_names_import_from_ns_gyms_files(name):
    assert pkgutil.resolve_name(f"nsjax.interop.ns_gym.{name}").__name__ == name.partition(":")[2]


@pytest.mark.parametrize("scalar_reward", [True, False])
def test_the_reward_is_a_number_and_a_record(scalar_reward):
    env = RecordEpisodeStatistics(cartpole(scalar_reward=scalar_reward, **BASIC))
    env.reset(seed=0)
    obs, reward, terminated, *_ = env.step(0)
    assert (reward + 1, reward.reward, json.dumps(reward)) == (2.0, 1.0, "1.0")
    assert isinstance(reward, base.Reward)
    for kept in (reward, copy.deepcopy(reward)):
        assert (kept.env_change, kept.delta_change, kept.relative_time) == (
            {"masspole": 1},
            {"masspole": 0},
            1,
        )
    while not terminated:
        obs, _, terminated, _, info = env.step(0)
    assert info["episode"]["r"] == obs["relative_time"]


def test_gymnasiums_wrappers_and_vectors_take_it():
    envs = gymnasium.vector.SyncVectorEnv([lambda: FlattenObservation(lake(**DETAILED))] * 2)
    envs.reset(seed=0)
    obs, *_, info = envs.step([0, 0])
    np.testing.assert_allclose(obs[:, :4], [[0.3, 0, 1, 1]] * 2)
    np.testing.assert_allclose(info["Ground Truth Delta Change"]["P"], 0.3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_its_spec_makes_it_again_and_the_checker_passes():
    env = lake(initial_prob_dist=[0.9, 0.1, 0], modified_rewards={"S": 2}, **DETAILED)
    check_env(env, skip_render_check=True)
    assert stepped(env.spec.make(), 1).unwrapped.P == stepped(env, 1).unwrapped.P


def test_a_factory_can_be_registered(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Mine-v0", gymnasium.envs.registration.EnvSpec("Mine-v0", cartpole)
    )
    env = stepped(gymnasium.make("Mine-v0", disable_env_checker=True, **DETAILED), 2)
    assert env.unwrapped.get_planning_env().unwrapped.masspole == pytest.approx(0.3)


def test_info_has_the_chance_of_the_move_that_was_made():
    slip = [0.5, 0.3, 0.2]
    env = stepped(lake(updates.DistributionNoUpdate(ALWAYS), initial_prob_dist=slip), 0)
    seen = set()
    for _ in range(60):
        env.unwrapped.s = 9
        obs, *_, info = env.step(2)
        seen.add((obs["state"], info["prob"]))
        assert info["transition_prob"] == slip
    assert seen == {(10, 0.5), (5, 0.3), (13, 0.2)}


def test_bridge_reports_the_side_that_it_left():
    env = stepped(bridge({"P_left": updates.DistributionStepWiseUpdate(ALWAYS, [[0.5, 0.5, 0]])}), 0)
    assert [env.step(0)[4]["prob"] for _ in range(2)] == [[1, 0, 0], [0.5, 0.5, 0]]


def test_plain_bridge_steps_and_prints(capsys):
    env = gymnasium.make("ns_gym/Bridge-v0")
    env.reset(seed=0)
    assert [env.step(2)[:3] for _ in range(3)] == [(21, 0, False), (22, 0, False), (23, 1, True)]
    stepped(bridge({}), 1).render()
    assert capsys.readouterr().out.splitlines()[2] == "G F H X S F F G"


def test_freezing_holds_the_parameters_through_a_reset_but_not_in_copies():
    env = cartpole(in_sim_change=True, **DETAILED)
    assert env.freeze() is env
    obs = stepped(env, 2).step(0)[0]
    assert (env.unwrapped.masspole, obs["env_change"], obs["relative_time"]) == (0.1, {"masspole": 0}, 3)
    assert deltas(env.get_planning_env(), 1) == deltas(env.unfreeze(), 1) == [pytest.approx(0.1)]
    with pytest.raises(TypeError, match="True or False"):
        env.freeze(1)


@pytest.mark.parametrize(
    ("level", "planned"), [({}, 0.1), (BASIC, 0.1), (BASIC | {"plan_with": "current"}, 0.4), (DETAILED, 0.4)]
)
def test_what_copies_know(level, planned):
    env = stepped(cartpole(**level), 3)
    model = env.unwrapped.get_planning_env()
    for twin, mass in ((model, planned), (copy.deepcopy(model), planned), (copy.deepcopy(env), 0.4)):
        assert (twin.is_sim_env, twin.t) == (True, 3)
        np.testing.assert_array_equal(twin.unwrapped.state, env.unwrapped.state)
        reference = gymnasium.make("CartPole-v1").unwrapped
        reference.state, reference.masspole = env.unwrapped.state, mass
        reference.total_mass, reference.polemass_length = 1 + mass, mass / 2
        obs, *_, info = twin.step(1)
        np.testing.assert_allclose(obs["state"], reference.step(1)[0], 1e-6)
        assert info == {
            "Ground Truth Env Change": {"masspole": 0},
            "Ground Truth Delta Change": {"masspole": 0},
        }
        assert twin.unwrapped.total_mass == pytest.approx(1 + mass)
    assert (env.is_sim_env, env.t) == (False, 3)


def test_copies_keep_the_map_the_slip_and_the_time_left():
    made = gymnasium.make("FrozenLake-v1", map_name="8x8", max_episode_steps=3)
    twin = copy.deepcopy(stepped(lake(base=made, **DETAILED), 2).get_planning_env())
    assert [p for p, *_ in twin.unwrapped.P[62][2]] == pytest.approx([0.6, 0.2, 0.2])
    assert twin.spec.max_episode_steps == 3
    assert twin.step(0)[3]


def test_a_program_may_play_on_past_the_time_limit_but_not_past_the_end():
    env = stepped(cartpole(base=gymnasium.make("CartPole-v1", max_episode_steps=2)), 2)
    outcomes = [env.step(0)[1:4] for _ in range(20)]
    assert outcomes[0] == (1, False, True)
    assert outcomes[-1] == (0, True, True)


def test_a_seed_fixes_the_drift_and_each_episode_is_fresh():
    def episodes(env):
        return [deltas(stepped(env, 0, seed), 8, "gravity") for seed in (0, None, 0, 1)]

    first, second, again, other = paths = episodes(cartpole(walk()))
    assert first == again
    assert second != first != other
    assert episodes(cartpole(walk(seed=3))) == paths


def test_a_constructors_seed_counts_until_a_seeded_reset():
    def path(seed):
        return deltas(stepped(cartpole(walk(seed=seed)), 0, None), 8, "gravity")

    assert path(1) == path(1) != path(2)
    assert path(None) != path(None)


def test_copies_draw_their_own_futures_and_leave_the_real_one_alone():
    def futures(copies):
        env = stepped(cartpole(walk(), in_sim_change=True), 1)
        twins = [env.get_planning_env() for _ in range(copies)]
        return [tuple(deltas(x, 6, "gravity")) for x in (env, *twins)], env.reset()[0]["state"].tolist()

    paths, start = futures(2)
    assert len(set(paths)) == 3
    assert futures(2) == (paths, start)
    assert futures(0) == (paths[:1], start)


def test_state_and_parameters_can_be_assigned_or_changed_in_place():
    made = gymnasium.make("CartPole-v1", sutton_barto_reward=True)
    made.unwrapped.length = 0.7
    env, reference = stepped(cartpole(base=made), 1), gymnasium.make("CartPole-v1").unwrapped
    made.unwrapped.state = (0, 0.5, 0, 0)
    made.unwrapped.state[2] = 0.05
    env.unwrapped.gravity, env.unwrapped.masspole = 5, 0.9
    vars(reference).update(gravity=5, masspole=1, length=0.7, total_mass=2, polemass_length=0.7)
    reference.state = (0, 0.5, 0.05, 0)
    obs, reward, *_ = env.step(1)
    np.testing.assert_allclose(obs["state"], reference.step(1)[0], 1e-6)
    assert reward == 0
    env.reset()
    assert (env.unwrapped.gravity, env.unwrapped.masspole) == (5, 0.1)
    assert isinstance(env.unwrapped, type(reference))


def test_a_grids_table_can_be_assigned():
    env, other = stepped(lake(updates.DistributionNoUpdate(ALWAYS)), 0), stepped(lake(), 2)
    env.unwrapped.P = other.unwrapped.P
    assert env.transition_prob == other.transition_prob
    env.unwrapped.P = [0, 1, 0]
    assert env.step(0)[0]["state"] == 4
    env.unwrapped.P[0][0][0] = (1.0, 15, 1.0, True)
    with pytest.raises(ValueError, match="only the slip vector"):
        env.step(0)


def test_two_wrappers_of_one_base_keep_apart():
    made = gymnasium.make("CartPole-v1")
    first, second = cartpole(base=made), cartpole(base=made)
    stepped(first, 1), stepped(second, 3)
    assert (first.unwrapped.masspole, second.unwrapped.masspole) == pytest.approx((0.2, 0.4))


def test_render_is_gymnasiums():
    env = stepped(lake(base=gymnasium.make("FrozenLake-v1", render_mode="ansi")), 0)
    plain = gymnasium.make("FrozenLake-v1", render_mode="ansi", is_slippery=False)
    plain.reset()
    plain.step(2)
    env.freeze().step(2)
    assert env.render() == env.get_planning_env().render() == plain.render()


def changed(**attributes):
    made = gymnasium.make("CartPole-v1")
    vars(made.unwrapped).update(attributes)
    return made


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: cartpole({"mass": updates.NoUpdate(ALWAYS)}), AssertionError, "Did you mean 'masspole'"),
        (lambda: cartpole(delta_change_notification=True), AssertionError, "needs change_notification"),
        (lambda: cartpole(change_notifcation=True), TypeError, "change_notifcation"),
        (lambda: cartpole({"gravity": 0.1}), ValueError, "must be an update"),
        (lambda: cartpole(base=TransformReward(changed(), abs)), ValueError, "inner wrapper TransformReward"),
        (lambda: cartpole(base=changed(x_threshold=5)), ValueError, "x_threshold = 5"),
        (lambda: cartpole(base=gymnasium.make("Taxi-v4")), ValueError, "cannot wrap .*TaxiEnv"),
        (lambda: lake(initial_prob_dist=[1.5, -0.25, -0.25]), ValueError, "probabilities"),
        (lambda: lake(updates.NoUpdate(ALWAYS)), ValueError, "use a distribution update"),
        (
            lambda: bridge(dict.fromkeys(["P", "P_left"], updates.RandomCategorical(ALWAYS))),
            ValueError,
            "both",
        ),
        (lambda: schedulers.DiscreteScheduler({9}, end=5), AssertionError, "event_list"),
        (lambda: cartpole().step(0), ResetNeeded, "reset"),
        (lambda: cartpole().get_planning_env(), AssertionError, "reset"),
        (lambda: stepped(cartpole(), 1, action=2), ValueError, "from 0 to 1; got 2"),
        (lambda: stepped(cartpole(), 1, action=0.5), ValueError, "got 0.5"),
        (lambda: setattr(cartpole().unwrapped, "masspole", -1), ValueError, "masspole must be"),
        (lambda: setattr(cartpole().unwrapped, "state", [0, np.nan, 0, 0]), ValueError, "state must be"),
        (lambda: setattr(cartpole().unwrapped, "total_mass", 3), ValueError, "follows from the masses"),
        (lambda: setattr(lake().unwrapped, "s", 16), ValueError, "from 0 to 15"),
        (lambda: setattr(cartpole().tunable_params["masspole"], "k", 1), AttributeError, "has compiled it"),
    ],
)
def test_bad_input_names_its_cause(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_a_forked_worker_raises_where_it_would_hang(monkeypatch):
    cartpole()
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(RuntimeError, match="spawn"):
        cartpole({"length": updates.NoUpdate(ALWAYS)})


def test_a_refused_update_warns():
    env = stepped(cartpole({"masspole": updates.IncrementUpdate(ALWAYS, -1)}), 0)
    with pytest.warns(wrappers.ConstraintViolationWarning, match="masspole .* a number > 0"):
        assert deltas(env, 1) == [0]


def test_defaults_are_the_stock_values():
    assert cartpole(base=changed(gravity=3)).get_default_params() == base.TUNABLE_PARAMS["CartPoleEnv"]
    assert base.TUNABLE_PARAMS["CartPoleEnv"]["gravity"] == 9.8
    assert base.TUNABLE_PARAMS["HopperEnv"]["gravity"] == -9.81


def test_to_native_is_what_make_gives():
    made = gymnasium.make("Pendulum-v1", g=2, max_episode_steps=7)
    drift = {"m": updates.RandomWalk(schedulers.PeriodicScheduler(2), sigma=0.1, seed=4)}
    env = wrappers.NSClassicControlWrapper(made, drift, True, persistent_params=True)
    env.unwrapped.l = 1.5
    drift = {"m": nsjax.drift.RandomWalk(nsjax.drift.PeriodicScheduler(2), sigma=0.1, seed=4)}
    settings = {"params": {"g": 2, "l": 1.5}, "max_episode_steps": 7, "persistent_params": True, **BASIC}
    runs = [
        nsjax.rollout(x, None, KEY, 3, 20)
        for x in (env.to_native(), nsjax.make("Pendulum-v1", drift, **settings))
    ]
    jax.tree.map(np.testing.assert_array_equal, *runs)


def test_nothing_compiles_twice():
    def use(k):
        env = stepped(
            cartpole({"masspole": updates.IncrementUpdate(schedulers.PeriodicScheduler(k), k)}), 2, k
        )
        env.unwrapped.state, env.unwrapped.gravity = np.zeros(4), k
        copy.deepcopy(env.get_planning_env()).step(np.int64(1))
        env.freeze().reset()
        grid = stepped(lake(base=gymnasium.make("FrozenLake-v1", desc=["SF" + "FH"[k % 2], "FFG"])), 1)
        return env.step(np.array(0)), grid.unwrapped.P

    use(1)
    with compiles_nothing():
        use(2)
    with pytest.raises(AssertionError), compiles_nothing():
        cartpole({"tau": updates.NoUpdate(ALWAYS)})
