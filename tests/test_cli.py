import json
import os
import re
import subprocess
import sys

import matplotlib.image
import pytest
from typer.testing import CliRunner

import nsjax
from nsjax.cli import app


def run(*arguments):
    return CliRunner().invoke(app, arguments, env={"COLUMNS": "200"})


def test_the_demo_steps_three_batches_and_shows_that_notification_helps(tmp_path):
    result = run("demo", "--out", str(tmp_path / "plot.png"))
    assert result.exit_code == 0
    assert re.findall(r"(\S+-v\d).* (\d,\d{3}) +[\d,]+ +[\d.]+ +[\d,]+", result.stdout) == [
        ("CartPole-v1", "4,096"),
        ("FrozenLake-v1", "4,096"),
        ("Ant-v5", "1,024"),
    ]
    for id in ("CartPole-v1", "FrozenLake-v1"):
        rows = re.findall(rf"{id} +(?:none|detailed) +\d+ +([\d.]+) +± ([\d.]+)", result.stdout)
        (blind, blind_error), (told, told_error) = (map(float, row) for row in rows)
        assert blind + blind_error < told - told_error
    assert matplotlib.image.imread(tmp_path / "plot.png").std() > 0


def test_bench_times_each_size_and_keeps_earlier_results(tmp_path):
    drift = "gravity=RandomWalk(PeriodicScheduler(3))"
    arguments = "bench", "--drift", drift, "--sizes", "8, 1e0", "--steps", "5", "--out", str(tmp_path)
    report = json.loads(run(*arguments, "--json").stdout)
    assert [(row["instances"], row["steps"]) for row in report["rows"]] == [(1, 5), (8, 5)]
    assert all(row["compile_seconds"] > 40 / row["steps_per_second"] for row in report["rows"])
    assert json.loads((tmp_path / "bench.json").read_text()) == report
    assert matplotlib.image.imread(tmp_path / "bench.png").std() > 0
    assert "already has bench.json" in run(*arguments).stderr


def test_help_loads_no_jax_and_the_commands_name_a_cache(tmp_path):
    program = """
import atexit, os, sys, nsjax.cli
atexit.register(lambda: print("jax" in sys.modules, os.environ["JAX_COMPILATION_CACHE_DIR"]))
nsjax.cli.main()"""
    variables = {key: x for key, x in os.environ.items() if "JAX" not in key} | {
        "XDG_CACHE_HOME": str(tmp_path)
    }
    printed = subprocess.check_output([sys.executable, "-c", program, "--help"], text=True, env=variables)
    assert printed.endswith(f"False {tmp_path / 'nsjax'}\n")


def test_list_shows_every_parameter_and_its_range():
    output = run("list").stdout
    for id in nsjax.registered():
        assert id in output
    assert re.search(r"masspole +0.1 +a number > 0", output)
    assert "CartPole" not in run("list", "Bridge-v0").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("bench", "--sizes", "1,x"), "Each of --sizes must be a whole number"),
        (("bench", "--sizes", "1e9"), "lower --sizes"),
        (("list", "Ant"), "Did you mean 'Ant-v5'?"),
        (("demo", "--backend", "mujocco"), "Did you mean 'mujoco'?"),
        (("demo", "--out", "no/such/folder/plot.png"), "is not a folder"),
        (("demo", "--out", "plot.txt"), "Unknown file type 'txt'"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
