"""The returns of whole episodes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import Mesh

from nsjax.core.agent import AnyAgent, first_memory, fitted, play
from nsjax.core.batch import anywhere, reset_instance
from nsjax.core.devices import check_mesh, over_devices
from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.domains import count
from nsjax.errors import invalid
from nsjax.numerics import NEVER, compensated_add, real, select, varying_like
from nsjax.random import Rng

FALLBACK_LIMIT = 100_000
"""Where an episode is cut off in an environment with no time limit, so that `evaluate` always returns."""


class Scores(NamedTuple):
    """One entry for each episode. An episode that did not terminate met the time limit."""

    returns: Array
    lengths: Array
    terminated: Array
    diverged: Array


def evaluate(
    env: Env,
    agent: AnyAgent,
    key: Array,
    num_episodes: int,
    *,
    episodes_per_lifetime: int = 1,
    mesh: Mesh | None = None,
) -> Scores:
    """Play `num_episodes` to their ends, side by side, and sum each one's rewards without discount.

    Episode `i` is the first of instance `i` in `rollout` with the same key. To see drift that outlives
    episodes, have each instance play `episodes_per_lifetime` in a row; its scores are then adjacent, and
    an agent keeps its memory through them. With a `mesh`, its devices share the instances.
    """
    num_envs, in_a_row = lifetimes_of(num_episodes, episodes_per_lifetime)
    mesh = check_mesh(mesh, "num_episodes" + " / episodes_per_lifetime" * (in_a_row > 1), num_envs)
    return _evaluate(env, fitted(env, agent), key, num_envs, in_a_row, mesh)


def limited(env: Env) -> Env:
    """`env`, with `FALLBACK_LIMIT` if it has no time limit."""
    limit = jnp.where(env.max_episode_steps == NEVER, FALLBACK_LIMIT, env.max_episode_steps)
    return replace(env, max_episode_steps=limit)


def lifetimes_of(num_episodes: int, episodes_per_lifetime: int) -> tuple[int, int]:
    """How many instances, and the episodes of each."""
    num_episodes = count("num_episodes", num_episodes)
    in_a_row = count("episodes_per_lifetime", episodes_per_lifetime)
    if num_episodes % in_a_row:
        raise invalid("num_episodes", num_episodes, f"a multiple of episodes_per_lifetime, {in_a_row}")
    return num_episodes // in_a_row, in_a_row


@eqx.filter_jit
def _evaluate(
    env: Env, agent: AnyAgent, key: Array, num_envs: int, in_a_row: int, mesh: Mesh | None
) -> Scores:
    indices = jnp.arange(num_envs)
    return over_devices(_lifetimes, mesh, (None, None, None, None, 0), 0, env, agent, key, in_a_row, indices)


def _lifetimes(env: Env, agent: AnyAgent, key: Array, in_a_row: int, indices: Array) -> Scores:
    scores, _ = jax.vmap(partial(lifetime, env, agent, key, in_a_row))(indices)
    return jax.tree.map(jnp.ravel, scores)


class Watch(NamedTuple):
    """What to note of an episode.

    Attributes:
        begin: from the first state to a figure for the whole, and a `note(state, action, moved, step)`.
        length: room for so many steps. Notes are zero after the end.
    """

    begin: Callable[[State], tuple[Any, Callable[..., Any]]] = lambda state: (None, lambda *step: None)
    length: int = 0


def lifetime(
    env: Env,
    agent: AnyAgent,
    key: Array,
    in_a_row: int,
    index: Array,
    watch: Watch = Watch(),  # noqa: B008
) -> tuple[Scores, Any]:
    """The episodes of one instance, along a first axis, and the figure and the notes of each."""
    env = limited(env)

    def episode(first: tuple[State, Any], _: Any) -> tuple[tuple[State, Any], Any]:
        figure, note = watch.begin(first[0])

        def advance(loop: tuple) -> tuple:
            carry, turn, notes = loop
            (state, memory, total, residual), over = carry, env.ended(carry[0])
            action, moved, step, memory = play(env, agent, state, memory)
            later = moved, memory, *compensated_add(total, residual, step.reward)
            # The turn is one for the whole batch, so this writes a slice and scatters nothing.
            notes = jax.tree.map(
                lambda all, now: all.at[turn].set(jnp.where(over, jnp.zeros_like(now), now)),
                notes,
                note(state, action, moved, step),
            )
            return select(over, carry, later), turn + 1, notes

        def trial(state: State) -> Any:
            action = env.random_action(Rng.fixed(), state)
            return note(state, action, *env.step(state, action))

        one = jax.eval_shape(trial, first[0]) if watch.length else None
        blank = jax.tree.map(lambda x: jnp.zeros((watch.length, *x.shape), x.dtype), one)
        start = varying_like(((*first, real(0), real(0)), jnp.int32(0), blank), first)
        (end, memory, total, _), _, notes = jax.lax.while_loop(
            lambda loop: anywhere(~env.ended(loop[0][0])), advance, start
        )
        scores = Scores(total, end.t, end.terminated, end.truth.diverged)
        return (env.next_episode(end)[0], memory), (scores, (figure, notes))

    state = reset_instance(env, key, index)
    first = varying_like((state, first_memory(env, agent, state)), state)
    return jax.lax.scan(episode, first, length=in_a_row)[1]
