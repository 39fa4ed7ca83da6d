"""gymnax's stationary environments, with its parameters folded in as constants."""

from typing import Any

import gymnax
import jax

from benchmarks.contenders import Work


def rollout(id: str, instances: int, steps: int, generator: str = "default", unroll: int = 1) -> Work:
    """gymnax spends most of its time drawing numbers, so `generator` offers JAX's faster ways."""
    jax.config.update("jax_threefry_partitionable", generator != "original Threefry")
    env, params = gymnax.make({"FrozenLake-v1": "FrozenLake-misc"}.get(id, id))
    return rollout_of(env, params, instances, steps, generator, unroll)


def rollout_of(
    env: Any, params: Any, instances: int, steps: int, generator: str = "default", unroll: int = 1
) -> Work:
    space = env.action_space(params)

    def step(state: Any, key: jax.Array) -> tuple[Any, Any]:
        action_key, step_key = jax.random.split(key)
        if hasattr(space, "n"):
            actions = jax.random.randint(action_key, (instances,), 0, space.n)
        else:
            actions = jax.random.uniform(action_key, (instances, 1), minval=space.low, maxval=space.high)
        keys = jax.random.split(step_key, instances)
        obs, state, reward, *_ = jax.vmap(env.step, (0, 0, 0, None))(keys, state, actions, params)
        return state, (obs, reward)

    @jax.jit
    def run(key: jax.Array) -> Any:
        _, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, instances), params)
        return jax.lax.scan(step, state, jax.random.split(key, steps), unroll=unroll)[1]

    key = jax.random.key(0, impl="philox2x32" if generator == "Philox" else None)
    return Work(lambda: jax.block_until_ready(run(key)), instances * steps)
