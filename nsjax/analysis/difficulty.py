"""How hard drift makes an environment, by NS-Gym's measures."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from nsjax.core.agent import AnyAgent
from nsjax.core.env import Env
from nsjax.core.evaluate import evaluate
from nsjax.errors import check_mapping, invalid


class Difficulty(NamedTuple):
    """The mean loss over the agents, and each one's mean return with the drift and without it."""

    loss: float
    drifting: dict[str, float]
    stationary: dict[str, float]


class Contexts(NamedTuple):
    """Mean returns as `[agent, context]`, and the mean over the contexts of the best agent's in each."""

    returns: np.ndarray
    generalized: float


def pamcts_bound(env: Env, first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """The largest difference in the chance of a next state under two sets of values (Pettet et al., 2024)."""
    dynamics = env.tabular("pamcts_bound")
    one, other = (dynamics.transitions(env.params | dict(values)) for values in (first, second))
    states = np.concatenate([one.next_state, other.next_state], -1)
    signed = np.concatenate([one.probability, -other.probability], -1, dtype=np.float64)
    return float(abs(((states[..., None] == states[..., None, :]) * signed[..., None, :]).sum(-1)).max())


def ensemble_difficulty(
    env: Env, agents: Mapping[str, AnyAgent], key: Array, num_episodes: int
) -> Difficulty:
    """How much return some `agents`, by name, lose to the drift."""
    if not (agents := check_mapping("agents", agents, "a dictionary of agents by name")):
        raise invalid("agents", agents, "one or more agents by name")
    returns = context_matrix(list(agents.values()), [env, env.freeze()], key, num_episodes).returns
    drifting, stationary = (dict(zip(agents, column.tolist(), strict=True)) for column in returns.T)
    return Difficulty(float(np.diff(returns).mean()), drifting, stationary)


def context_matrix(
    agents: Sequence[AnyAgent], envs: Sequence[Env], key: Array, num_episodes: int
) -> Contexts:
    """Plays each agent in each context. Agents and contexts that differ only in numbers compile once."""
    if not (len(agents) and len(envs)):
        raise ValueError("context_matrix needs at least one agent and one environment")
    returns = np.array(
        [[evaluate(env, agent, key, num_episodes).returns for env in envs] for agent in agents], np.float64
    ).mean(-1)
    return Contexts(returns, float(returns.max(0).mean()))
