"""Q-learning with a table of observations."""

from collections import defaultdict
from typing import Any

import numpy as np

from nsjax.interop.nasim.agents.episode import Learning


class TabularQLearningAgent(Learning):
    """Epsilon falls in a line from 1 to `final_epsilon` over `exploration_steps`."""

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        lr: float = 0.001,
        training_steps: int = 10_000,
        final_epsilon: float = 0.05,
        exploration_steps: int = 10_000,
        gamma: float = 0.99,
        verbose: bool = True,
    ) -> None:
        if not env.unwrapped.flat_actions:
            raise ValueError("Q-learning needs flat_actions=True")
        self.env, self.seed, self.rng, self.verbose = env, seed, np.random.default_rng(seed), verbose
        self.lr, self.gamma, self.training_steps, self.steps_done = lr, gamma, training_steps, 0
        self.final_epsilon, self.exploration_steps = final_epsilon, exploration_steps
        self._table: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(env.action_space.n))

    def values(self, obs: np.ndarray) -> np.ndarray:
        return self._table[obs.tobytes()]

    def train(self) -> None:
        (obs, _), episodes = self.env.reset(seed=self.seed), 0
        while self.steps_done < self.training_steps:
            epsilon = np.interp(self.steps_done, (0, self.exploration_steps), (1, self.final_epsilon))
            action = self.get_egreedy_action(obs, float(epsilon))
            after, reward, done, cut, _ = self.env.step(action)
            target = reward + self.gamma * (not done) * self.values(after).max()
            self.values(obs)[action] += self.lr * (target - self.values(obs)[action])
            obs = self.env.reset()[0] if done or cut else after
            self.steps_done, episodes = self.steps_done + 1, episodes + (done or cut)
        if self.verbose:
            print(f"Trained for {self.steps_done:,} steps, in which {episodes:,} episodes ended")
