"""One episode of any of the agents."""

from collections.abc import Callable
from typing import Any

import numpy as np


def play(
    env: Any, choose: Callable[[np.ndarray], Any], most_steps: float, verbose: bool
) -> tuple[int, float, bool]:
    """The steps taken, the return, and whether the goal was reached."""
    (obs, _), steps, total, done, cut = env.reset(), 0, 0.0, False, False
    while not (done or cut) and steps < most_steps:
        obs, reward, done, cut, _ = env.step(choose(obs))
        steps, total = steps + 1, total + reward
    if verbose:
        print(
            f"{'Reached' if done else 'Did not reach'} the goal in {steps} steps, for a return of {total:g}"
        )
    return steps, total, done


class Learning:
    """What the two learners share."""

    env: Any
    rng: np.random.Generator

    def values(self, obs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def get_egreedy_action(self, o: np.ndarray, epsilon: float) -> int:
        explores = self.rng.random() < epsilon
        return int(self.rng.integers(self.env.action_space.n) if explores else self.values(o).argmax())

    def run_eval_episode(
        self, env: Any = None, render: bool = False, eval_epsilon: float = 0.05, render_mode: str = "human"
    ) -> tuple[float, int, bool]:
        """The return, the steps taken, and whether the goal was reached."""
        env = env or self.env

        def choose(obs: np.ndarray) -> int:
            if render and (shown := env.unwrapped.render_obs(render_mode)):
                print(shown)
            return self.get_egreedy_action(obs, eval_epsilon)

        steps, total, done = play(env, choose, np.inf, render)
        return total, steps, done
