"""AlphaZero."""

import math
from dataclasses import replace
from typing import Any

import gymnasium
import jax
import numpy as np
from jax import Array

from nsjax.agents import MCTS, AlphaZero, SelfPlay
from nsjax.agents.planning.planner import Plan
from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.domains import count
from nsjax.interop.ns_gym.base import Agent
from nsjax.interop.ns_gym.benchmark_algorithms import episodic
from nsjax.interop.ns_gym.benchmark_algorithms.networks import AlphaZeroNetwork, check_network, new_key
from nsjax.interop.ns_gym.place import place
from nsjax.interop.ns_gym.wrappers.finding import wrapper_of
from nsjax.interop.ns_gym.wrappers.kernels import search_model
from nsjax.numerics import real_dtype
from nsjax.random import Rng

_STEPS_A_ROUND = 128


class AlphaZeroAgent(Agent):
    """`alpha` and `epsilon` are the concentration and the weight of the noise at the root."""

    def __init__(
        self,
        action_space_dim: int,
        observation_space_dim: int,
        n_hidden_layers: int,
        n_hidden_units: int,
        gamma: float,
        c: float,
        num_mcts_simulations: int,
        max_mcts_search_depth: int,
        model_checkpoint_path: str | None = None,
        model: Any = AlphaZeroNetwork,
        alpha: float = 1.0,
        epsilon: float = 0.0,
    ) -> None:
        network = model(action_space_dim, observation_space_dim, n_hidden_layers, n_hidden_units)
        self.model = check_network("What model makes", network)
        if model_checkpoint_path:
            self.model.load(model_checkpoint_path)
        self._search = MCTS(num_mcts_simulations, max_mcts_search_depth, c, gamma, rule="puct")
        self._play = SelfPlay(dirichlet_alpha=alpha, dirichlet_fraction=epsilon)
        self._packed: tuple[Any, Any] = None, None

    def act(self, obs: Any, env: gymnasium.Env, temp: float = 1) -> np.int64:
        """The search's best action, at any temperature."""
        instance = wrapper_of(env).ready()
        episodic.check_fits(self.model, instance.native, extra_outputs=1)
        if self._packed[0] is not self.model.policy:
            self._packed = self.model.policy, place().pack((self._play, self._agent))
        return np.int64(instance.search(_plan, self._packed[1]).action)

    def train(
        self,
        env: gymnasium.Env,
        n_episodes: int,
        max_episode_len: int,
        lr: float,
        batch_size: int,
        n_epochs: int,
        experiment_name: str,
        eval_window_size: int = 100,
        weight_decay: float = 1e-4,
        temp_start: float = 2,
        temp_end: float = 0.8,
        temp_decay: float = 0.95,
    ) -> list[float]:
        """Gives each episode's return. Saves the last network, and the one with the best recent returns."""
        native, wanted = episodic.native_env(env, max_episode_len), count("n_episodes", n_episodes)
        episodic.check_fits(self.model, native, extra_outputs=1)
        window = count("eval_window_size", eval_window_size)
        best, final = (
            episodic.ready_to_write(f"{experiment_name}_{x}_model_checkpoint.npz") for x in ("best", "final")
        )
        steps = batch_size * math.ceil(_STEPS_A_ROUND / count("batch_size", batch_size))
        sizes = {"num_envs": 1, "num_steps": steps, "epochs": n_epochs, "batch_size": batch_size}
        play = replace(self._play, learning_rate=lr, weight_decay=weight_decay, **sizes)

        progress, returns, record = _begin(play, native, self._agent, new_key()), [], -math.inf
        while len(returns) < wanted:
            temperature = max(temp_end, temp_start * temp_decay ** len(returns))
            progress, _, ended = _iterate(replace(play, temperature=temperature), native, progress, new_key())
            returns += [x for x in ended.tolist()[0] if not math.isnan(x)]
            self.model.adopt(replace(self.model.policy.network, mlp=progress.agent.network))
            if len(returns) >= min(window, wanted) and (recent := np.mean(returns[-window:])) > record:
                record = recent
                self.model.save(best)
        self.model.save(final)
        return returns[:wanted]

    @property
    def _agent(self) -> AlphaZero:
        return AlphaZero(self.model.policy.network.mlp, self._search)


_begin, _iterate = jax.jit(SelfPlay.begin), jax.jit(SelfPlay.iterate)


def _plan(env: Env, state: State, planner: tuple[SelfPlay, AlphaZero], seed: Array) -> tuple[Plan]:
    play, agent = jax.tree.map(lambda x: x.astype(real_dtype()) if x.dtype.kind == "f" else x, planner)
    return (play.search(Rng((seed[0], seed[1])), agent, search_model(env, state)),)
