"""NASim's drop-in."""

import copy
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.backend_bases import KeyEvent
from networks import WALKS, every_walk, observations, scenario_of

from nsjax.interop import nasim
from nsjax.interop.nasim.agents.bruteforce_agent import run_bruteforce_agent
from nsjax.interop.nasim.agents.dqn_agent import DQNAgent
from nsjax.interop.nasim.agents.ql_agent import TabularQLearningAgent
from nsjax.interop.nasim.agents.random_agent import run_random_agent
from nsjax.interop.nasim.envs.action import Exploit

pytestmark = pytest.mark.usefixtures("quick_compile")

PLAN = WALKS["tiny"]["best_expected_plan"]


def lucky(env, luck=None):
    draws = iter(luck) if luck else None
    env._np_random = SimpleNamespace(random=lambda: 1.0 - next(draws) if draws else 0.0)
    return env


@every_walk
def test_recorded_walks_replay_exactly(case):
    scenario, options = scenario_of(case)
    for number, walk in enumerate(case["walks"]):
        whole = case["name"] == "tiny" and bool(number % 2)
        env = lucky(nasim.NASimEnv(scenario, whole, walk["flat_actions"], **options), walk["luck"])
        first = env.reset()[0]
        obs, rewards, done, cut, infos = zip(*map(env.step, walk["action"]), strict=True)
        np.testing.assert_array_equal([first, *obs], observations(case, walk, whole))
        assert list(map(list, (rewards, done, cut))) == [walk[key] for key in ("reward", "done", "truncated")]
        assert [(x["value"], x["success"]) for x in infos] == [
            (v, f == "S") for v, f in zip(walk["value"], walk["flags"], strict=True)
        ]
        if not walk["flat_actions"]:
            assert env.action_space.nvec.tolist() == case["nvec"]
    assert (env.get_minimum_hops(), env.get_score_upper_bound()) == (
        case["minimum_hops"],
        case["score_upper_bound"],
    )
    assert [action.name for action in env.action_space.actions[: len(case["actions_per_host"])]] == case[
        "actions_per_host"
    ]


def test_vectors_give_nasims_actions():
    space = nasim.make_benchmark("tiny-hard", flat_actions=False).action_space
    actions = [space.get_action(vector) for vector in np.ndindex(*space.nvec)]
    assert [-1 if x.is_noop() else space.actions.index(x) for x in actions] == WALKS["tiny-hard"][
        "vector_to_flat"
    ]


def test_the_tutorials_loop_renders(capsys):
    env = nasim.make_benchmark("tiny", render_mode="human")
    env.reset(seed=0)
    env.action_space.seed(0)
    done = cut = False
    while not (done or cut):
        _, _, done, cut, _ = env.step(env.action_space.sample())
        env.render()
    assert (done, env.goal_reached()) == (True, True)
    assert capsys.readouterr().out.count("Observation:") == env.steps
    cells = [cell.strip() for cell in env.render_state("ansi").splitlines()[-2].split("|")[1:-1]]
    assert cells == ["(3, 0)", "True", "True", "True", "100.0", "0.0", "2.0", "True", "True", "True"]
    env.render_action(4)
    assert (
        capsys.readouterr().out
        == "Exploit: target=(1, 0), cost=1.00, prob=0.80, req_access=USER, os=linux, service=ssh, access=1\n"
    )


def test_info_has_what_was_found():
    env = lucky(nasim.make_benchmark("tiny"))
    found = [
        {key: x for key, x in env.step(a)[4].items() if x and key != "success"} for a in (0, 1, 4, 3, 5, 2)
    ]
    ssh, linux, tomcat = {"services": {"ssh": 1}}, {"os": {"linux": 1}}, {"processes": {"tomcat": 1}}
    assert found[:5] == [
        ssh,
        linux,
        ssh | linux | {"access": 1},
        tomcat | {"access": 1},
        tomcat | linux | {"access": 2},
    ]
    assert [list(x.values()) for x in found[5].values()] == [[True, True, True], [False, True, True]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("id", ["Tiny-v0", "TinyPO-v0", "Tiny-PO-v0", "Tiny-PO-2D-VA-v0"])
def test_ids_pass_gymnasiums_checker(id, capsys):
    env = gymnasium.make(f"nsjax.interop.nasim:{id}").unwrapped
    assert (env.fully_obs, env.flat_obs, env.flat_actions) == ("PO" not in id, "2D" not in id, "VA" not in id)
    check_env(env)


def test_a_generated_id_takes_a_seed():
    assert (
        gymnasium.make("SmallGenRgoal-v0", seed=3).unwrapped.scenario
        == nasim.make_benchmark("small-gen-rgoal", 3).scenario
    )


def test_generative_steps_read_the_state_that_they_are_given():
    env = lucky(nasim.make_benchmark("tiny"))
    nasim.make_benchmark("small")
    state = env.generate_initial_state()
    after, obs, reward, *_ = env.generative_step(state, Exploit("mine", (1, 0), 7, "ssh", "linux", 1))
    assert (obs.success, reward, after.host_compromised((1, 0)), env.steps) == (True, -7, True, 0)
    assert len({state, env.current_state, after}) == 2
    state.tensor[0, -2] = 0
    assert env.generative_step(state, 4)[4]["permission_error"]
    assert env.get_action_mask().tolist() == [1] * 6 + [0] * 12


def test_a_random_first_state_keeps_all_but_the_software():
    env = nasim.make_benchmark("small")
    env.reset(seed=0)
    drawn = np.array([env.generate_random_initial_state().tensor for _ in range(200)])
    assert (drawn[..., :-7] == env.current_state.tensor[:, :-7]).all()
    assert (drawn[..., -7:-5].sum(-1) == 1).all()
    np.testing.assert_allclose(drawn[..., -7:].mean((0, 1)), 0.5, atol=0.05)


def test_a_copy_goes_its_own_way():
    env = nasim.make_benchmark("tiny")
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    assert [twin.step(a)[1] for a in PLAN] == [env.step(a)[1] for a in PLAN]


@pytest.mark.parametrize("name", [name for name, case in WALKS.items() if "best_return" in case])
def test_the_best_return_is_attainable(name):
    assert nasim.scenarios.get_scenario_max(name) == WALKS[name]["best_return"]


def test_the_score_bound_is_only_an_estimate():
    env = nasim.generate(3, 1, num_os=1, num_processes=1, base_host_value=50, seed=0)
    assert run_bruteforce_agent(env, verbose=False)[1] > env.get_score_upper_bound() == 20


@pytest.mark.parametrize("flat_actions", [True, False])
def test_the_simple_agents_reach_the_goal(flat_actions):
    env = nasim.make_benchmark("tiny", flat_actions=flat_actions)
    env.reset(seed=0)
    env.action_space.seed(0)
    for run in (run_random_agent, run_bruteforce_agent):
        steps, total, done = run(env, verbose=False)
        assert done
        assert total == 200 - steps or not flat_actions
    assert run_random_agent(env, 3, verbose=False)[0] == 3


def test_the_learners_learn(tmp_path):
    env = nasim.make_benchmark("tiny", fully_obs=True)
    table, network = (
        TabularQLearningAgent(env, 0, lr=0.5, exploration_steps=5000),
        DQNAgent(env, 0),
    )
    table.train(), network.train(), network.save(tmp_path / "q.npz")
    loaded = DQNAgent(env, 1)
    loaded.load(tmp_path / "q.npz")
    for agent in (table, loaded):
        assert np.mean([agent.run_eval_episode()[0] for _ in range(20)]) > 185


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_picture_follows_an_episode():
    env, episode = lucky(nasim.make_benchmark("tiny")), []
    for action in PLAN:
        reward, done = env.step(action)[1:3]
        episode.append((env.current_state, env.action_space.get_action(action), reward, done))
    assert [text.get_text() for text in env.render_network_graph().get_legend().texts] == ["Compromised"]
    figure = env.render_episode(episode)
    figure.canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", figure.canvas, "right"))
    assert figure.axes[0].get_title().startswith("Step 1: reward -1.0\nSubnetScan")
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == ["Compromised", "Discovered"]


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: nasim.make_benchmark("tiny").step(-1), ValueError, "from 0 to 17"),
        (
            lambda: nasim.make_benchmark("tiny", flat_actions=False).step([6, 0, 0, 0, 0, 0]),
            ValueError,
            "six",
        ),
        (
            lambda: nasim.make_benchmark("tiny").step(Exploit("x", (1, 0), 1, "ftp")),
            ValueError,
            "no such action",
        ),
        (lambda: nasim.make_benchmark("tinny"), NotImplementedError, "Did you mean 'tiny'"),
    ],
)
def test_bad_input_names_its_cause(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
