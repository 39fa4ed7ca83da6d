"""`nsjax run`."""

import csv
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import nsjax
from nsjax import experiments
from nsjax.agents import MCTS
from nsjax.cli import app
from nsjax.drift import IncrementUpdate, PeriodicScheduler
from nsjax.experiments import batches, plots
from nsjax.experiments.reading import read_cells
from nsjax.experiments.runner import planned

pytestmark = pytest.mark.usefixtures("quick_compile")

STORED = Path(__file__).parent / "data" / "results-v1"
STUDY = """
env: CartPole-v1
drift:
  masspole: {update: IncrementUpdate, k: 1e-2, scheduler: {name: PeriodicScheduler, period: 4}}
notification: [none, detailed]
agents:
  - {name: Random}
  - {name: MCTS, num_simulations: 5, rollout_depth: 10}
max_episode_steps: 60
episodes: 32
seed: 5
"""
# Every move up from the start pays reward_F.
WALK = """
env: CliffWalking-v1
max_episode_steps: 3
episodes: 4
agents: [{name: "mine.py:Always", action: 0}]
"""
MINE = """
import nsjax

class Always(nsjax.Agent):
    action: int

    def act(self, key, obs, model):
        return self.action
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Without the plots, which take longer than these studies."""
    monkeypatch.setattr(plots, "returns", lambda *given: given[-1].touch())
    monkeypatch.setattr(plots, "drift", lambda *given: given[-1].touch())
    (tmp_path / "mine.py").write_text(MINE)

    def run(text, out="out", **options):
        (tmp_path / "study.yaml").write_text(text, "utf-8")
        return experiments.run(tmp_path / "study.yaml", tmp_path / out, **options)

    return run


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.*")}


def test_the_command_gives_the_episodes_of_evaluate_and_keeps_them(tmp_path):
    def command(text):
        (tmp_path / "study.yaml").write_text(text)
        return CliRunner().invoke(app, ["run", str(tmp_path / "study.yaml"), "--out", str(out)])

    out = tmp_path / "out"
    assert "Regret is against MCTS" in command(STUDY).stdout
    rows = rows_of(out / "episodes.csv")
    env = nsjax.make(
        "CartPole-v1", {"masspole": IncrementUpdate(PeriodicScheduler(4), 0.01)}, max_episode_steps=60
    )
    returns = np.reshape([float(row["return"]) for row in rows], (4, 32))
    np.testing.assert_array_equal(returns[2], nsjax.evaluate(env, MCTS(5, 10), jax.random.key(5), 32).returns)
    assert [float(row["regret"]) for row in rows[:32]] == list(returns[returns.mean(1).argmax()] - returns[0])
    settings = json.loads((out / "settings.json").read_text())
    assert (settings["versions"]["jax"], settings["cells"][2]["resolved"]["agent.c"]) == (
        jax.__version__,
        "1.4",
    )
    assert all((out / name).stat().st_size > 20_000 for name in ("returns.png", "drift.png"))

    before = contents(out)
    assert command(STUDY).exit_code == 0
    refused = command(STUDY.replace("seed: 5", "seed: 6"))
    assert (refused.exit_code, "results of other settings" in refused.stderr) == (2, True)
    assert contents(out) == before


def test_a_sweep_is_traced_once_and_its_batches_keep_the_cells_apart(run, monkeypatch):
    traced, lifetime = [], batches.recorded_lifetime
    monkeypatch.setattr(batches, "recorded_lifetime", lambda *given: traced.append(1) or lifetime(*given))
    monkeypatch.setattr(batches, "CPU_WIDTH", 3)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    drift = "drift: {reward_F: {update: IncrementUpdate, k: {sweep: {from: 0, to: 0.4, count: 5}}}}"
    rows = run(WALK + drift + "\nnotification: basic\nmonitor: {delay: [0, 1]}")
    assert len(traced) == 1
    assert all(row["return"] == pytest.approx(-3 + 6 * row["drift.reward_F.k"]) for row in rows)
    assert len(rows) == 10


def test_a_killed_run_goes_on_from_its_finished_cells(run, tmp_path):
    def kill(done, total, doing):
        if done == 2:
            raise KeyboardInterrupt

    study = WALK.replace("action: 0", "action: {sweep: [0, 1, 3]}")
    with pytest.raises(KeyboardInterrupt):
        run(study, progress=kill)
    finished, told = contents(tmp_path / "out" / "cells"), []
    rows = run(study, progress=lambda done, *_: told.append(done))
    assert (len(finished), told[0]) == (2, 2)
    assert finished.items() <= contents(tmp_path / "out" / "cells").items()
    assert [(row["return"], row["regret"]) for row in rows] == [(-3, 0), (-300, 297), (-3, 0)]


def test_a_changed_series_is_another_study_and_labels_stay_text(run, tmp_path):
    study = WALK.replace("action: 0", "action: 0, label: '=1|$a$'")
    study += "drift: {reward_F: {update: Replay, series: {csv: s.csv, column: pay}}}"
    (tmp_path / "s.csv").write_text("pay\n1\n2\n4\n")
    assert run(study)[0]["return"] == 7
    assert rows_of(tmp_path / "out" / "episodes.csv")[0]["agent"] == "'=1|$a$"
    (tmp_path / "s.csv").write_text("pay\n1\n2\n50\n")
    with pytest.raises(ValueError, match="other settings"):
        run(study)


def test_the_summary_by_hand(run):
    dip = "'StepWiseUpdate(DiscreteScheduler([10, 13]), [4, 10])'"
    study = WALK.replace("steps: 3", "steps: 1").replace(
        "episodes: 4", "episodes: 20\nepisodes_per_lifetime: 20"
    )
    study += f"clock: lifetime\nparams: {{reward_F: 10}}\ndrift: {{reward_F: {dip}}}\n"
    (row,) = run(study + "notification: basic\nmonitor: {delay: 2}")
    figures = [row[name] for name in ("recovery_time", "return_kept", "detection_delay", "detected")]
    assert figures == pytest.approx([3, 0.4, 2, 1])


def test_a_short_time_limit_in_a_sweep_is_no_dip(run):
    study = "env: MountainCar-v0\nagents: [Random]\nepisodes: 2\nmax_episode_steps: [25, 50]\n"
    study += "params: {step_reward: 1}\ndrift: {force: 'NoUpdate(DiscreteScheduler([10]))'}"
    assert [(row["return"], row["recovery_time"]) for row in run(study)] == [(25, 0), (50, 0)]


def test_a_learner_is_trained_once_and_then_serves_as_a_checkpoint(run, tmp_path):
    study = "env: CartPole-v1\nepisodes: 8\nsolved: 1\nnotification: [none, basic]\nagents: [%s]"
    trained = run(study % "{name: PPO, steps: 2048}")
    (policy,) = (tmp_path / "out" / "policies").iterdir()
    loaded = run(study % f"{{name: Checkpoint, path: out/policies/{policy.name}}}", "again")
    assert (trained[0]["return"], trained[0]["steps_to_solve"]) == (loaded[0]["return"], 2048)


def test_a_folder_with_other_files_of_these_names_is_left_alone(run, tmp_path):
    (tmp_path / "episodes.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"already has episodes\.csv"):
        run(WALK, ".")


def test_results_of_format_1_still_open(tmp_path):
    out = shutil.copytree(STORED, tmp_path / "out")
    stored = experiments.load_summary(out)
    (out / "summary.json").unlink()
    assert experiments.run(out / "study.yaml", out) == stored
    assert [row["regret"] for row in stored] == pytest.approx([0, 0.9266 - 0.8278], abs=1e-4)


@pytest.mark.parametrize("suite", experiments.suites())
def test_the_suites_are_valid(suite):
    cells = read_cells(suite)
    assert len({plan.id for plan in planned(cells, suite)}) == len(cells) > 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("episodes:", "epsiodes:", "Unknown key 'epsiodes'. Did you mean 'episodes'"),
        ("masspole", "mass_pole", "Did you mean 'masspole'"),
        (
            "IncrementUpdate",
            "Increment",
            "drift.masspole: Unknown update 'Increment'. Did you mean 'IncrementUpdate'",
        ),
        ("period: 4", "perod: 4", "drift.masspole: scheduler: .*Did you mean 'period'"),
        ("k: 1e-2", "k: fast", "drift.masspole: k must be a finite number"),
        ("num_simulations", "simulations", "agent MCTS: .*Did you mean 'num_simulations'"),
        ("name: Random", "name: random", "Did you mean 'Random'"),
        ("name: Random", "name: 'os:system'", "subclass of nsjax.Agent"),
        ("name: Random", "name: StaleOracle", "needs Tabular dynamics"),
        ("detailed]", "full]", "Unknown notification 'full'"),
        ("episodes: 32", "episodes: 0", "episodes must be a whole number"),
        ("episodes: 32", "episodes: 1e9", "lower episodes"),
        ("env: CartPole-v1", "", "env is missing"),
        ("k: 1e-2", "k: {sweep: {from: 0, to: 1, count: 9000}}", "more than 10,000 cells"),
        ("seed: 5", "params: &a {x: *a}", "more than 50 levels"),
    ],
)
def test_an_error_names_its_key_and_nothing_is_written(run, tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        run(STUDY.replace(old, new))
    assert not (tmp_path / "out").exists()
