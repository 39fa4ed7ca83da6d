"""AlphaZero's training: a batch plays by search, and the network learns what the search found."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from nsjax.agents.planning.alphazero import AlphaZero
from nsjax.agents.planning.planner import Plan, count_actions
from nsjax.core.batch import reset_instance, restarted
from nsjax.core.env import Env, PlanningModel
from nsjax.core.state import State
from nsjax.domains import NON_NEGATIVE, POSITIVE, UNIT
from nsjax.errors import invalid
from nsjax.numerics import real, real_dtype
from nsjax.random import Rng, check_key
from nsjax.settings import Number, Settings, setting, size


class Curve(NamedTuple):
    """For each iteration: the mean return of the `episodes` that ended in it, or NaN, and the mean losses."""

    mean_return: Array
    episodes: Array
    policy_loss: Array
    value_loss: Array


class Progress(NamedTuple):
    """What one iteration passes to the next. `scores` are the returns so far of the episodes under way."""

    agent: AlphaZero
    moments: Any
    states: State
    scores: Array


class _Example(NamedTuple):
    observation: Array
    legal: Array
    policy: Array
    value: Array


class SelfPlay(Settings):
    """The settings of a training run, which compiles whole.

    Args:
        iterations: rounds of playing and then learning.
        num_envs, num_steps: the instances, and the steps that each plays in a round.
        epochs, batch_size: passes over a round's steps, and the steps in each update.
        learning_rate, weight_decay: AdamW's.
        temperature: actions are drawn in proportion to `visits ** (1 / temperature)`.
        dirichlet_alpha, dirichlet_fraction: the noise that is mixed into the prior at the root.
        td_lambda: how much of a value's target comes from later steps. At 0 it is the search's own value.
    """

    iterations: int = size(30)
    num_envs: int = size(64)
    num_steps: int = size(32)
    epochs: int = size(4)
    batch_size: int = size(128)
    learning_rate: Number = setting(POSITIVE, default=3e-3)
    weight_decay: Number = setting(NON_NEGATIVE, default=1e-4)
    temperature: Number = setting(POSITIVE, default=1.0)
    dirichlet_alpha: Number = setting(POSITIVE, default=1.0)
    dirichlet_fraction: Number = setting(UNIT, default=0.25)
    td_lambda: Number = setting(UNIT, default=0.95)

    def requirements(self) -> Iterator[tuple[Any, str]]:
        yield (
            self.batch_size <= self.num_envs * self.num_steps,
            "batch_size must be at most num_envs * num_steps",
        )

    def train(self, env: Env, agent: AlphaZero, key: Array) -> tuple[AlphaZero, Curve]:
        """A trained copy of `agent`. It searches its planning model, and learns from what really follows."""
        if not isinstance(agent, AlphaZero):
            raise invalid("agent", agent, "an AlphaZero, such as AlphaZero.untrained(env, key)")
        count_actions("AlphaZero", env)
        return self._train(env, agent, check_key(key))

    def begin(self, env: Env, agent: AlphaZero, key: Array) -> Progress:
        moments = self._optimizer.init(eqx.filter(agent.network, eqx.is_inexact_array))
        states = jax.vmap(lambda index: reset_instance(env, key, index))(jnp.arange(self.num_envs))
        return Progress(agent, moments, states, real(jnp.zeros(self.num_envs)))

    def iterate(self, env: Env, progress: Progress, key: Array) -> tuple[Progress, Curve, Array]:
        """One round. Also gives `[instance, step]`: the return of an episode that ended there, or NaN."""
        agent, moments, states, scores = progress
        weights, rest = eqx.partition(agent.network, eqx.is_inexact_array)

        def update(learner: tuple[Any, Any], batch: _Example) -> tuple[tuple[Any, Any], Array]:
            weights, moments = learner
            gradient, losses = jax.grad(lambda w: _losses(eqx.combine(w, rest), batch), has_aux=True)(weights)
            change, moments = self._optimizer.update(gradient, moments, weights)
            return (optax.apply_updates(weights, change), moments), losses

        play = jax.vmap(partial(self._play, env, agent))
        states, scores, examples, ended, returns = play(states, scores)
        (weights, moments), losses = jax.lax.scan(update, (weights, moments), self._batches(key, examples))
        return (
            Progress(replace(agent, network=eqx.combine(weights, rest)), moments, states, scores),
            Curve(returns.mean(where=ended), ended.sum(), *losses.mean(0)),
            jnp.where(ended, returns, jnp.nan),
        )

    def search(self, rng: Rng, agent: AlphaZero, model: PlanningModel) -> Plan:
        """The agent's search, with noise in the prior at its root."""
        env, state = model.env, model.state
        legal, logits = env.dynamics.allows(state.physical), agent.network(env.observe(state).state)[:-1]
        noise = jax.random.loggamma(rng.child("noise").key(), self.dirichlet_alpha, legal.shape, real_dtype())
        prior, noise = (jax.nn.softmax(x, where=legal) for x in (logits, noise))
        return agent.guided(env).search(rng, model, prior + self.dirichlet_fraction * (noise - prior))

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        return optax.adamw(self.learning_rate, weight_decay=self.weight_decay)  # pyright: ignore

    @eqx.filter_jit
    def _train(self, env: Env, agent: AlphaZero, key: Array) -> tuple[AlphaZero, Curve]:
        playing, shuffling = jax.random.split(key)
        first, rest = eqx.partition(self.begin(env, agent, playing), eqx.is_array)

        def iterate(arrays: Progress, key: Array) -> tuple[Progress, Curve]:
            progress, curve, _ = self.iterate(env, eqx.combine(arrays, rest), key)
            return eqx.filter(progress, eqx.is_array), curve

        last, curve = jax.lax.scan(iterate, first, jax.random.split(shuffling, self.iterations))
        return eqx.combine(last, rest).agent, curve

    def _play(
        self, env: Env, agent: AlphaZero, state: State, score: Array
    ) -> tuple[State, Array, _Example, Array, Array]:
        """One instance's round. Also gives, for each step, whether an episode ended and its return so far."""

        def move(carry: tuple[State, Array], _: None) -> tuple[tuple[State, Array], tuple]:
            state, score = carry
            rng, observation = state.stream("agent"), env.observe(state).state
            legal = env.dynamics.allows(state.physical)
            plan = self.search(rng, agent, env.planning_model(state))
            shares = real(plan.visits) / plan.visits.sum().astype(real_dtype())
            action = rng.child("action").choice((shares / shares.max()) ** (1 / self.temperature))
            state, step = env.step(state, action)
            ended, score = step.terminated | step.truncated, score + step.reward
            example = _Example(observation, legal, shares, (shares * plan.q_values).sum(where=shares > 0))
            return (restarted(env, state, ended), jnp.where(ended, 0, score)), (
                example,
                step.reward,
                ended,
                score,
            )

        (state, score), (examples, rewards, ended, scores) = jax.lax.scan(
            move, (state, score), length=self.num_steps
        )

        def blend(later: Array, step: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            searched, reward, ended = step
            target = searched + self.td_lambda * (
                reward + agent.search.gamma * jnp.where(ended, 0, later) - searched
            )
            return target, target

        last = examples.value[-1]
        _, targets = jax.lax.scan(blend, last, (examples.value[:-1], rewards[:-1], ended[:-1]), reverse=True)
        return state, score, examples._replace(value=jnp.append(targets, last)), ended, scores

    def _batches(self, key: Array, examples: _Example) -> _Example:
        count = self.num_envs * self.num_steps
        orders = jax.vmap(lambda key: jax.random.permutation(key, count))(jax.random.split(key, self.epochs))
        rows = orders[:, : count - count % self.batch_size].reshape(-1, self.batch_size)
        return jax.tree.map(lambda x: x.reshape(count, *x.shape[2:])[rows], examples)


def _losses(network: Any, batch: _Example) -> tuple[Array, Array]:
    """The total, and the policy's and the value's parts of it."""
    outputs = jax.vmap(network)(batch.observation)
    log_prior = jax.nn.log_softmax(jnp.where(batch.legal, outputs[:, :-1], -1e9))
    policy_loss = -(batch.policy * log_prior).sum(-1).mean()
    value_loss = ((outputs[:, -1] - jnp.arcsinh(batch.value)) ** 2).mean()
    return policy_loss + value_loss, jnp.stack([policy_loss, value_loss])
