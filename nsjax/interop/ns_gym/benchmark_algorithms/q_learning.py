"""Double DQN."""

from collections import deque
from dataclasses import replace
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.agents import DoubleDQN
from nsjax.agents.learning.lesson import Lesson
from nsjax.agents.learning.off_policy import Batch
from nsjax.agents.learning.policy import Policy
from nsjax.domains import UNIT, count
from nsjax.interop.ns_gym.base import Agent
from nsjax.interop.ns_gym.benchmark_algorithms import episodic
from nsjax.interop.ns_gym.benchmark_algorithms.networks import DQN, check_network, new_key
from nsjax.numerics import real, real_dtype


class _DoubleDQN(episodic.Episodic, DoubleDQN):
    def restarted(self, shared: Any, policy: Policy, critic: Any) -> Any:
        return self.initial(policy, new_key(0))


class DQNAgent(Agent):
    """Acts by a `DQN`, by default of two layers of 64. With `do_update`, `step` teaches it."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        seed: int,
        model: DQN | None = None,
        model_path: str | None = None,
        buffer_size: int = 100_000,
        batch_size: int = 64,
        gamma: float = 0.99,
        lr: float = 0.001,
        update_every: int = 4,
        do_update: bool = False,
    ) -> None:
        network = check_network("model", model or DQN(state_size, action_size, 2, 64, seed))
        if (sizes := (network.inputs, network.outputs)) != (state_size, action_size):
            raise ValueError(f"model has the sizes {sizes}, not {state_size} and {action_size}")
        if model_path:
            network.load(model_path)
        self.q_network_local, self.state_size, self.action_size = network, state_size, action_size
        self.do_update, self._random = do_update, np.random.default_rng(seed)
        self._learner = _DoubleDQN(
            **episodic.PLAIN | {"activation": network.policy.blueprint.activation},
            hidden=network.policy.blueprint.hidden,
            buffer_size=count("buffer_size", buffer_size),
            batch_size=batch_size,
            gamma=gamma,
            learning_rate=lr,
            num_steps=update_every,
            warmup=batch_size,
            updates=1,
            n_step=1,
            tau=0.001,
            # Epsilon is set episode by episode.
            exploration=1e-30,
        )
        self._replay: deque[tuple] = deque(maxlen=buffer_size)
        self._steps, self._shared = 0, None

    def search(self, state: Any, eps: float = 0.0) -> tuple[np.int64, np.ndarray]:
        """An action, which is random with chance `eps`, and each action's value."""
        values = self.q_network_local(state).ravel()
        explores = self._random.random() < eps
        return self._random.integers(self.action_size) if explores else values.argmax(), values

    def act(self, state: Any, eps: float = 0.0) -> np.int64:
        return self.search(state, eps)[0]

    def step(self, state: Any, action: int, reward: float, next_state: Any, done: bool) -> None:
        """Remembers a step. With `do_update`, it learns from a batch after every `update_every`."""
        network, learner = self.q_network_local, self._learner
        features, after = (network.features(x).ravel() for x in (state, next_state))
        self._replay.append((features, int(action), float(reward), not done, after))
        self._steps += 1
        if (
            self.do_update
            and self._steps % learner.num_steps == 0
            and len(self._replay) >= learner.batch_size
        ):
            drawn = (
                self._replay[i] for i in self._random.integers(len(self._replay), size=learner.batch_size)
            )
            columns = [np.array(column, real_dtype()).T for column in zip(*drawn, strict=True)]
            shared = self._shared or learner.restarted(None, network.policy, None)
            weights, self._shared = _update(learner, network.policy.network, shared, *columns)
            network.adopt(weights)


def train_ddqn(
    env: gymnasium.Env,
    model: DQN,
    n_episodes: int = 1000,
    max_t: int = 200,
    eps_start: float = 1.0,
    eps_end: float = 0.01,
    eps_decay: float = 0.999,
    seed: int = 0,
) -> tuple[DQNAgent, list[float]]:
    """Teaches `model`, and gives its agent and each episode's return. `model.save(path)` keeps it."""
    for name, value in {"eps_start": eps_start, "eps_end": eps_end, "eps_decay": eps_decay}.items():
        UNIT.parse(name, value)
    agent = DQNAgent(check_network("model", model).inputs, model.outputs, seed, model, do_update=True)
    scores = episodic.train(
        replace(agent._learner, episodes=count("n_episodes", n_episodes)),
        episodic.native_env(env, max_t),
        new_key(seed),
        model,
        tuned=lambda episodes: {"epsilon": max(eps_end, eps_start * eps_decay**episodes)},
    )
    return agent, scores


@jax.jit
def _update(learner: DoubleDQN, network: Any, shared: Any, *columns: Array) -> tuple[Any, Any]:
    features, action, reward, going, after = columns
    zero: Any = jnp.int32(0)
    rate, longest = real(learner.learning_rate), real(learner.max_grad_norm)
    lesson = Lesson(zero, real(0), rate, longest, real(0), real(0), (zero, zero), ())
    batch = Batch(features, action, reward, learner.gamma * going, after, None)
    return learner.update(network, shared, batch, lesson)[:2]
