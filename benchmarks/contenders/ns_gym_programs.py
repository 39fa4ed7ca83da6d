"""Programs for NS-Gym's interface. Each is given the name of the package to import, and runs on either."""

import importlib
import warnings
from typing import Any

import gymnasium
import numpy as np

from benchmarks.contenders import Work
from benchmarks.contenders.drifts import QUICKSTART_SEARCH, ROBOTS, drift_for

WRAPPERS = {
    "FrozenLake-v1": "NSFrozenLakeWrapper",
    "CliffWalking-v1": "NSCliffWalkingWrapper",
    "Bridge-v0": "NSBridgeWrapper",
} | dict.fromkeys(ROBOTS, "MujocoWrapper")


def _make(package: str, id: str, own_class: bool = False, slow: bool = False) -> Any:
    warnings.simplefilter("ignore")
    ns_gym = importlib.import_module(package)
    drift = drift_for(id, ns_gym.schedulers, ns_gym.update_functions)

    class Heavier(ns_gym.base.UpdateFn):
        def _update(self, param: float, t: int) -> float:
            return param + 0.1

    if own_class:
        drift["masspole"] = Heavier(ns_gym.schedulers.CustomScheduler(lambda t: t % 2 == 0))
    if slow and id == "CartPole-v1":
        drift["masspole"].k, drift["gravity"].sigma = 1e-5, 1e-3
    base = gymnasium.make("ns_gym/Bridge-v0" if id == "Bridge-v0" else id, disable_env_checker=True)
    wrapper = getattr(ns_gym.wrappers, WRAPPERS.get(id, "NSClassicControlWrapper"))
    return wrapper(base, drift, change_notification=True)


def rollout(package: str, id: str, steps: int, own_class: bool = False) -> Work:
    env = _make(package, id, own_class)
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


def bare_steps(package: str, id: str, steps: int) -> Work:
    """Without resets, which cost NS-Gym more than its steps do. The drift is slow, so no episode ends."""
    env = _make(package, id, slow=True)

    def act(state: Any) -> int:
        # Up never leaves the lake's top row, and this balances the pole.
        return 3 if id == "FrozenLake-v1" else int(np.dot(state, (0.1, 0.3, 3, 1)) > 0)

    obs, _ = env.reset(seed=0)
    actions = []
    for _ in range(steps):
        actions.append(act(obs["state"]))
        obs, *_ = env.step(actions[-1])

    def run() -> None:
        env.reset(seed=0)
        for action in actions:
            terminated = env.step(action)[2]
        assert not terminated

    return Work(run, steps)


def decisions(package: str, count: int) -> Work:
    env = _make(package, "CartPole-v1")
    simulations, depth, c, gamma = QUICKSTART_SEARCH.values()
    mcts = importlib.import_module(f"{package}.benchmark_algorithms").MCTS

    def decide(seed: int) -> Any:
        obs, _ = env.reset(seed=seed)
        return mcts(env.get_planning_env(), obs["state"], d=depth, m=simulations, c=c, gamma=gamma).search()

    return Work(lambda: [decide(seed) for seed in range(count)], count * simulations)


def copies(package: str, id: str, count: int) -> Work:
    env = _make(package, id)
    env.reset(seed=0)
    action = env.action_space.sample()

    def run() -> None:
        for _ in range(count):
            env.get_planning_env().step(action)

    return Work(run, count)


def sync_vector(package: str, id: str, instances: int, steps: int) -> Work:
    return stepped(
        gymnasium.vector.SyncVectorEnv([lambda: _make(package, id)] * instances, copy=False), steps
    )


def stepped(envs: Any, steps: int) -> Work:
    """Random steps of a vector environment, which go on from run to run."""
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(steps)]
    envs.reset(seed=0)

    def run() -> None:
        for action in actions:
            envs.step(action)

    return Work(run, envs.num_envs * steps)
