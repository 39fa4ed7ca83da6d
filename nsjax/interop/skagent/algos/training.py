"""nsjax's PPO under Stable-Baselines3's keywords and defaults."""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.agents import PPO
from nsjax.agents.learning.algorithm import Learned
from nsjax.agents.learning.experience import Experience
from nsjax.agents.learning.lesson import Lesson
from nsjax.agents.learning.policy import Policy
from nsjax.domains import count
from nsjax.errors import check_choice, check_mapping
from nsjax.numerics import real

# Each keyword's name in `PPO`, and its default.
_KEYWORDS = {
    "learning_rate": ("learning_rate", 3e-4),
    "n_steps": ("num_steps", 2048),
    "n_epochs": ("epochs", 10),
    "gamma": ("gamma", 0.99),
    "gae_lambda": ("gae_lambda", 0.95),
    "clip_range": ("clip", 0.2),
    "ent_coef": ("entropy_weight", 0.0),
    "vf_coef": ("value_weight", 0.5),
    "max_grad_norm": ("max_grad_norm", 0.5),
}


class RecordingPPO(PPO):
    """Keeps its last iteration's rewards, and where episodes ended, at the end of `Learned.own`."""

    def prepare(self, policy: Policy, blank: Experience, key: Array) -> tuple[Any, Any]:
        shared, own = super().prepare(policy, blank, key)
        return shared, (own, real(jnp.zeros(self.num_steps)), jnp.zeros(self.num_steps, bool))

    def learn(self, learned: Learned, experience: Experience, lesson: Lesson) -> tuple[Learned, Array]:
        learned, losses = super().learn(learned._replace(own=learned.own[0]), experience, lesson)
        return learned._replace(own=(learned.own, experience.reward, experience.ended)), losses


def learner(keywords: dict[str, Any]) -> RecordingPPO:
    for name in keywords:
        check_choice("key of ppo_kwargs", name, [*_KEYWORDS, "batch_size", "policy_kwargs"])
    network = check_mapping("policy_kwargs", keywords.get("policy_kwargs"), "a dictionary")
    for name in network:
        check_choice("key of policy_kwargs", name, ["net_arch"])
    settings = {ours: keywords.get(name, default) for name, (ours, default) in _KEYWORDS.items()}
    steps = count("n_steps", settings["num_steps"])
    # Minibatches are of one size here, so they may be larger than asked.
    most = math.ceil(steps / count("batch_size", keywords.get("batch_size", 64)))
    return RecordingPPO(
        num_envs=1,
        minibatches=max(parts for parts in range(1, most + 1) if steps % parts == 0),
        hidden=network.get("net_arch", (64, 64)),
        # A constant learning rate, so that training can go on.
        continual=True,
        regeneration=0.0,
        **settings,
    )
