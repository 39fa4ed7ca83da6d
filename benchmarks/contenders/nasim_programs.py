"""A program for NASim's interface. It is given the name of the package to import, and runs on either."""

import importlib

import numpy as np

from benchmarks.contenders import Work


def rollout(package: str, name: str, steps: int, keep: bool = False) -> Work:
    env = importlib.import_module(package).make_benchmark(name, seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def run() -> list:
        recorded = []
        env.reset(seed=0)
        for action in actions:
            obs, reward, done, cut, _ = env.step(action)
            recorded.append((obs, reward) if keep else reward)
            if done or cut:
                env.reset()
        return recorded

    return Work(run, steps)
