"""Reading the traces recorded from NS-Gym by `data/record.py`."""

import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import nsjax
from nsjax import drift


def cases(name):
    recorded = json.loads((Path(__file__).parent / "data" / name).read_text())["cases"]
    return pytest.mark.parametrize("case", recorded, ids=[case["name"] for case in recorded])


def build_update(entry):
    when = dict(entry["scheduler_args"])
    if "event_list" in when:
        when["event_list"] = set(when["event_list"])
    if "event_function" in when:
        times = jnp.array(when["event_function"]["true_at"])
        when["event_function"] = lambda t: (t == times).any()
    return getattr(drift, entry["update"])(getattr(drift, entry["scheduler"])(**when), **entry["args"])


def build(spec):
    options = spec["env_kwargs"] | spec["wrapper_kwargs"]
    options.pop("scalar_reward", None)
    if slip := options.pop("initial_prob_dist", None):
        sides = dict(zip(("P_left", "P_right"), np.broadcast_to(slip, (2, np.shape(slip)[-1])), strict=True))
        options["params"] = {"P": slip} if "P" in spec["params"] else sides
    updates = {name: build_update(entry) for name, entry in spec["params"].items()}
    return nsjax.make(spec["env_id"].removeprefix("ns_gym/"), updates, **options)


def assert_drift_matches(state, step, recorded, tolerance):
    """`tolerance` is relative to the size of a parameter and of its last change."""
    assert step.obs.env_change == recorded["env_change"]
    assert state.truth.changed == recorded["true_env_change"]
    assert step.obs.relative_time == recorded["relative_time"]
    assert step.truncated == recorded["truncated"]
    for name, value in recorded["params"].items():
        close = {
            "rtol": 0,
            "atol": tolerance * (np.sum(np.abs(value)) + abs(recorded["true_delta_change"][name])),
        }
        np.testing.assert_allclose(state.params[name], value, **close)
        np.testing.assert_allclose(step.obs.delta_change[name], recorded["delta_change"][name], **close)
        np.testing.assert_allclose(state.truth.delta[name], recorded["true_delta_change"][name], **close)
