"""nsjax's learners run for a number of episodes, one after another, as NS-Gym's are."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from nsjax.agents.learning.algorithm import Learned
from nsjax.agents.learning.experience import Experience
from nsjax.agents.learning.lesson import Adam, Lesson
from nsjax.agents.learning.policy import Network as Actor
from nsjax.agents.learning.policy import Policy
from nsjax.agents.networks import width
from nsjax.core.env import Env
from nsjax.core.evaluate import FALLBACK_LIMIT
from nsjax.domains import POSITIVE, count
from nsjax.files import check_replaceable
from nsjax.interop.ns_gym.benchmark_algorithms.networks import Network
from nsjax.interop.ns_gym.wrappers.finding import wrapper_of
from nsjax.numerics import NEVER, Tree, real
from nsjax.settings import Number, Settings, setting, size

PLAIN = {
    "num_envs": 1,
    "normalize_observations": False,
    "continual": True,
    "regeneration": 0,
    "activation": "relu",
}
"""As in NS-Gym: one instance, bare inputs, and a steady learning rate."""

_STAGE, _MOST_STAGES = 256, 4096
"""Python looks in about every so many steps, but not more often than this in a whole run."""


class _Ledger(NamedTuple):
    """Each episode's return, how many have ended, and the return so far of the next."""

    returns: Array
    ended: Array
    score: Array

    def after(self, step: Experience) -> tuple["_Ledger", None]:
        score = self.score + step.reward
        returns = self.returns.at[self.ended].set(score, mode="drop")
        return _Ledger(returns, self.ended + step.ended, jnp.where(step.ended, 0, score)), None


class _TwoRates(Lesson):
    """Its `learning_rate` is the actor's and the critic's."""

    def descend(
        self, loss: Callable[[Tree], tuple[Array, Any]], weights: Tree, adam: Adam
    ) -> tuple[Tree, Adam, Any]:
        parts = weights if isinstance(weights, tuple) else (weights,)
        rates = [
            jnp.full_like(ravel_pytree(x)[0], self.learning_rate[int(not isinstance(x, Actor))])
            for x in parts
        ]
        return Lesson(*self._replace(learning_rate=jnp.concatenate(rates))).descend(loss, weights, adam)


class Episodic(Settings):
    """Goes before a learner's class. It keeps each episode's return, and learns only from the `idle`-th
    episode to the last.
    """

    episodes: int = size(1)
    idle: int = size(0, low=0)
    critic_learning_rate: Number = setting(POSITIVE, default=1e-3)

    def restarted(self, shared: Any, policy: Policy, critic: Any) -> Any:
        """The learner's `shared`, for networks that a program has made."""
        raise NotImplementedError

    def prepare(self, policy: Policy, blank: Experience, key: Array) -> tuple[Any, Any]:
        shared, own = super().prepare(policy, blank, key)  # pyright: ignore[reportAttributeAccessIssue]
        return (shared, _Ledger(real(jnp.zeros(self.episodes)), jnp.int32(0), real(0))), own

    def learn(self, learned: Learned, experience: Experience, lesson: Lesson) -> tuple[Learned, Array]:
        shared, ledger = learned.shared
        due = (self.idle <= ledger.ended) & (ledger.ended < self.episodes)
        rates = due * jnp.stack([lesson.learning_rate, real(self.critic_learning_rate)])
        lesson = _TwoRates(*lesson._replace(learning_rate=rates))
        learned, losses = super().learn(learned._replace(shared=shared), experience, lesson)  # pyright: ignore
        ledger, _ = jax.lax.scan(_Ledger.after, ledger, jax.tree.map(lambda x: x[0], experience))
        return learned._replace(shared=(learned.shared, ledger)), losses


def native_env(env: Any, most_steps: float | None) -> Env:
    """With its own time limit, or with `most_steps` if that is shorter."""
    wrapper = wrapper_of(env)
    own = int(wrapper.instance.native.max_episode_steps)
    cap = count("The most steps of an episode", most_steps) if most_steps else own
    return wrapper.to_native(max_episode_steps=FALLBACK_LIMIT if min(own, cap) == NEVER else min(own, cap))


def check_fits(network: Network, env: Env, extra_outputs: int = 0) -> None:
    sizes = network.inputs, network.outputs - extra_outputs
    if sizes != (needed := (width(env.observation_space), width(env.action_space))):
        raise ValueError(
            f"The network is for states and actions of sizes {sizes}; this environment's are {needed}"
        )


def ready_to_write(path: str | Path) -> Path:
    """Fails now, and not after the training."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    check_replaceable(Path(path))
    return Path(path)


def best_mean(returns: list[float], window: int = 100) -> float:
    """The highest mean of so many episodes in a row."""
    window = min(window, len(returns))
    return float(np.convolve(returns, np.ones(window) / window, "valid").max())


def train(
    learner: Any,
    env: Env,
    key: Array,
    actor: Network,
    critic: Network | None = None,
    tuned: Callable[[int], dict[str, Any]] = lambda episodes: {},
) -> list[float]:
    """Teaches the networks in place, and gives the return of each episode.

    Args:
        tuned: from the count of episodes so far to the learner's settings that follow it.
    """
    check_fits(actor, env)
    if (head := learner.blueprint(env).head) != actor.policy.blueprint.head:
        raise ValueError(
            f"The network has a {actor.policy.blueprint.head} head; this environment needs a {head} one"
        )
    # An iteration more than the longest that the episodes can take, as runs are rounded down.
    steps = min(learner.episodes * int(env.max_episode_steps) + learner.num_steps, NEVER)
    run = learner.start(env, key, steps, points=min(math.ceil(steps / _STAGE), _MOST_STAGES))
    policy, (shared, ledger), own = run.carry.learned
    policy = replace(policy, network=actor.policy.network)
    shared = learner.restarted(shared, policy, critic and critic.policy.network.mlp)
    # Copies, as the run advances in place.
    learned = jax.tree.map(jnp.copy, Learned(policy, (shared, ledger), own))
    run = replace(run, carry=run.carry._replace(learned=learned))

    while (done := int(ledger.ended)) < learner.episodes and not run.finished:
        run = replace(run, learner=replace(learner, **tuned(done))).advance(1, donate=True)
        shared, ledger = run.carry.learned.shared
    actor.policy = run.policy
    if critic:
        critic.adopt(replace(critic.policy.network, mlp=shared.critic))
    return ledger.returns[learner.idle : done].tolist()
