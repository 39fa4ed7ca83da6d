"""Record the traces again from the published NS-Gym, in a venv of its own:

    python -m venv .venv-ns-gym && .venv-ns-gym/bin/pip install ns-gym==1.0.12
    .venv-ns-gym/bin/python tests/data/record.py

Each case's inputs (its spec, start states and actions) are read from the JSON files beside this script.
Everything else in them is recorded and written back, so `git diff` shows where a version differs.
"""

import copy
import json
import warnings
from importlib.metadata import version
from pathlib import Path

import gymnasium
import numpy as np
from ns_gym import base, schedulers, update_functions, wrappers


def build(spec):
    drift = {}
    for name, entry in copy.deepcopy(spec["params"]).items():
        when = entry["scheduler_args"]
        if "event_list" in when:
            when["event_list"] = set(when["event_list"])
        if "event_function" in when:
            when["event_function"] = when["event_function"]["true_at"].__contains__
        scheduler = getattr(schedulers, entry["scheduler"])(**when)
        drift[name] = getattr(update_functions, entry["update"])(scheduler, **entry["args"])
    options = copy.deepcopy(spec["wrapper_kwargs"])
    if np.ndim(options.get("initial_prob_dist")) == 2:
        options["initial_prob_dist"] = tuple(options["initial_prob_dist"])
    return getattr(wrappers, spec["wrapper"])(
        gymnasium.make(spec["env_id"], **spec["env_kwargs"]), drift, **options
    )


def notifications(obs, info):
    def typed(values, kind):
        return {name: kind(value) for name, value in values.items()}

    return {
        "env_change": typed(obs["env_change"], int),
        "delta_change": typed(obs["delta_change"], float),
        "relative_time": int(obs["relative_time"]),
        "true_env_change": typed(info["Ground Truth Env Change"], int),
        "true_delta_change": typed(info["Ground Truth Delta Change"], float),
    }


def record_classic(case):
    env, names = build(case["spec"]), case["spec"]["params"]

    def values(env):
        return {name: float(getattr(env.unwrapped, name)) for name in names}

    for episode in case["episodes"]:
        env.reset(seed=0)
        env.unwrapped.state = np.array(episode["initial_state"])
        episode.update(initial_params=values(env), steps=[])
        for action in episode["actions"]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                obs, reward, terminated, truncated, info = env.step(
                    np.float32(action) if isinstance(action, list) else action
                )
            step = {
                "params": values(env),
                "state": [float(x) for x in env.unwrapped.state],
                "observation": [float(f"{x:.9g}") for x in obs["state"]],
                "reward": float(getattr(reward, "reward", reward)),
                "terminated": bool(terminated),
                "truncated": bool(truncated),
                **notifications(obs, info),
                "violation": any(w.category.__name__ == "ConstraintViolationWarning" for w in caught),
                "planning_params": values(env.get_planning_env()),
            }
            episode["steps"].append(step)


def record_grid(case):
    env, names = build(case["spec"]), case["spec"]["params"]
    base, is_bridge = env.unwrapped, "Bridge" in case["spec"]["env_id"]

    def values():
        return {
            name: [float(p) for p in (getattr(base, name) if is_bridge else env.transition_prob)]
            for name in names
        }

    def row(cell, action):
        table = base.transition_matrix if is_bridge else base.P
        return [[float(p), int(to), float(reward), bool(done)] for p, to, reward, done in table[cell][action]]

    obs, _ = env.reset(seed=0)
    case.update(initial_state=int(obs["state"]), initial_params=values(), steps=[])
    for cell, action in zip(case["states"], case["actions"], strict=True):
        base.s = cell
        obs, _, _, truncated, info = env.step(action)
        step = {"params": values(), "transitions": row(cell, action), "truncated": bool(truncated)}
        case["steps"].append(step | notifications(obs, info))
    for cell in case.get("outcomes", ()):
        case["outcomes"][cell] = [[outcome[1:] for outcome in row(int(cell), action)] for action in range(4)]


class EveryOtherCall(base.Scheduler):
    def __init__(self, start):
        super().__init__(start)
        self.calls = 0

    def _check(self, t):
        self.calls += 1
        return self.calls % 2


class GrowingNoise(base.UpdateFn):
    def __init__(self, scheduler):
        super().__init__(scheduler)
        self.rng, self.history = np.random.default_rng(5), []

    def _update(self, param, t):
        self.history.append(param)
        return param + 0.01 * len(self.history) * self.rng.random() + 0.001 * self.prev_time

    def _get_delta_change(self, param, updated_param, t):
        return updated_param / param


class Twice(update_functions.IncrementUpdate):
    def _update(self, param, t):
        return super()._update(super()._update(param, t), t)


def record_program(case):
    """A program's own classes, over episodes that each begin with the given keywords of `reset`."""
    first, second, third = case["tuned"]
    drift = {
        first: GrowingNoise(schedulers.BurstScheduler(2, 1)),
        second: update_functions.CyclicUpdate(EveryOtherCall(start=1), [0.7, 0.8, 0.9]),
        third: Twice(schedulers.CustomScheduler(lambda t: np.isin(t, [0, 3])), 0.01),
    }
    env = wrappers.NSClassicControlWrapper(
        gymnasium.make(case["env_id"]), drift, True, True, **case["keywords"]
    )
    case["steps"] = []
    for keywords in case["resets"]:
        case["steps"].append({"observation": env.reset(**keywords)[0]["state"].tolist()})
        for action in case["actions"]:
            obs, _, _, _, info = env.step(action)
            params = {name: float(getattr(env.unwrapped, name)) for name in drift}
            step = {"observation": obs["state"].tolist(), "params": params, "order": list(obs["env_change"])}
            case["steps"].append(step | notifications(obs, info))


def rewrite(name, record):
    path = Path(__file__).with_name(name)
    cases = json.loads(path.read_text())["cases"]
    for case in cases:
        record(case)
    versions = {package: version(package) for package in ("ns-gym", "gymnasium", "numpy", "scipy")}
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    path.write_text(f'{{"versions":{json.dumps(versions)},"cases":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    rewrite("classic_control.json", record_classic)
    rewrite("grid_worlds.json", record_grid)
    rewrite("programs.json", record_program)
