"""`skagent.algos.sb3`, on nsjax's PPO."""

import abc
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.agents.learning.policy import Percept, Policy
from nsjax.core.make import make
from nsjax.domains import count
from nsjax.envs.economic import BellmanPeriod, BlockDynamics
from nsjax.envs.economic.bellman import Rules
from nsjax.errors import check_choice, check_mapping, invalid
from nsjax.interop.skagent.algos.training import learner
from nsjax.interop.skagent.env import GymEnv
from nsjax.numerics import is_traced, real


class _Predictor(abc.ABC):
    env: GymEnv
    _rng: np.random.Generator

    @property
    @abc.abstractmethod
    def _policy(self) -> Policy: ...

    def predict_unscaled(self, obs: Any, deterministic: bool = True) -> Any:
        """The controls, of shape `(N,)`, at observations of shape `(N, len(iset))`."""
        traced, width = is_traced(obs), len(self.env.iset)
        if traced and not deterministic:
            raise ValueError("A rule that JAX traces must be deterministic")
        rows = jnp.asarray(obs) if traced else np.asarray(obs, np.float32)
        if rows.shape[1:] not in ((), (width,)) or rows.size % width:
            raise invalid("The shape of obs", rows.shape, f"(N, {width})")
        rows = rows.reshape(-1, width)
        noise = np.zeros(len(rows)) if deterministic else self._rng.standard_normal(len(rows))
        actions = _actions(self._policy, rows, noise)
        return self.env.unscale_action(actions if traced else np.asarray(actions), rows)

    def decision_rule(self, deterministic: bool = True) -> Rules:
        iset = self.env.iset

        def rule(*seen: Any) -> Any:
            if len(seen) != len(iset):
                raise TypeError(f"This rule takes the values of {iset}; got {len(seen)} arguments")
            xp = jnp if is_traced(seen) else np
            rows = xp.stack(xp.broadcast_arrays(*map(xp.asarray, seen)), -1)
            return self.predict_unscaled(rows.reshape(-1, len(iset)), deterministic).reshape(rows.shape[:-1])

        return {self.env.control_sym: rule}


class PolicySnapshot(_Predictor):
    """A policy that later training leaves as it is."""

    def __init__(self, env: GymEnv, policy: Policy, rng: np.random.Generator) -> None:
        self.env, self._frozen, self._rng = env, policy, rng

    @property
    def _policy(self) -> Policy:
        return self._frozen


class PPOAgent(_Predictor):
    """Trains on the compiled form of `env`.

    Attributes:
        model: the training run, whose `policy` is an agent for `nsjax.rollout`.
        episode_rewards: the undiscounted total of each episode that has ended in training.
    """

    def __init__(
        self,
        bp: BellmanPeriod,
        initial: Mapping[str, Any],
        *,
        max_episode_steps: int = 200,
        seed: int | None = None,
        gym_kwargs: Mapping[str, Any] | None = None,
        ppo_kwargs: Mapping[str, Any] | None = None,
        policy: str = "MlpPolicy",
        device: str = "cpu",
        verbose: int = 0,
    ) -> None:
        check_choice("policy", policy, ["MlpPolicy"])
        platform = {"cpu": "cpu", "cuda": "gpu", "auto": None}
        self._device = jax.local_devices(backend=platform[check_choice("device", device, platform)])[0]
        options = check_mapping("gym_kwargs", gym_kwargs, "a dictionary of GymEnv's keywords")
        self.env = GymEnv(bp, initial, max_episode_steps, seed=seed, **options)
        self.bp, self.verbose, self._rng = bp, verbose, np.random.default_rng(seed)
        discount: Any = bp.calibration.get(bp.discount_variable or "")
        given = check_mapping("ppo_kwargs", ppo_kwargs, "a dictionary of PPO's keywords")
        given.setdefault(
            "gamma", discount if isinstance(discount, Real) and 0 < float(discount) < 1 else 0.99
        )
        self.gamma = given["gamma"]
        with jax.default_device(self._device):
            native = make(BlockDynamics(bp, initial, **options), max_episode_steps=max_episode_steps)
            self.model = learner(given).start(native, jax.random.key(self._rng.integers(2**31)), steps=1)
        self.episode_rewards: list[float] = []
        self.num_timesteps, self._unfinished = 0, 0.0

    @property
    def _policy(self) -> Policy:
        return self.model.policy

    def learn(
        self, total_timesteps: int, callback: Callable[[dict, dict], Any] | None = None, **kwargs: Any
    ) -> Self:
        """Train for whole iterations of `n_steps`. It stops if `callback(locals, globals)` gives False."""
        if not (callback is None or callable(callback)):
            raise invalid("callback", callback, "a function of two dictionaries")
        for name in kwargs:
            # Stable-Baselines3's options for logging, which have no bearing on what is learned.
            check_choice("keyword of learn", name, ["log_interval", "progress_bar", "reset_num_timesteps"])
        steps = self.model.learner.num_steps
        for _ in range(math.ceil(count("total_timesteps", total_timesteps) / steps)):
            done = self.num_timesteps // steps
            with jax.default_device(self._device):
                self.model = replace(self.model, marks=(done, done + 1), done=0).advance()
            self.num_timesteps += steps
            self._count_episodes(*(np.asarray(x)[0] for x in self.model.carry.learned.own[1:]))
            if self.verbose and self.episode_rewards:
                print(f"{self.num_timesteps} steps: mean total {np.mean(self.episode_rewards[-100:]):.4g}")
            if callback and callback({"self": self}, {}) is False:
                break
        return self

    def snapshot(self) -> PolicySnapshot:
        return PolicySnapshot(self.env, self._policy, self._rng.spawn(1)[0])

    def _count_episodes(self, rewards: np.ndarray, ended: np.ndarray) -> None:
        totals = [float(part.sum(dtype=float)) for part in np.split(rewards, np.flatnonzero(ended) + 1)]
        totals[0] += self._unfinished
        self._unfinished = totals.pop()
        self.episode_rewards += totals


@jax.jit
def _actions(policy: Policy, rows: Array, noise: Array) -> Array:
    percept = Percept(None, real(rows), None, jnp.zeros(len(rows), bool), None)
    mean, log_std = policy.network(policy.columns(percept))
    return mean + jnp.exp(log_std) * noise
