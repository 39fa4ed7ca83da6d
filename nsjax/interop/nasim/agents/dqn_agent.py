"""nsjax's Double DQN under the signature of NASim's DQN."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import jax
import numpy as np

from nsjax import checkpoints
from nsjax.agents import DoubleDQN, Policy
from nsjax.domains import count
from nsjax.interop.nasim.agents.episode import Learning


class DQNAgent(Learning):
    """It acts on discovered hosts, and its target network moves by `1 / target_update_freq` a step."""

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        lr: float = 0.001,
        training_steps: int = 20_000,
        batch_size: int = 32,
        replay_size: int = 10_000,
        final_epsilon: float = 0.05,
        exploration_steps: int = 10_000,
        gamma: float = 0.99,
        hidden_sizes: Sequence[int] = (64, 64),
        target_update_freq: int = 1000,
        verbose: bool = True,
    ) -> None:
        self.env, self.rng, self.verbose = env, np.random.default_rng(seed), verbose
        self.training_steps, self._native = count("training_steps", training_steps), env.unwrapped.to_native()
        self._learner = DoubleDQN(
            num_envs=1,
            num_steps=4,
            updates=4,
            warmup=batch_size,
            batch_size=batch_size,
            buffer_size=replay_size,
            hidden=tuple(hidden_sizes),
            learning_rate=lr,
            gamma=gamma,
            epsilon=final_epsilon,
            exploration=min(count("exploration_steps", exploration_steps) / self.training_steps, 1),
            tau=1 / count("target_update_freq", target_update_freq),
            # With shorter targets, an action that changes nothing comes to look as good as the best.
            n_step=8,
        )
        self.policy = Policy.untrained(self._learner.blueprint(self._native), self._key())

    def values(self, obs: np.ndarray) -> np.ndarray:
        """Training taught nothing about hosts that were not discovered."""
        return np.where(self.env.unwrapped.get_action_mask(), _values(self.policy.q_values, obs), -np.inf)

    def run_eval_episode(self, env: Any = None, *arguments: Any, **keywords: Any) -> tuple[float, int, bool]:
        own, self.env = self.env, env or self.env
        try:
            return super().run_eval_episode(None, *arguments, **keywords)
        finally:
            self.env = own

    def train(self) -> None:
        """From new weights."""
        run = self._learner.train(self._native, self._key(), self.training_steps)
        self.policy = run.policy
        if self.verbose:
            print(f"Trained for {run.steps:,} steps, in which {run.curve.episodes.sum():,} episodes ended")

    def save(self, save_path: str | PathLike[str]) -> None:
        checkpoints.save(save_path, self.policy)

    def load(self, load_path: str | PathLike[str]) -> None:
        policy = checkpoints.load_policy(load_path)
        policy.blueprint.check_fits(self._native)
        self.policy = policy

    def _key(self) -> jax.Array:
        return jax.random.key(self.rng.integers(2**31))


@jax.jit
def _values(q_values: Any, obs: jax.Array) -> jax.Array:
    return q_values(obs)
