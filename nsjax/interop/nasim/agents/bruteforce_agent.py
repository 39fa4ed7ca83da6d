"""Every action in turn."""

import itertools
from typing import Any

import numpy as np

from nsjax.interop.nasim.agents.episode import play


def run_bruteforce_agent(env: Any, step_limit: float = 1e6, verbose: bool = True) -> tuple[int, float, bool]:
    space, turns = env.action_space, itertools.count()

    def choose(obs: np.ndarray) -> Any:
        if env.unwrapped.flat_actions:
            return (next(turns) + 1) % space.n
        return np.unravel_index(next(turns) % space.nvec.prod(), space.nvec)

    return play(env, choose, step_limit, verbose)
