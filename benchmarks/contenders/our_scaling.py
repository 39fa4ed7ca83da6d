"""nsjax with each kind of drift, and through each way of calling it."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import nsjax
from benchmarks.contenders import Work
from benchmarks.contenders.ours import drifting_env, timed_rollout
from nsjax.domains import FINITE
from nsjax.experiments.expressions import parsed
from nsjax.random import Rng
from nsjax.spaces import Box, Discrete

_ALWAYS = "ContinuousScheduler()"
_TIMES = str(list(range(0, 30_000, 3)))
_WALK = f"RandomWalk({_ALWAYS}, sigma=0.01)"
_ON_CARTPOLE = {
    "IncrementUpdate": f"IncrementUpdate({_ALWAYS}, 0.01)",
    "RandomWalk": _WALK,
    "OrnsteinUhlenbeck, at random times": "OrnsteinUhlenbeck(RandomScheduler(0.3), 0.1, 9.8, 0.1)",
    "SigmoidTransition, ever rarer": "SigmoidTransition(DecayingProbabilityScheduler(1, 0.01), 9, 11, 1, 9)",
    "ExponentialDecay, BurstScheduler": "ExponentialDecay(BurstScheduler(3, 4), 0.01)",
    "OscillatingUpdate, PeriodicScheduler": "OscillatingUpdate(PeriodicScheduler(7), 0.1)",
    "10,000 events": f"IncrementUpdate(DiscreteScheduler({_TIMES}), 0.01)",
    "1,000 windows": f"IncrementUpdate(WindowScheduler({[[5 * i, 5 * i + 2] for i in range(1000)]}), 0.01)",
    "Replay of 10,000": f"Replay({_TIMES}, hold=2)",
    "RegimeSwitching": f"RegimeSwitching({_ALWAYS}, [9, 10], [[0.9, 0.1], [0.1, 0.9]])",
    "Budget(Clip(RandomWalk))": f"Budget(Clip({_WALK}, 9, 11), 1)",
    "Correlated(RandomWalk)": f"Correlated({_WALK}, 0.5)",
    "Between": f"Between({_WALK}, RandomWalk({_ALWAYS}, sigma=0.1))",
}
_ON_THE_LAKE = {
    "DistributionDecrementUpdate": f"DistributionDecrementUpdate({_ALWAYS}, 0.01)",
    "TargetReversion": f"TargetReversion({_ALWAYS}, [0.4, 0.3, 0.3], 0.1)",
    "RandomCategorical": f"RandomCategorical({_ALWAYS})",
    "LCBoundedDistributionUpdate": f"LCBoundedDistributionUpdate({_ALWAYS}, 0.1)",
    "BudgetBoundedIncrement": f"BudgetBoundedIncrement({_ALWAYS}, -0.01, 0.5)",
    "Intended(RandomWalk)": f"Intended({_WALK})",
}
DRIFTS: dict[str, tuple[str, dict[str, str], dict[str, Any]]] = {
    "CartPole: no drift": ("CartPole-v1", {}, {}),
    **{f"CartPole: {name}": ("CartPole-v1", {"gravity": text}, {}) for name, text in _ON_CARTPOLE.items()},
    "CartPole: RandomWalk, through a monitor": (
        "CartPole-v1",
        {"gravity": _WALK},
        {"delay": 10, "noise": 0.1},
    ),
    "FrozenLake: no drift": ("FrozenLake-v1", {}, {}),
    **{f"FrozenLake: {name}": ("FrozenLake-v1", {"P": text}, {}) for name, text in _ON_THE_LAKE.items()},
}


def drifting(name: str) -> Work:
    id, drift, monitor = DRIFTS[name]
    told = {"change_notification": True, "monitor": nsjax.Monitor(**monitor) if monitor else None}
    env = nsjax.make(id, {key: parsed(text) for key, text in drift.items()}, **told)
    return timed_rollout(env, 4096, 300, ("obs.state", "obs.env_change", "reward"))


def batch(id: str, instances: int, steps: int, x64: bool = False) -> Work:
    jax.config.update("jax_enable_x64", x64)
    return timed_rollout(drifting_env(id), instances, steps, ("obs.state", "reward"))


def own_loop(id: str, instances: int, steps: int) -> Work:
    env, keys = drifting_env(id), jax.random.split(jax.random.key(0), instances)

    def advance(state: nsjax.State, _: None) -> tuple[nsjax.State, Any]:
        state, step = env.step(state, env.random_action(state.stream("agent"), state))
        pick = partial(jnp.where, step.terminated | step.truncated)
        return jax.tree.map(pick, env.next_episode(state)[0], state), (step.obs.state, step.reward)

    run = jax.jit(jax.vmap(lambda key: jax.lax.scan(advance, env.reset(key)[0], length=steps)[1], out_axes=1))
    return Work(lambda: jax.block_until_ready(run(keys)), instances * steps)


def from_python(id: str, steps: int) -> Work:
    env = drifting_env(id)
    action = np.asarray(env.action_space.sample(Rng.fixed()))

    def run() -> None:
        state, _ = env.reset(jax.random.key(0))
        for _ in range(steps):
            state, step = env.step(state, action)
            if step.terminated or step.truncated:
                state, _ = env.next_episode(state)

    return Work(run, steps)


def many_parameters(count: int) -> Work:
    class Sum(nsjax.Dynamics):
        parameters = tuple(nsjax.Parameter(f"p{i}", 0.0, FINITE, "") for i in range(count))
        action_space, observation_space = Discrete(2), Box.symmetric(np.inf)

        def reset(self, params: dict, rng: Rng) -> jax.Array:
            return rng.normal()

        def step(self, params: dict, physical: jax.Array, action: jax.Array, rng: Rng) -> tuple:
            return sum(params.values()), physical, False

        def observe(self, physical: jax.Array) -> jax.Array:
            return physical[None]

    env = nsjax.make(Sum(), {row.name: parsed(_WALK) for row in Sum.parameters})
    return timed_rollout(env, 3000, 100, ("obs.state", "reward"))
