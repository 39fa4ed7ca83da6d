"""Reading what was recorded from NASim."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from nsjax.envs.networks import benchmark_scenario, load_scenario, parse_scenario

DATA = Path(__file__).parent / "data" / "nasim"
SCRIPT = runpy.run_path(str(DATA / "record.py"))


def recorded(name):
    return json.loads((DATA / name).read_text())


WALKS = {case["name"]: case for case in recorded("walks.json")["cases"]}
every_walk = pytest.mark.parametrize("case", WALKS.values(), ids=WALKS)


def scenario_of(case):
    """And its options."""
    source = case["scenario"]
    if "file" in source:
        return load_scenario(DATA / source["file"]), {"host_firewalls": source["host_rules"] == "enforced"}
    return parse_scenario(source["definition"]) if "definition" in source else benchmark_scenario(
        source["benchmark"]
    ), {}


def dense(sparse, over):
    vector = np.array(over, np.float32)
    vector[np.int64(sparse[::2])] = sparse[1::2]
    return vector


def observations(case, walk, fully_obs):
    """Of the reset and of each step."""
    zeros = np.zeros(np.prod(case["obs_shape"]))
    if not fully_obs:
        return np.array([dense(x, zeros) for x in (case["reset_partial"], *walk["partial"])])
    rows = [dense(case["reset_full"], zeros)]
    for change in walk["full_delta"]:
        rows.append(dense(change, rows[-1]))
    return np.array(rows)
