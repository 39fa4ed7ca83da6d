"""rejax's PPO on gymnax's stationary CartPole, without the evaluations that its own loop makes."""

from collections.abc import Iterator
from typing import Any

import gymnax
import jax
import rejax

from benchmarks.contenders import Work, trainings


class _FiveValues:
    """gymnax 1.1 with the `step` that rejax expects."""

    def __init__(self) -> None:
        self.env, self.default_params = gymnax.make("CartPole-v1")
        self.reset, self.action_space = self.env.reset, self.env.action_space
        self.observation_space = self.env.observation_space

    def step(self, *arguments: Any) -> tuple:
        obs, state, reward, terminated, truncated, info = self.env.step(*arguments)
        return obs, state, reward, terminated | truncated, info


def _ppo(defaults: str, generator: str) -> tuple[trainings.Sizes, Any, Any]:
    jax.config.update("jax_threefry_partitionable", generator != "original Threefry")
    sizes = trainings.SIZES[defaults]
    ppo = rejax.PPO.create(
        env=_FiveValues(),
        num_envs=sizes.num_envs,
        num_steps=sizes.num_steps,
        num_minibatches=sizes.minibatches,
        num_epochs=sizes.epochs,
        learning_rate=sizes.learning_rate,
        max_grad_norm=0.5,
        normalize_observations=True,
        normalize_rewards=True,
        agent_kwargs={"activation": "tanh"},
    )

    def train(key: jax.Array, iterations: Any) -> Any:
        last = jax.lax.fori_loop(0, iterations, lambda _, ts: ppo.train_iteration(ts), ppo.init_state(key))
        return last.actor_ts.params

    return sizes, ppo, train


def ppo_to_target(defaults: str, generator: str) -> Work:
    sizes, ppo, train = _ppo(defaults, generator)
    # Each `init_state` makes a new class, so the state crosses `jit` as a list.
    structure = jax.tree.structure(ppo.init_state(jax.random.PRNGKey(0)))

    @jax.jit
    def advance(leaves: list) -> tuple[list, jax.Array]:
        state = ppo.train_iteration(jax.tree.unflatten(structure, leaves))
        _, returns = rejax.evaluate.evaluate(
            ppo.make_act(state), state.rng, ppo.env, ppo.env_params, trainings.EPISODES, 500
        )
        return jax.tree.leaves(state), returns.mean()

    def returns(seed: int) -> Iterator[float]:
        leaves = jax.tree.leaves(ppo.init_state(jax.random.PRNGKey(seed)))
        while True:
            leaves, mean = advance(leaves)
            yield mean

    compiled = jax.jit(train)
    return trainings.to_target(
        sizes, returns, lambda seed, count: jax.block_until_ready(compiled(jax.random.PRNGKey(seed), count))
    )


def ppo_steps(defaults: str, generator: str, iterations: int, agents: int = 1) -> Work:
    sizes, _, train = _ppo(defaults, generator)
    keys = jax.random.split(jax.random.PRNGKey(0), agents)
    run, key = (jax.jit(jax.vmap(train, (0, None))), keys) if agents > 1 else (jax.jit(train), keys[0])
    return Work(lambda: jax.block_until_ready(run(key, iterations)), agents * iterations * sizes.batch)
