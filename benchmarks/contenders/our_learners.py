"""nsjax's learners."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax

import nsjax
from benchmarks.contenders import Work, trainings
from benchmarks.contenders.drifts import drift_for
from nsjax.agents import PPO
from nsjax.drift import ContinuousScheduler, IncrementUpdate


def _ppo(defaults: str) -> tuple[trainings.Sizes, PPO, nsjax.Env]:
    sizes = trainings.SIZES[defaults]
    env = nsjax.make("CartPole-v1", {"masspole": IncrementUpdate(ContinuousScheduler(), trainings.MASS_STEP)})
    return sizes, PPO(**sizes._asdict(), continual=True, regeneration=0), env


def ppo_to_target(defaults: str) -> Work:
    sizes, ppo, env = _ppo(defaults)

    def returns(seed: int) -> Iterator[float]:
        run = ppo.start(env, jax.random.key(seed), trainings.MOST_STEPS, points=trainings.MOST_STEPS)
        while True:
            run = run.advance(1)
            policy = replace(run.policy, stochastic=True)
            yield nsjax.evaluate(env, policy, jax.random.key(run.steps), trainings.EPISODES).returns.mean()

    def train(seed: int, iterations: int) -> Any:
        return jax.block_until_ready(ppo.train(env, jax.random.key(seed), iterations * sizes.batch, points=1))

    work = trainings.to_target(sizes, returns, train)
    jax.clear_caches()
    return work


def ppo_steps(defaults: str, iterations: int, agents: int = 1) -> Work:
    sizes, ppo, env = _ppo(defaults)

    def train(key: jax.Array) -> Any:
        return ppo.train(env, key, iterations * sizes.batch)

    keys = jax.random.split(jax.random.key(0), agents)
    run, key = (jax.jit(jax.vmap(train)), keys) if agents > 1 else (train, keys[0])
    return Work(lambda: jax.block_until_ready(run(key)), agents * iterations * sizes.batch)


def learner_steps(learner: str, id: str, steps: int, **settings: Any) -> Work:
    env, key = nsjax.make(id, drift_for(id, nsjax.drift, nsjax.drift)), jax.random.key(0)
    chosen = getattr(nsjax.agents, learner)(**settings)
    return Work(lambda: jax.block_until_ready(chosen.train(env, key, steps)), steps)
