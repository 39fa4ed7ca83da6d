"""NS-Gym's interface over nsjax. In a program's imports, put `nsjax.interop.ns_gym` in place of `ns_gym`."""

import sys

import gymnasium

from nsjax.envs.grids.bridge import Bridge as _Bridge
from nsjax.interop.ns_gym import (
    base,
    benchmark_algorithms,
    context_switching,
    envs,
    evaluate,
    schedulers,
    update_functions,
    utils,
    wrappers,
)

__all__ = [
    "base",
    "benchmark_algorithms",
    "context_switching",
    "envs",
    "evaluate",
    "schedulers",
    "update_functions",
    "utils",
    "wrappers",
]

__version__ = "1.0.12"
"""The version of NS-Gym that this follows."""

gymnasium.register("ns_gym/Bridge-v0", f"{envs.__name__}:Bridge", max_episode_steps=_Bridge.max_episode_steps)

# NS-Gym's programs also import from the files inside its packages.
for _module, _files in {
    benchmark_algorithms: "MCTS PAMCTS rats DDPG DDQN DDQN.DDQN PPO PPO.PPO AlphaZero AlphaZero.alphazero",
    envs: "Bridge",
    update_functions: "single_param distribution",
}.items():
    for _file in _files.split():
        sys.modules[f"{_module.__name__}.{_file}"] = _module
        vars(_module).setdefault(_file.partition(".")[0], _module)
