"""scikit-agent's models as native environments."""

import inspect
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from economic import RECORDER, assert_agree, every
from helpers import ALWAYS, DETAILED, KEY

import nsjax
from nsjax.agents import MPPI, PPO
from nsjax.analysis import DecisionRule, discounted_returns, discounted_score
from nsjax.drift import ContinuousScheduler, IncrementUpdate, StepWiseUpdate
from nsjax.envs.economic import BellmanPeriod, BlockDynamics, Control, DBlock, Normal, models
from nsjax.envs.economic.grid import constrained_consumption
from nsjax.random import Rng


def own(calibration, shocks=None, **dynamics):
    block = DBlock(shocks=shocks or {}, dynamics=dynamics, reward={"u": "agent"})
    return BellmanPeriod(block, None, calibration)


@pytest.mark.usefixtures("quick_compile")
class TestSteps:
    @every("transitions")
    def test_recorded_transitions_agree_when_traced(self, kind, case):
        # A shock of no spread, at the recorded value.
        block, calibration = RECORDER.model(case)
        for part in getattr(block, "blocks", [block]):
            part.shocks = {symbol: Normal(case["shocks"][symbol], 0) for symbol in part.shocks}
        with jax.enable_x64():
            bp = BellmanPeriod(block, "DiscFac", calibration)
            dynamics, rng = BlockDynamics(bp, case["state"], action="raw"), Rng.fixed()
            first = dynamics.reset(params := dynamics.parse({}), rng)
            reward = dynamics.step(params, first, jnp.array([*case["control"].values()]), rng)[1]
        assert_agree((first.seen, reward), (case["pre"], case["post"][bp.get_reward_syms()[0]]), 1e-10, 1e-12)

    @pytest.mark.parametrize(
        ("model", "initial", "observed", "steps"),
        [
            (models.D1, {}, {"W": 2, "t": 0}, 200),
            (models.D2, {"a": 1.0}, {"m": 2.03}, 400),
            (models.D3, {"a": 1.0}, {"m": 2.03}, 300),
            (models.U1, {"A": 1.0}, {"m": 2.03}, 400),
            (models.U2, {"a": 1.0}, {"m": 2.03}, 400),
        ],
        ids=["D-1", "D-2", "D-3", "U-1", "U-2"],
    )
    def test_each_analytical_policy_earns_its_analytical_value(self, model, initial, observed, steps):
        env = nsjax.make(model(initial, action="raw"), max_episode_steps=steps)
        score = discounted_score(env, DecisionRule(model.policy), KEY, 2000, confidence=0.999)
        known = observed | model.calibration
        names = inspect.signature(model.value).parameters
        assert abs(score.mean - model.value(*(known[name] for name in names))) < score.half_width + 2e-3

    def test_the_values_that_built_an_observation_govern_its_step(self):
        bp = own({"k": 1.0}, x=lambda k: 10 * k, c=Control(["x"]), u=lambda k: k)
        run = nsjax.rollout(
            nsjax.make(BlockDynamics(bp, {}), {"k": IncrementUpdate(ALWAYS, 1)}), None, KEY, 1, 3
        )
        assert (run.obs.state.ravel().tolist(), run.reward.ravel().tolist()) == ([10, 20, 30], [1, 2, 3])

    def test_the_spread_of_a_shock_drifts(self):
        shocks = {"x": (Normal, {"mu": "2 * s", "sigma": "s"})}
        bp = own({"s": 1.0}, shocks, c=Control(["x"]), u=lambda x: x)
        env = nsjax.make(BlockDynamics(bp, {}), {"s": IncrementUpdate(ALWAYS, 1)})
        seen = nsjax.rollout(env, None, KEY, 20_000, 3, record="obs.state").obs.state[..., 0]
        np.testing.assert_allclose([seen.mean(1), seen.std(1)], [[2, 4, 6], [1, 2, 3]], rtol=0.03)

    def test_a_debt_that_cannot_be_repaid_collapses_the_interval(self):
        shock = {"R": StepWiseUpdate(ContinuousScheduler(), [1.5])}
        env = nsjax.make("skagent/D-2", shock, initial={"a": -20.0})
        state, _ = env.step(env.reset(KEY)[0], [-1])
        assert state.physical.collapsed
        assert env.dynamics.control(state.physical, jnp.ones(1)) == pytest.approx(0, abs=1e-11)

    def test_a_rule_follows_drift_only_as_far_as_it_is_told(self):
        def spending(**notification):
            env = nsjax.make("skagent/D-4", {"y": IncrementUpdate(ALWAYS, 1)}, action="raw", **notification)
            return nsjax.rollout(env, DecisionRule(lambda y: y / 2), KEY, 1, 3).action.ravel().tolist()

        assert (spending(), spending(**DETAILED)) == ([0.5, 0.5, 0.5], [0.5, 1, 1.5])

    @pytest.mark.parametrize(
        ("attempt", "message"),
        [
            (lambda: BlockDynamics(own({}, c=Control([]), u=lambda c: math.log(c)), {}), "trace .* 'u'"),
            (lambda: BlockDynamics(own({}, c=Control([]), u=lambda c: c if c > 0 else 0), {}), "`where`"),
            (lambda: own({}, {"x": (Normal, {"mu": "open('f')"})}, u=lambda x: x), "open"),
            (lambda: nsjax.make("skagent/D-2", params={"R": 1.0}), "R"),
            (lambda: discounted_score(nsjax.make("CartPole-v1"), None, KEY, 2), "an economic model"),
        ],
    )
    def test_bad_input_names_its_cause(self, attempt, message):
        with pytest.raises(ValueError, match=message):
            attempt()


@pytest.fixture(scope="module")
def best_of_d4():
    rule = DecisionRule(lambda m: constrained_consumption(m, **models.D4.calibration))
    return discounted_returns(nsjax.make("skagent/D-4", action="clipped"), rule, KEY, 16).mean()


def test_ppo_comes_near_the_grid_solution(best_of_d4):
    env = nsjax.make("skagent/D-4")
    policy = PPO(gamma=0.92).train(env, KEY, 200_000).policy
    assert 1.02 * best_of_d4 < discounted_returns(env, policy, KEY, 16).mean() < best_of_d4


def test_mppi_comes_near_the_grid_solution(best_of_d4):
    score = discounted_returns(nsjax.make("skagent/D-4"), MPPI(gamma=0.92), KEY, 16).mean()
    assert 1.02 * best_of_d4 < score < best_of_d4
