"""PPO and DDPG."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax import agents
from nsjax.agents.learning.lesson import Adam, Lesson
from nsjax.agents.learning.off_policy import uniform_action
from nsjax.agents.learning.policy import Policy
from nsjax.domains import UNIT, count
from nsjax.interop.ns_gym.base import Agent
from nsjax.interop.ns_gym.benchmark_algorithms import episodic
from nsjax.interop.ns_gym.benchmark_algorithms.networks import (
    Network,
    PPOActor,
    PPOCritic,
    check_network,
    new_key,
)
from nsjax.random import Rng
from nsjax.settings import Number, setting

_STEPS_AN_UPDATE = 256


class _PPO(episodic.Episodic, agents.PPO):
    def restarted(self, shared: Any, policy: Policy, critic: Any) -> Any:
        return shared._replace(critic=critic, adam=Adam.at((policy.network, critic)))


class _DDPG(episodic.Episodic, agents.DDPG):
    warming: Number = setting(UNIT, default=0)

    def restarted(self, shared: Any, policy: Policy, critic: Any) -> Any:
        fresh = self.initial(policy, new_key(0))
        return fresh._replace(critic=critic, target_critic=critic, critic_adam=Adam.at(critic))

    def perturbed(self, policy: Policy, lesson: Lesson, rng: Rng, outputs: Array, legal: Any) -> Array:
        own = super().perturbed(policy, lesson, rng, outputs, legal)
        return jnp.where(self.warming > 0, uniform_action(policy, rng, legal), own)


class PPO(Agent):
    """It learns on JAX's default device, whatever `device` says."""

    def __init__(
        self,
        actor: PPOActor,
        critic: PPOCritic,
        lr_policy: float = 3e-4,
        lr_critic: float = 4e-4,
        max_grad_norm: float = 0.5,
        ent_weight: float = 0.0,
        clip_val: float = 0.2,
        sample_n_epoch: int = 10,
        sample_mb_size: int = 32,
        device: Any = "cpu",
    ) -> None:
        self.actor, self.critic = check_network("actor", actor), check_network("critic", critic)
        if actor.inputs != critic.inputs:
            raise ValueError(f"The actor's s_dim is {actor.inputs}, and the critic's {critic.inputs}")
        minibatches = math.ceil(_STEPS_AN_UPDATE / count("sample_mb_size", sample_mb_size))
        self._learner = _PPO(
            **episodic.PLAIN,
            hidden=actor.policy.blueprint.hidden,
            learning_rate=lr_policy,
            critic_learning_rate=lr_critic,
            max_grad_norm=max_grad_norm,
            entropy_weight=ent_weight,
            clip=clip_val,
            epochs=sample_n_epoch,
            minibatches=minibatches,
            num_steps=minibatches * sample_mb_size,
        )

    def act(self, obs: Any, *_: Any, **__: Any) -> Any:
        """The most likely action."""
        return self.actor.best_action(obs)

    def train_ppo(self, env: gymnasium.Env, config: Mapping[str, Any]) -> float:
        """Gives the best mean return of 100 episodes in a row, and saves both networks.

        `config` has max_episodes, max_steps, gamma, lamb, save_path and env_name.
        """
        keys = ("max_episodes", "max_steps", "gamma", "lamb", "save_path", "env_name")
        if missing := [key for key in keys if key not in config]:
            raise ValueError(f"config must give {', '.join(missing)}")
        episodes, steps, gamma, lamb, folder, name = (config[key] for key in keys)
        learner = replace(
            self._learner, episodes=count("max_episodes", episodes), gamma=gamma, gae_lambda=lamb
        )
        return _trained(self, learner, episodic.native_env(env, steps), f"{folder}{name}_{{}}_weights.npz")


class DDPG(Agent):
    """For bounded continuous actions."""

    def __init__(
        self,
        state_dim: int = 8,
        action_dim: int = 2,
        hidden_size: int = 256,
        lr_actor: float = 0.001,
        lr_critic: float = 0.001,
    ) -> None:
        hidden = (hidden_size,) * 2
        self.actor = Network(state_dim, action_dim, hidden, "tanh", new_key())
        self.critic = Network(state_dim + action_dim, 1, hidden, "values", new_key())
        self._learner = _DDPG(
            **episodic.PLAIN, hidden=hidden, learning_rate=lr_actor, critic_learning_rate=lr_critic
        )

    def act(self, observation: Any, clip: bool = False) -> np.ndarray:
        """With `clip`, the action is kept between -1 and 1."""
        action = self.actor.best_action(observation)
        return np.clip(action, -1, 1) if clip else action

    def train(
        self,
        env: gymnasium.Env,
        num_episodes: int = 10_000,
        batch_size: int = 64,
        gamma: float = 0.99,
        tau: float = 0.005,
        warmup_episodes: int = 300,
        save_path: str = "models/",
    ) -> float:
        """Gives the best mean return of 100 episodes in a row, and saves both networks."""
        idle = count("warmup_episodes", warmup_episodes, 0)
        learner = replace(
            self._learner,
            episodes=idle + count("num_episodes", num_episodes),
            idle=idle,
            batch_size=batch_size,
            gamma=gamma,
            tau=tau,
            buffer_size=1_000_000,
            warmup=batch_size,
            updates=self._learner.num_steps,
        )
        native = episodic.native_env(env, None)
        return _trained(
            self, learner, native, f"{save_path}{{}}.npz", lambda done: {"warming": int(done < idle)}
        )


def _trained(agent: PPO | DDPG, learner: Any, env: Any, pattern: str, *tuned: Any) -> float:
    """`pattern` is a file's name, with a last `{}` for the network's."""
    before, _, after = pattern.rpartition("{}")
    files = [episodic.ready_to_write(before + name + after) for name in ("actor", "critic")]
    returns = episodic.train(learner, env, new_key(), agent.actor, agent.critic, *tuned)
    agent.actor.save(files[0])
    agent.critic.save(files[1])
    return episodic.best_mean(returns)
