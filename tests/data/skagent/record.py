"""Record the cases again from the published scikit-agent, in a venv of its own:

    python -m venv .venv-skagent && .venv-skagent/bin/pip install scikit-agent==0.2.0
    .venv-skagent/bin/python tests/data/skagent/record.py

Each case's inputs, with its shocks, are read from the JSON files beside this script. Its results are recorded
and written back, so `git diff` shows where a version differs. The tests run a `Recorder` on the drop-in.
"""

import copy
import importlib
import inspect
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
KINDS = ("distributions", "drift", "environment", "gym", "policies", "rollouts", "transitions", "values")


def cases(kind):
    return json.loads((FOLDER / f"{kind}.json").read_text())["cases"]


def plain(values):
    return {symbol: np.asarray(value).item() for symbol, value in values.items()}


def columns(names, rows):
    return dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))


class Recorder:
    """Has a method for each of `KINDS`, from a case to its results. `array` makes float64 arrays."""

    def __init__(self, package, array):
        self.module, self.array = lambda name: importlib.import_module(f"{package}.{name}"), array
        self.benchmarks = self.module("models.benchmarks")

    def model(self, case):
        name = case["model"]
        if name in self.benchmarks.list_benchmark_models():
            block = self.benchmarks.get_benchmark_model(name)
            calibration = self.benchmarks.get_benchmark_calibration(name)
        elif name == "cons_problem":
            module = self.module("models.consumer")
            block, calibration = module.cons_problem, module.calibration
        else:
            module = self.module("models.resource_extraction")
            block, calibration = module.resource_extraction_block, module.calibration
        return copy.deepcopy(block), calibration | case["overrides"]

    def period(self, case, shocks=None):
        """With `shocks`, each is the next of its list in place of a draw."""
        block, calibration = self.model(case)

        def fed(values):
            class Fed(self.module("distributions").Uniform):
                def icdf(self, u):
                    return next(values) + 0 * u

            return Fed()

        for part in getattr(block, "blocks", [block]):
            if shocks:
                part.shocks = {symbol: fed(iter(shocks[symbol])) for symbol in part.shocks}
            for entry in part.dynamics.values():
                if case.get("bounds_rebound_by_name") and not callable(entry):
                    self.rebind(entry)
        return self.module("bellman").BellmanPeriod(block, "DiscFac", calibration)

    def rebind(self, control):
        """The published `GymEnv` can only step bounds that are functions of the whole `iset`."""

        def whole(bound):
            names = inspect.signature(bound).parameters if callable(bound) else ()
            return lambda *seen: bound(*(seen[control.iset.index(x)] for x in names)) if names else bound

        control.lower_bound, control.upper_bound = whole(control.lower_bound), whole(control.upper_bound)

    def rule(self, case, bp):
        intercept, slope = case["rule"]["intercept"], case["rule"]["slope"]
        ((symbol, control),) = bp.get_controls().items()
        rules = {1: lambda x: intercept + slope * x, 2: lambda x, _: intercept + slope * x}
        return {symbol: rules[len(control.iset)]}

    def arrays(self, values):
        return {symbol: self.array(np.atleast_1d(value)) for symbol, value in values.items()}

    def distributions(self, case):
        built = getattr(self.module("distributions"), case["class"])(**case["kwargs"])
        quantiles = built.icdf(np.array(case["u"])).tolist()
        return {"mean": float(built.mean), "std": float(built.std), "icdf": quantiles}

    def transitions(self, case):
        bp, (state, shocks, control) = (
            self.period(case),
            (self.arrays(case[x]) for x in ("state", "shocks", "control")),
        )
        post = bp.post_function(state, control, shocks=shocks)
        pre = bp.compute_pre_state(*control, state, shocks=shocks)
        return {"pre": plain(pre), "post": plain({symbol: post[symbol] for symbol in case["post"]})}

    def environment(self, case):
        steps = case["steps"]
        bp = self.period(
            case, {symbol: [x[symbol] for x in steps["shocks"]] for symbol in steps["shocks"][0]}
        )
        env, rule, rows = self.module("env").Environment(bp, case["initial"]), self.rule(case, bp), []
        for overrides in steps.get("overrides", [{}] * len(steps["shocks"])):
            bp.calibration.update(overrides)
            _, action, reward, state, discount, obs = env.step(rule)
            rows.append(
                (*plain(action).values(), sum(plain(reward).values()), plain(state), discount, plain(obs))
            )
        return {"steps": steps | columns("action reward next_state discount obs", rows)}

    drift = environment

    def rollouts(self, case):
        bp = self.period(case, case["shocks"])
        rollout = self.module("env").discounted_rollout_reward
        return {"total": rollout(bp, self.rule(case, bp), case["initial"], case["n_steps"])}

    def gym(self, case):
        env = self.module("env").GymEnv(self.period(case, case["shocks"]), case["initial"], **case["kwargs"])
        first, rows = env.reset()[0].tolist(), []
        for action in case["steps"]["action"]:
            obs, *outcome, info = env.step(np.float32([action]))
            rows.append(
                (obs.tolist(), *outcome, info["discount"], info["action_unscaled"], list(info["bounds"]))
            )
        steps = columns("obs reward terminated truncated discount action_unscaled bounds", rows)
        return {"reset_obs": first, "steps": case["steps"] | steps}

    def policies(self, case):
        policy = self.benchmarks.get_reference_policy(case["model"])
        chosen = policy(self.arrays(case["states"]), self.arrays(case["shocks"]), self.model(case)[1])
        return {"c": chosen["c"].tolist()}

    def values(self, case):
        return {"value": float(self.benchmarks.get_analytical_lifetime_reward(case["model"], *case["args"]))}


if __name__ == "__main__":
    import torch

    recorder = Recorder("skagent", lambda values: torch.tensor(values, dtype=torch.float64))
    source = {name: version(name) for name in ("scikit-agent", "torch", "numpy")}
    for kind in KINDS:
        lines = (
            json.dumps(case | getattr(recorder, kind)(case), separators=(",", ":"), sort_keys=True)
            for case in cases(kind)
        )
        body = ",\n".join(lines)
        (FOLDER / f"{kind}.json").write_text(f'{{"source":{json.dumps(source)},"cases":[\n{body}\n]}}\n')
