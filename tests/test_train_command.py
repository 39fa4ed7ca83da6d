"""`nsjax train` and `nsjax evaluate`: in this process, in one that is killed, and in two that share a run."""

import csv
import json
import os
import random
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import matplotlib.image
import numpy as np
import pytest
from helpers import QUICK_CPU, assert_trees_close, assert_trees_equal
from typer.testing import CliRunner

from nsjax.cli import app
from nsjax.drift import DiscreteScheduler, StepWiseUpdate
from nsjax.experiments.expressions import parsed

pytestmark = pytest.mark.usefixtures("quick_compile")

DRIFT = "--drift 'length=IncrementUpdate(ContinuousScheduler(), k=1e-3)' --notification detailed"
SMALL = f"dqn CartPole-v1 {DRIFT} --set hidden=8,8 --set buffer_size=2000 --set updates=2 --steps 2e4"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nsjax(line, exit_code=0):
    result = CliRunner().invoke(app, shlex.split(line), env={"COLUMNS": "400"})
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


@contextmanager
def launched(line, **variables):
    command = [sys.executable, "-c", "from nsjax.cli import app; app()", *shlex.split(line)]
    with subprocess.Popen(command, env=os.environ | QUICK_CPU | variables) as process:
        try:
            yield process
        finally:
            process.kill()


def metrics(folder):
    with (folder / "metrics.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def arrays(folder):
    with np.load(folder / "checkpoint.npz") as file:
        return dict(file)


def test_train_then_evaluate_then_train_for_longer(tmp_path):
    nsjax(f"train PPO CartPole-v1 --steps 30000 --out a/b {DRIFT}")
    out = tmp_path / "a" / "b"
    rows, scores = metrics(out), json.loads(nsjax("evaluate a/b --episodes 20 --json"))
    assert [int(row["steps"]) for row in rows] == list(range(2048, 30_000, 2048))
    assert float(rows[0]["mean_return"]) < 40 < 150 < scores["mean_return"]
    assert matplotlib.image.imread(out / "curve.png").std() > 0
    assert "20 episodes: mean return 5.00 ± 0.00" in nsjax(
        "evaluate a/b --episodes 20 --option max_episode_steps=5"
    )

    before = arrays(out)
    assert "Add --resume" in nsjax("train PPO CartPole-v1 --out a/b", 2)
    assert "env.drift.length.k is 0.001, not 0.002" in nsjax(
        f"train --out a/b --resume {DRIFT.replace('1e', '2e')}", 2
    )
    assert_trees_equal(arrays(out), before)
    nsjax("train --out a/b --resume --steps 40960")
    assert metrics(out)[: len(rows)] == rows
    assert metrics(out)[-1]["steps"] == "40960"

    (out / "checkpoint.npz").write_bytes((out / "checkpoint.npz").read_bytes()[:-100])
    assert all("is truncated" in nsjax(line, 2) for line in ("evaluate a/b", "train --out a/b --resume"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_run_stopped_at_a_random_moment_ends_equal_to_an_unbroken_one(tmp_path, stop):
    broken, rng = tmp_path / "broken", random.Random(stop)
    with launched(f"train {SMALL} --out broken --save-every 0") as process:
        point = rng.randrange(20, 60)
        while process.poll() is None and not (
            (broken / "metrics.csv").exists() and len(metrics(broken)) >= point
        ):
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.02))
        process.send_signal(stop)
        assert process.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert point <= len(metrics(broken)) < 100
    nsjax(f"train {SMALL} --out broken --resume")
    nsjax(f"train {SMALL} --out whole")
    assert_trees_equal(arrays(broken), arrays(tmp_path / "whole"))
    assert metrics(broken) == metrics(tmp_path / "whole")
    assert sorted(path.name for path in broken.iterdir()) == ["checkpoint.npz", "curve.png", "metrics.csv"]


def test_a_run_that_diverges_says_so_and_is_not_saved(tmp_path):
    assert "Diverged" in nsjax(f"train {SMALL} --set learning_rate=1e37 --out out", 1)
    assert not list((tmp_path / "out").iterdir())


def test_two_processes_go_on_with_a_run_as_one_does(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    # What Slurm sets for a job of two tasks on this machine.
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    for out in ("one", "two"):
        nsjax(f"train PPO CartPole-v1 {DRIFT} --set num_envs=8 --set num_steps=16 --steps 128 --out {out}")
    longer = "train --resume --steps 640 --out"
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                launched(f"{longer} two --distributed", **job, SLURM_PROCID=id, SLURM_LOCALID=id)
            )
            for id in "01"
        ]
        nsjax(f"{longer} one")
        assert [process.wait(200) for process in processes] == [0, 0]
    assert_trees_close(arrays(tmp_path / "two"), arrays(tmp_path / "one"), 1e-4)
    assert len(metrics(tmp_path / "two")) == 5


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 3e-4),
        ("-inf", -np.inf),
        ("false", False),
        ("128, 128", [128, 128]),
        ("lifetime", "lifetime"),
        ("8x8", "8x8"),
        ("fused-jax", "fused-jax"),
        ("robots/my ant.xml", "robots/my ant.xml"),
        ("{H: -1, 'G': 2}", {"H": -1, "G": 2}),
        ("StepWiseUpdate(DiscreteScheduler({1, 3}), param_list=[5, 20])", None),
    ],
)
def test_values_are_read_as_they_are_typed(text, value):
    assert_trees_equal(
        parsed(text), StepWiseUpdate(DiscreteScheduler([1, 3]), [5, 20]) if value is None else value
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("PP0 CartPole-v1", "Did you mean 'PPO'?"),
        ("PPO Cartpole", "Did you mean 'CartPole-v1'?"),
        ("--resume", "has no run to resume"),
        ("SAC CartPole-v1", "SAC needs continuous actions"),
        ("PPO CartPole-v1 --steps 0", "steps must be a whole number"),
        ("PPO CartPole-v1 --set learning_rat=1", "Did you mean 'learning_rate'?"),
        ("PPO CartPole-v1 --set gamma=high", "gamma must be a number"),
        ("PPO CartPole-v1 --set gamma=1 --set gamma=0", "gives gamma twice"),
        ("PPO CartPole-v1 --notification full", "Valid: none, basic, detailed"),
        ("PPO CartPole-v1 --option change_notification=true", "--notification"),
        ("PPO CartPole-v1 --drift 'RandomWalk(ContinuousScheduler(), sigma=1)'", "must be NAME=VALUE"),
        ("PPO CartPole-v1 --drift length=0.1", "must be an update, such as"),
        (
            "PPO CartPole-v1 --drift 'length=Increment(ContinuousScheduler(), 1)'",
            "Did you mean 'IncrementUpdate'?",
        ),
        (
            "PPO CartPole-v1 --drift 'length=IncrementUpdate(ContinuousScheduler())'",
            "missing a required argument: 'k'",
        ),
        ("PPO CartPole-v1 --drift 'length=NoUpdate('", "was never closed"),
        ('PPO CartPole-v1 --drift \'length=open("made", "w")\'', "Unknown scheduler or update 'open'"),
        ("PPO CartPole-v1 --drift 'length=NoUpdate.mro()'", "use numbers, strings"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_written(arguments, message, tmp_path):
    assert message in nsjax(f"train {arguments} --out out", 2)
    assert not list(tmp_path.iterdir())
