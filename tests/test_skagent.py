"""The drop-in for scikit-agent."""

import numpy as np
import pytest
from economic import RECORDER, assert_agree, every
from gymnasium.utils.env_checker import check_env

from nsjax.interop.skagent import Control, DBlock
from nsjax.interop.skagent.algos.sb3 import PPOAgent
from nsjax.interop.skagent.bellman import BellmanPeriod
from nsjax.interop.skagent.distributions import Uniform
from nsjax.interop.skagent.env import Environment, GymEnv, discounted_rollout_reward, mean_discounted_reward
from nsjax.interop.skagent.models import benchmarks, consumer

HALF, WEALTH = {"c": lambda m: m / 2}, {"a": Uniform(low=0.5, high=2.0)}


def period(model, **overrides):
    return RECORDER.period({"model": model, "overrides": overrides})


@every("distributions", "transitions", "policies", "values")
def test_formulas_agree(kind, case):
    ours = getattr(RECORDER, kind)(case)
    # Its grid solution of D-4 is coarse.
    atol = 0.03 if (kind, case.get("model")) == ("policies", "D-4") else 1e-12
    assert_agree(ours, {name: case[name] for name in ours}, 1e-10, atol)


@every("environment", "drift", "gym", "rollouts")
def test_episodes_agree(kind, case):
    ours = getattr(RECORDER, kind)(case)
    recorded = {name: case[name] for name in ours}
    if kind in ("environment", "drift") and case["model"] in ("D-1", "resource_extraction"):
        # It reports the state after the period, and the rule saw the one before.
        recorded["steps"] = case["steps"] | {"obs": [case["initial"], *case["steps"]["next_state"][:-1]]}
    assert_agree(ours, recorded, 1e-4, 1e-5)


def test_the_guide_gives_its_numbers():
    bp = BellmanPeriod(benchmarks.d2_block, "DiscFac", benchmarks.d2_calibration)
    env = Environment(bp, WEALTH, rng=np.random.default_rng(0))
    env.reset()
    state, action, reward, following, discount, obs = env.step(HALF)
    first = [state["a"], action["c"], reward["u"], following["a"], obs["m"]]
    np.testing.assert_allclose(np.ravel(first), [0.9047, 0.9659, -1.0353, 0.9659, 1.9318], atol=1e-4)
    assert discount == 0.96
    total = discounted_rollout_reward(bp, HALF, WEALTH, steps=200, rng=np.random.default_rng(0))
    assert total == pytest.approx(-24.36957, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "initial", "bounds"),
    [("D-1", {"W": 2, "t": 0}, (1e-4, 2)), ("D-5", {"a": 1}, (1e-6, 2.03)), ("resource", {"x": 5}, (0, 5))],
)
def test_bounds_may_be_numbers_or_read_fewer_symbols(model, initial, bounds):
    env = GymEnv(period(model), initial)
    env.reset()
    assert env.step([0])[4]["bounds"] == pytest.approx(bounds)


def test_the_observation_is_what_the_rule_saw():
    obs = Environment(period("D-1"), {"W": 2, "t": 0}).step({"c": lambda W, t: W / 2})[5]
    assert obs == {"W": 2, "t": 0}


def test_bounds_are_enforced_on_request():
    arguments = period("D-4"), {"c": lambda: -0.01}, {"a": 1}, 10
    assert discounted_rollout_reward(*arguments) == pytest.approx(707, abs=0.5)
    assert discounted_rollout_reward(*arguments, bounds="clip") == pytest.approx(-7070, abs=5)
    with pytest.raises(ValueError, match=r"from 0\.001 to 2\.04"):
        discounted_rollout_reward(*arguments, bounds="raise")


def test_equations_before_a_control_on_a_state_are_run():
    dynamics = {"w": lambda w: 2 * w, "c": Control(["w"]), "u": lambda c: c}
    assert (
        GymEnv(BellmanPeriod(DBlock(dynamics=dynamics, reward={"u": "a"}), None, {}), {"w": 2}).reset()[0]
        == 4
    )


def test_the_borrowing_limit_follows_the_interest_rate():
    env = GymEnv(period("D-2", R=1.1), {"a": 1})
    env.reset()
    assert env.step([0])[4]["bounds"][1] == pytest.approx(12.1)
    assert np.isfinite(benchmarks.d2_analytical_lifetime_reward(-5, 0.96, 1.03, 2, income=1))
    assert benchmarks.d2_analytical_lifetime_reward(-34, 0.96, 1.03, 2, income=1) == -np.inf


def test_halls_policy_reads_the_models_own_shock():
    c = benchmarks.u1_analytical_policy({"A": 1.0}, {"eta": 0.2}, benchmarks.u1_calibration)["c"]
    assert c == pytest.approx(0.03 / 1.03 * (1.03 + 1.2 + 1 / 0.03))


def test_nothing_is_paid_after_a_life_has_ended():
    def optimal(W, t):
        return benchmarks.d1_analytical_policy({"W": W, "t": t}, {}, benchmarks.d1_calibration)["c"]

    total = discounted_rollout_reward(period("D-1"), {"c": optimal}, {"W": 2, "t": 0}, 200)
    assert total == pytest.approx(-3.959887, abs=1e-5)
    assert discounted_rollout_reward(period("D-3"), {"c": lambda: 0}, {"a": 1, "liv": 0}, 3) == 0


def test_other_controls_need_rules():
    dynamics = {"x": Control(["w"]), "y": Control(["x"]), "u": lambda x, y: x + y}
    bp = BellmanPeriod(DBlock(dynamics=dynamics, reward={"u": "a"}), None, {})
    with pytest.raises(ValueError, match="have no rule"):
        GymEnv(bp, {"w": 3}, control_sym="y")
    env = GymEnv(bp, {"w": 3}, control_sym="y", rules={"x": lambda w: 2 * w})
    assert (env.reset()[0], env.step([0])[1]) == (6, 6.5)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_gymnasiums_checker_passes():
    check_env(GymEnv(period("U-3"), WEALTH), skip_render_check=True)


def test_the_grid_solution_is_fine_and_keeps_rising():
    states = {"a": np.array([0, 1, 4, 7.5, 20])}
    c = benchmarks.d4_vfi_reference_policy(states, {}, benchmarks.d4_calibration)["c"]
    np.testing.assert_allclose(c, [1, 1.2294, 1.5396, 1.8216, 2.6885], atol=1e-4)


def test_a_stock_that_is_used_up_pays_nothing():
    assert discounted_rollout_reward(period("resource"), {"u": lambda x: x}, {"x": 5}, 5, 0) == 15


def test_a_state_hidden_by_the_calibration_is_warned_of():
    with pytest.warns(UserWarning, match="'R' is read before it is assigned"):
        BellmanPeriod(consumer.cons_portfolio_problem, "DiscFac", consumer.calibration)


def test_the_batched_score_is_the_mean_of_single_rollouts():
    bp, rng = period("U-3"), np.random.default_rng(0)
    singles = [discounted_rollout_reward(bp, HALF, WEALTH, 20, rng) for _ in range(500)]
    score = mean_discounted_reward(bp, HALF, WEALTH, 20, rng, episodes=500)
    assert score.mean == pytest.approx(np.mean(singles), abs=5 * np.std(singles) / 500**0.5)
    assert score.half_width == pytest.approx(1.96 * np.std(singles) / 500**0.5, rel=0.15)


def test_ppo_learns_a_rule_and_a_snapshot_stays_behind():
    bp = period("D-4")
    agent = PPOAgent(bp, WEALTH, max_episode_steps=50, seed=0)
    rule, before = agent.decision_rule(), agent.snapshot()
    agent.learn(20_000)
    assert len(agent.episode_rewards) == 10 * 2048 // 50
    first, last = (discounted_rollout_reward(bp, x, {"a": 1}, 100) for x in (before.decision_rule(), rule))
    assert last > first + 0.1
    with pytest.raises(TypeError, match="got 2 arguments"):
        rule["c"](1, 2)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: GymEnv(period("D-4"), WEALTH).step([0]), RuntimeError, "reset"),
        (lambda: (env := GymEnv(period("D-4"), WEALTH)).reset() + env.step([np.nan]), ValueError, "NaN"),
        (lambda: Environment(period("D-4"), {}), ValueError, r"lacks \['a'\]"),
        (lambda: Environment(period("D-4"), WEALTH).step({}), KeyError, "no rule"),
        (lambda: benchmarks.get_analytical_policy("U-3"), ValueError, "no analytical policy"),
        (lambda: Control(["m"], True), TypeError, "lower_bound"),
    ],
)
def test_bad_input_names_its_cause(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
