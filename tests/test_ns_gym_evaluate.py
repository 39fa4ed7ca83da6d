"""The drop-in's metrics, experiments and context switching."""

import functools
import random
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from drop_in import ALWAYS, cartpole, lake
from PIL import Image

from nsjax.interop.ns_gym import context_switching, evaluate, update_functions, utils
from nsjax.interop.ns_gym.benchmark_algorithms import MCTS

pytestmark = pytest.mark.usefixtures("quick_compile")

CONFIG = {"results_dir": "results", "logs_dir": "logs", "experiment_name": "a", "num_exp": 3, "max_steps": 3}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, obs):
        return self.action

    def predict(self, obs, deterministic):
        return self.action, None


def slipping(p, **keywords):
    update = update_functions.DistributionNoUpdate(ALWAYS)
    return lake(update, initial_prob_dist=[p, (1 - p) / 2, (1 - p) / 2], **keywords)


def test_the_bound_is_the_largest_difference_in_a_probability():
    bound = functools.partial(evaluate.PAMCTS_Bound().evaluate, verbose=False)
    assert bound(slipping(1), slipping(0.4)) == pytest.approx(0.6)
    assert bound(slipping(1 / 3), gymnasium.make("FrozenLake-v1")) == pytest.approx(0)
    with pytest.raises(ValueError, match="table of transitions"):
        bound(cartpole(), cartpole())


def test_an_ensemble_scores_given_agents_or_its_own():
    env = slipping(1, base=gymnasium.make("FrozenLake-v1", desc=["SFG"], max_episode_steps=5))
    given = {"left": Always(0), "right": Always(np.array([2])), "search": MCTS(env, 0, 5, 30, 1, 0.9)}
    overall, each = evaluate.EnsembleMetric(given).evaluate(env, M=2)
    assert (overall, each) == (pytest.approx(2 / 3), {"left": 0, "right": 1, "search": 1})
    assert evaluate.EnsembleMetric().evaluate(env, 4, True) == (1, {"MCTS": 1, "PPO": 1, "DoubleDQN": 1})


def test_an_experiment_writes_episodes_that_replay(capsys):
    random.seed(0)
    evaluate.run_experiment(CONFIG, lambda config: cartpole(), Always(1))
    table = evaluate.read_experiment_results("results/a.csv")
    assert (list(table.num_steps), list(table.sample_id), table.seed.nunique()) == ([3] * 3, [0, 1, 2], 3)
    env = cartpole()
    before = env.reset(seed=int(table.seed[1]))[0]["state"]
    first = (before.tolist(), 1, 1.0, env.step(1)[0]["state"].tolist())
    assert table["State-Action-Reward-NextState"][1][0] == first
    assert "3 +/- 0" in capsys.readouterr().out


def test_a_failed_experiment_keeps_the_episodes_before():
    envs = iter([lake(), lake()])
    with pytest.raises(StopIteration):
        evaluate.run_experiment(CONFIG, lambda config: next(envs), Always(0))
    assert len(evaluate.read_experiment_results("results/a.csv")) == 2


def test_results_are_never_run():
    Path("r.csv").write_text("total_reward,State-Action-Reward-NextState\n1,print(1)\n")
    with pytest.raises(ValueError, match="Episode 0 of r"):
        evaluate.read_experiment_results("r.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_line_overrides_a_config(monkeypatch, encoding):
    text = "results_dir: ré\r\nlogs_dir: l\r\nchange_notification: true\r\nlr: 3e-4\r\nc: 1\r\nname: x\r\n"
    Path("c.yaml").write_text(text, encoding)
    monkeypatch.setattr(
        sys,
        "argv",
        ["run", "--change_notification", "False", "--num_exp", "5", "--c", "1.5", "--name", "007"],
    )
    config = utils.parse_config("c.yaml")
    assert config.pop("experiment_name").startswith("experiment_")
    given = {"results_dir": "ré", "logs_dir": "l", "lr": 3e-4, "num_workers": 1}
    assert config == given | {"change_notification": False, "num_exp": 5, "c": 1.5, "name": "007"}


@pytest.mark.parametrize("id", ["FrozenLake-v1", "CliffWalking-v1", "ns_gym/Bridge-v0"])
def test_a_grids_context_is_the_chance_of_the_intended_move(id):
    env = context_switching.make_env_with_context(id, 0.7, "P", seed=0)
    assert isinstance(env.step(0)[0], int)
    intended, *others = env.env.transition_prob
    assert (intended, others) == (0.7, pytest.approx([0.3 / len(others)] * len(others)))


def test_generalized_performance_and_its_reports():
    make = functools.partial(
        context_switching.make_env_with_context, "CartPole-v1", context_parameter_name="force_mag", seed=0
    )
    contexts, sources = [1.0, 10.0, 100.0], [1, 2]
    results = context_switching.calculate_generalized_performance(
        [Always(0), Always(1)], sources, make, 4, contexts
    )
    raw, peaks, overall, error, scaled, *_, bounds = results
    assert (np.diff(raw) < 0).all()
    np.testing.assert_allclose([*peaks, overall], [*raw[:, 0], raw.max(0).mean()])
    assert error == pytest.approx(raw.max(0).std(ddof=1) / 3**0.5)
    assert (scaled.min(), scaled.max(), bounds["max_reward_observed"]) == (0, 1, raw.max())

    context_switching.save_metrics_to_file("m.txt", *results, sources, contexts, {"note": "é"})
    assert f"{overall:.4f} +/- {error:.4f}" in Path("m.txt").read_text("utf-8")
    context_switching.plot_performance_curves(raw, contexts, sources, overall, "$x_", False, "m.png")
    assert Image.open("m.png").width > 100
