"""Programs for scikit-agent. Each is given the name of the package to import, and runs on either."""

import importlib
from typing import Any

import numpy as np

from benchmarks.contenders import Work

RULE, PERIODS = {"c": lambda m: m / 2}, 200


def _model(package: str, name: str) -> tuple[Any, Any, dict]:
    """The module of environments, the period and the first states."""
    env, bellman, distributions, models = (
        importlib.import_module(f"{package}.{module}")
        for module in ("env", "bellman", "distributions", "models.benchmarks")
    )
    bp = bellman.BellmanPeriod(
        models.get_benchmark_model(name), "DiscFac", models.get_benchmark_calibration(name)
    )
    return env, bp, {symbol: distributions.Uniform(0.5, 2.0) for symbol in bp.arrival_states}


def gym_steps(package: str, name: str, steps: int) -> Work:
    module, bp, initial = _model(package, name)
    env = module.GymEnv(bp, initial, PERIODS, seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, 1)).astype(np.float32)

    def run() -> list:
        recorded = []
        env.reset(seed=0)
        for action in actions:
            obs, reward, _, truncated, _ = env.step(action)
            recorded.append((obs, reward))
            if truncated:
                env.reset()
        return recorded

    return Work(run, steps)


def rule_steps(package: str, name: str, steps: int) -> Work:
    module, bp, initial = _model(package, name)
    env = module.Environment(bp, initial, np.random.default_rng(0))
    return Work(lambda: [env.step(RULE) for _ in range(steps)], steps)


def scores(package: str, name: str, episodes: int) -> Work:
    """scikit-agent has no batched scorer, so it averages single rollouts."""
    module, bp, initial = _model(package, name)
    arguments = bp, RULE, initial, PERIODS, np.random.default_rng(0)

    def run() -> Any:
        if hasattr(module, "mean_discounted_reward"):
            return module.mean_discounted_reward(*arguments, episodes=episodes)
        return np.mean([module.discounted_rollout_reward(*arguments) for _ in range(episodes)])

    return Work(run, episodes * PERIODS)
