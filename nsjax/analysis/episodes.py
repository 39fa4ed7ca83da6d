"""Whole episodes step by step, with what the measures of adaptation need."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nsjax.analysis.dynamic_programming import mean_near
from nsjax.analysis.oracles import ClairvoyantOracle, TabularOracle
from nsjax.core.agent import AnyAgent, fitted
from nsjax.core.env import Env
from nsjax.core.evaluate import Watch, evaluate, lifetime, lifetimes_of
from nsjax.core.state import State, Step
from nsjax.envs import Tabular
from nsjax.numerics import NEVER, is_traced

_UNSET: Any = object()


class Episodes(NamedTuple):
    """The fields of `Scores`, and then arrays of `[episode, step, ...]` that are zero after the end.

    Attributes:
        params, changed, delta: the truth about each drifting parameter.
        told: the `env_change` that the agent was given.
        gaps: how much of the clairvoyant oracle's value each action gave up.
        regret: for each episode, as `dynamic_regret` gives it. Both are `None` without an exact model.
    """

    returns: Any
    lengths: Any
    terminated: Any
    diverged: Any
    reward: Any
    params: dict[str, Any]
    changed: dict[str, Any]
    delta: dict[str, Any]
    told: dict[str, Any]
    gaps: Any
    regret: Any


def record_episodes(
    env: Env, agent: AnyAgent, key: Array, num_episodes: int, *, episodes_per_lifetime: int = 1
) -> Episodes:
    """The episodes of `evaluate`."""
    sizes = *lifetimes_of(num_episodes, episodes_per_lifetime), time_limit(env)
    return _recorded(env, fitted(env, agent), key, *sizes)


def dynamic_regret(
    env: Env,
    agent: AnyAgent,
    key: Array,
    num_episodes: int,
    *,
    reference: AnyAgent = _UNSET,
    episodes_per_lifetime: int = 1,
) -> Array:
    """For each episode, the return that `agent` gives up.

    With a `reference`, it is that agent's return less this one's, on the same drift path. Otherwise it is
    against the clairvoyant oracle: the exact expectation for a tabular policy, and for any other agent the
    sum of its actions' gaps, which has that expectation.
    """
    size = {"key": key, "num_episodes": num_episodes, "episodes_per_lifetime": episodes_per_lifetime}
    if reference is not _UNSET:
        return evaluate(env, reference, **size).returns - evaluate(env, agent, **size).returns
    if not has_exact_regret(env):
        raise ValueError(
            "Exact regret needs a grid whose drift does not follow the state; give a reference agent"
        )
    return record_episodes(env, agent, **size).regret


def has_exact_regret(env: Env) -> bool:
    return isinstance(env.dynamics, Tabular) and not env.reactive


def time_limit(env: Env) -> int:
    if is_traced(env.max_episode_steps) or int(env.max_episode_steps) == NEVER:
        raise ValueError("Recording whole episodes needs a time limit; give max_episode_steps")
    return int(env.max_episode_steps)


def recorded_lifetime(
    env: Env, agent: AnyAgent, key: Array, in_a_row: int, length: int, index: Array
) -> Episodes:
    """For one instance. `length` is at least its time limit."""
    watch = Watch(partial(_begin, env, agent, length), length)
    scores, (exact, (reward, params, changed, delta, told, gaps)) = lifetime(
        env, agent, key, in_a_row, index, watch
    )
    regret = gaps.sum(1) if exact is None and gaps is not None else exact
    return Episodes(*scores, reward, params, changed, delta, told, gaps, regret)


@eqx.filter_jit
def _recorded(env: Env, agent: AnyAgent, key: Array, instances: int, in_a_row: int, length: int) -> Episodes:
    lives = jax.vmap(partial(recorded_lifetime, env, agent, key, in_a_row, length))(jnp.arange(instances))
    return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), lives)


def _begin(env: Env, agent: AnyAgent, length: int, first: State) -> tuple[Any, Callable[..., tuple]]:
    best = ClairvoyantOracle().values(env, first, length) if has_exact_regret(env) else None

    def note(state: State, action: Array, moved: State, step: Step) -> tuple:
        params, truth = {name: moved.params[name] for name in env.watched}, moved.truth
        told = {name: flag > 0 for name, flag in step.obs.env_change.items()}
        gap = None if best is None else _gap(env, best, state, action, moved)
        return step.reward, params, truth.changed, truth.delta, told, gap

    if best is None or not isinstance(agent, TabularOracle) or isinstance(agent, ClairvoyantOracle):
        return None, note
    return (best[0] - agent.values(env, first, length)[0])[first.physical], note


def _gap(env: Env, best: Array, state: State, action: Array, moved: State) -> Array:
    dynamics = env.tabular("Exact regret")
    later = jnp.where(moved.t < len(best), best[moved.t], 0)
    outcomes = dynamics.typed_outcomes(moved.params, state.physical, env.action_space.mend(action))
    value = best[state.t, state.physical]
    gap = value - mean_near(outcomes.probability, outcomes.returns(later), value)
    # The best action's is only rounding.
    return jnp.where(
        abs(gap) > 16 * jnp.finfo(gap.dtype).eps * jnp.maximum(abs(later).max(), abs(value)), gap, 0
    )
