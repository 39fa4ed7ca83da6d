import re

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


def test_list_shows_every_parameter_and_its_range():
    output = run("list").stdout
    for id in nsjax.registered():
        assert id in output
    assert re.search(r"masspole +0.1 +a number > 0", output)
    assert "CartPole" not in run("list", "Bridge-v0").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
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
