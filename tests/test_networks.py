"""NASim's networks as native environments."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ALWAYS, DETAILED, KEY
from networks import DATA, WALKS, every_walk, observations, scenario_of

import nsjax
from nsjax.agents import MCTS, PPO
from nsjax.drift import ContinuousScheduler, IncrementUpdate, StepWiseUpdate
from nsjax.envs.networks import Network, generate_scenario, load_scenario
from nsjax.interop.gymnasium import GymnasiumEnv

SURE = {"e_ssh_prob": 1}


@jax.jit
def forced(network, actions, luck):
    """Both observations, the reward, the end and the outcome of each step. It plays on past the end."""
    params = network.parse({})

    def seen(physical):
        return [network.cells(physical, whole) for whole in (False, True)]

    def step(physical, given):
        physical, value, cost = network.attempt(
            params, physical, network.decoded(given[0]), 1.5 - 1.5 * given[1]
        )
        return physical, (seen(physical), value - cost, network.goal_reached(physical), physical.outcome)

    first = network.reset(params, None)
    return seen(first), jax.lax.scan(step, first, (actions, luck))[1]


def played(env, actions):
    state, steps = env.reset(KEY)[0], []
    for action in actions:
        state, step = env.step(state, action)
        steps.append(step)
    return steps


def outcomes(env, actions):
    flags = [step.obs.state[-env.dynamics.columns.end :][:4] for step in played(env, actions)]
    return "".join("SCPU"[x.argmax()] if x.any() else "-" for x in flags)


@pytest.mark.usefixtures("quick_compile")
class TestRules:
    @every_walk
    def test_recorded_walks_replay_exactly(self, case):
        scenario, options = scenario_of(case)
        for flat in {walk["flat_actions"] for walk in case["walks"]}:
            network = Network(scenario, flat_actions=flat, flat_obs=False, **options)
            assert (list(network.observation_space.shape), list(network.bounds)) == (
                case["obs_shape"],
                case["obs_bounds"],
            )
            walks = [walk for walk in case["walks"] if walk["flat_actions"] == flat]
            longest = max(len(walk["luck"]) for walk in walks)
            for walk in walks:
                steps = len(walk["luck"])
                padded = (np.int32(x + x[-1:] * (longest - steps)) for x in (walk["action"], walk["luck"]))
                firsts, rest = forced(network, *padded)
                seen, rewards, done, outcome = jax.tree.map(lambda x, n=steps: np.asarray(x)[:n], rest)
                for whole in (False, True):
                    np.testing.assert_array_equal(
                        [firsts[whole], *seen[whole]], observations(case, walk, whole)
                    )
                assert (rewards.tolist(), done.tolist()) == (walk["reward"], walk["done"])
                assert "".join("SCPU-"[x] for x in outcome) == walk["flags"]

    def test_the_best_plan_earns_its_expected_return(self):
        plan, env = jnp.array(WALKS["small"]["best_expected_plan"]), nsjax.make("nasim/small", fully_obs=True)

        class Persistent(nsjax.StatefulAgent):
            def initial_memory(self, model):
                return jnp.int32(0)

            def decide(self, key, obs, model, memory):
                return plan[memory], memory

            def remember(self, memory, model, action, step):
                return memory + jnp.int32(step.obs.state[-env.dynamics.columns.end])

        returns = nsjax.evaluate(env, Persistent(), KEY, 4000).returns
        assert returns.mean() == pytest.approx(WALKS["small"]["best_expected_return"], abs=0.12)

    def test_strict_firewalls_keep_the_internet_out(self):
        # Of 12 moves a host, 4 exploits ssh and 6 http. Host 8 runs ssh, and host 7 http.
        sure = {"params": {"e_ssh_prob": 1, "e_http_prob": 1}}
        actions = [8 * 12 + 4, 7 * 12 + 6, 8 * 12 + 4]
        assert outcomes(nsjax.make("nasim/medium-single-site", **sure), actions) == "SSS"
        assert (
            outcomes(nsjax.make("nasim/medium-single-site", strict_firewalls=True, **sure), actions) == "CSS"
        )

    @pytest.mark.parametrize(
        ("name", "value", "expected"),
        [
            ("exploit_success", 1, "SSSS"),
            ("exploit_success", 0, "SSUC"),
            ("e_ssh_prob", 0, "SSUC"),
            ("escalation_success", 0, "SSSU"),
            ("ssh_on_3_0", 0.4, "SSPC"),
            ("tomcat_on_3_0", 0, "SSS-"),
            ("allow_ssh_from_1_to_3", 0, "SSPC"),
            ("deny_ssh_from_1_0_to_3_0", 1, "SSCC"),
        ],
    )
    def test_a_defender_changes_the_network(self, name, value, expected):
        drift = {name: StepWiseUpdate(ContinuousScheduler(start=2), [value])}
        assert outcomes(nsjax.make("nasim/tiny", drift, params=SURE), [4, 2, 16, 17]) == expected

    def test_values_and_costs_drift_and_are_seen(self):
        drift = {
            name: IncrementUpdate(ALWAYS, 1)
            for name in ("value_3_0", "discovery_value_2_0", "pe_tomcat_cost")
        }
        env = nsjax.make("nasim/tiny", drift, params=SURE, fully_obs=True, flat_obs=False, **DETAILED)
        steps = played(env, [4, 2, 16, 17])
        assert [step.reward for step in steps] == [-1, 2 - 1, -1, 104 - 5]
        assert steps[-1].obs.state[2, env.dynamics.columns.value] == 104
        assert env.observation_space.contains(steps[-1].obs.state)

    def test_a_rule_of_a_host_can_be_lifted(self):
        network, first = Network(load_scenario(DATA / "host-rules.yaml")), [4, 2, 3 * 7 + 5]
        sure = {"e_web_prob": 1, "e_db_prob": 1}
        assert outcomes(nsjax.make(network, params=sure), first) == "SSC"
        assert outcomes(nsjax.make(network, params=sure | {"deny_db_from_1_0_to_2_1": 0}), first) == "SSS"

    def test_generated_networks_share_a_batch(self):
        drift = {"exploit_0_prob": IncrementUpdate(ALWAYS, -0.001)}
        envs = [nsjax.make("nasim/small-gen", drift, seed=seed) for seed in range(3)]

        def rewards(env):
            return nsjax.rollout(env, None, KEY, 2, 200, record="reward").reward

        together = jax.vmap(rewards)(jax.tree.map(lambda *x: jnp.stack(x), *envs))
        np.testing.assert_array_equal(together, [rewards(env) for env in envs])
        assert (together[0] != together[1]).any()

    def test_a_hidden_network_is_given_to_planners_only_by_name(self):
        env = nsjax.make("nasim/tiny")
        model = env.planning_model(env.reset(KEY)[0])
        assert not model.env.dynamics.tables.rows.any()
        with pytest.raises(ValueError, match="reveal_network=True"):
            MCTS(5).plan(KEY, model)
        revealed = nsjax.make("nasim/tiny", reveal_network=True)
        assert revealed.planning_model(revealed.reset(KEY)[0]).env.dynamics.tables.rows.any()

    @pytest.mark.filterwarnings("error")
    def test_matrices_and_vectors_go_through_the_adapters(self):
        env = nsjax.make("nasim/tiny", flat_obs=False, flat_actions=False)
        check_env(GymnasiumEnv(env, observation="state"), skip_render_check=True)
        nsjax.check_env(env)
        with pytest.raises(ValueError, match="flat observations and actions"):
            PPO().train(env, KEY, 1000)

    def test_a_state_is_smaller_than_its_observation_at_any_size(self):
        env = nsjax.make(
            Network(generate_scenario(380, 10, seed=0)),
            {"allow_srv_0_from_1_to_3": IncrementUpdate(ALWAYS, 0.1)},
        )
        run = (
            jax.jit(lambda: nsjax.rollout(env, None, KEY, 64, 2, record="obs.state").obs.state)
            .lower()
            .compile()
        )
        memory = run.memory_analysis()
        assert memory.temp_size_in_bytes < memory.output_size_in_bytes

    @pytest.mark.parametrize(
        ("names", "message"),
        [
            (["e_shh_prob"], "Did you mean 'e_ssh_prob'"),
            (["value_4_0"], "Unknown Network parameter"),
            (["allow_ssh_from_0_to_2"], "no link"),
            (["e_ssh_prob", "exploit_0_prob"], "one parameter"),
        ],
    )
    def test_bad_names_say_why(self, names, message):
        with pytest.raises(ValueError, match=message):
            nsjax.make("nasim/tiny", params=dict.fromkeys(names, 1))


def test_mcts_plans_on_a_network():
    env = nsjax.make("nasim/tiny", fully_obs=True)
    scores = nsjax.evaluate(env, MCTS(200, rollout_depth=30, c=30, gamma=0.9), KEY, 8)
    assert scores.returns.mean() > 185 > nsjax.evaluate(env, None, KEY, 8).returns.mean()


@pytest.mark.parametrize("name", ["tiny", "small"])
def test_masked_ppo_comes_near_the_best_expected_return(name):
    env = nsjax.make(f"nasim/{name}", fully_obs=True)
    policy = replace(PPO().train(env, KEY, 400_000).policy, stochastic=True)
    assert nsjax.evaluate(env, policy, KEY, 256).returns.mean() > 0.95 * WALKS[name]["best_expected_return"]
