"""NS-Gym, in one process of its own venv."""

import warnings
from typing import Any

import gymnasium
from ns_gym import schedulers, update_functions, wrappers
from ns_gym.benchmark_algorithms import MCTS

from benchmarks.contenders import Work
from benchmarks.contenders.drifts import QUICKSTART_SEARCH, drift_for

WRAPPERS = {
    "FrozenLake-v1": wrappers.NSFrozenLakeWrapper,
    "CliffWalking-v1": wrappers.NSCliffWalkingWrapper,
    "Bridge-v0": wrappers.NSBridgeWrapper,
    "Ant-v5": wrappers.MujocoWrapper,
}


def _make(id: str) -> Any:
    warnings.simplefilter("ignore")
    base = gymnasium.make("ns_gym/Bridge-v0" if id == "Bridge-v0" else id, disable_env_checker=True)
    wrapper = WRAPPERS.get(id, wrappers.NSClassicControlWrapper)
    return wrapper(base, drift_for(id, schedulers, update_functions), change_notification=True)


def rollout(id: str, steps: int) -> Work:
    env = _make(id)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def run() -> list:
        recorded = []
        env.reset(seed=0)
        for action in actions:
            obs, reward, terminated, truncated, _ = env.step(action)
            recorded.append((obs["state"], reward))
            if terminated or truncated:
                env.reset()
        return recorded

    return Work(run, steps)


def decisions(count: int) -> Work:
    env = _make("CartPole-v1")
    simulations, depth, c, gamma = QUICKSTART_SEARCH.values()

    def decide(seed: int) -> Any:
        obs, _ = env.reset(seed=seed)
        model = env.get_planning_env()
        return MCTS(model, obs["state"], d=depth, m=simulations, c=c, gamma=gamma).search()

    return Work(lambda: [decide(seed) for seed in range(count)], count * simulations)
