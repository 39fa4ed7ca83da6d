"""nsjax, through the calls that users make."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

import nsjax
from benchmarks.contenders import Work
from benchmarks.contenders.drifts import QUICKSTART_SEARCH, drift_for
from nsjax.agents import MCTS
from nsjax.core.rollout import DEFAULT_FIELDS


def _make(id: str, **options: Any) -> nsjax.Env:
    return nsjax.make(id, drift_for(id, nsjax.drift, nsjax.drift), change_notification=True, **options)


def rollout(
    id: str,
    instances: int,
    steps: int,
    record: Sequence[str] | None = ("obs.state", "reward"),
    **options: Any,
) -> Work:
    env, key = _make(id, **options), jax.random.key(0)
    return Work(
        lambda: jax.block_until_ready(
            nsjax.rollout(env, None, key, instances, steps, record=record or DEFAULT_FIELDS)
        ),
        instances * steps,
    )


def single_steps(id: str, steps: int) -> Work:
    """One instance, stepped and reset from Python, with each observation fetched."""
    env = _make(id)
    actions = np.random.default_rng(0).uniform(
        env.action_space.low, env.action_space.high, (steps, *env.action_space.shape)
    )

    def run() -> list:
        (state, _), recorded = env.reset(jax.random.key(0)), []
        for action in actions:
            state, step = env.step(state, action)
            recorded.append((np.asarray(step.obs.state), float(step.reward)))
            if step.terminated or step.truncated:
                state, _ = env.next_episode(state)
        return recorded

    return Work(run, steps)


def decisions(count: int) -> Work:
    """One after another from Python, each with its planning model."""
    env, agent = _make("CartPole-v1"), MCTS(*QUICKSTART_SEARCH.values())
    roots = [(key, env.reset(key)[0]) for key in jax.random.split(jax.random.key(0), count)]
    return Work(
        lambda: [int(agent.plan(key, env.planning_model(state)).action) for key, state in roots],
        count * agent.num_simulations,
    )


def searches(roots: int) -> Work:
    env, agent = _make("CartPole-v1"), MCTS(*QUICKSTART_SEARCH.values())
    keys = jax.random.split(jax.random.key(0), roots)
    search = jax.jit(jax.vmap(lambda key: agent.plan(key, env.planning_model(env.reset(key)[0]))))
    return Work(lambda: jax.block_until_ready(search(keys)), roots * agent.num_simulations)
