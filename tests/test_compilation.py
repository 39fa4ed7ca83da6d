"""An environment is a pytree whose numbers are leaves, and importing nsjax is light."""

import copy
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ALWAYS, DETAILED, KEY, advance, assert_trees_equal

import nsjax
from nsjax.agents import MCTS
from nsjax.drift import (
    DecrementUpdate,
    DistributionCyclicUpdate,
    IncrementUpdate,
    PeriodicScheduler,
    RandomScheduler,
    RandomWalk,
    Update,
)


class Scale(Update):
    factor: float

    def apply(self, y, t, rng):
        return y.set(y.value * self.factor)


def cartpole(n):
    drift = {
        "masspole": IncrementUpdate(PeriodicScheduler(n, start=n, end=100 * n), k=n),
        "gravity": RandomWalk(RandomScheduler(1 / n, seed=n), sigma=n / 10),
        "length": Scale(ALWAYS, 1 + n / 100),
    }
    return nsjax.make("CartPole-v1", drift, params={"masscart": n}, max_episode_steps=10 * n, **DETAILED)


def lake(n):
    drift = {"P": DistributionCyclicUpdate(ALWAYS, [[1 / n, 1 - 1 / n, 0]])}
    return nsjax.make("FrozenLake-v1", drift, desc=["SF" + "FH"[n % 2], "FFG"], modified_rewards={"H": -n})


@pytest.mark.parametrize("build", [cartpole, lake])
def test_new_numbers_compile_nothing(build):
    traces = []

    def policy(key, obs):
        traces.append(None)
        return 0

    def value_fn(obs):
        traces.append(None)
        return 0

    def use(n):
        env = build(n)
        nsjax.rollout(env, policy, KEY, 2, 5)
        nsjax.rollout(env.freeze(), policy, KEY, 2, 5)
        nsjax.evaluate(env, policy, KEY, 2)
        MCTS(4, c=n, gamma=1 / n, value_fn=value_fn).plan(KEY, env.planning_model(env.reset(KEY)[0]))
        return len(traces)

    assert 0 < use(2) == use(3)


def test_vmap_over_make_sweeps_rates_periods_and_starts():
    def build(k, period, start):
        drift = {"gravity": IncrementUpdate(PeriodicScheduler(period), k)}
        return nsjax.make("CartPole-v1", drift, params={"gravity": start})

    envs = jax.vmap(build)(jnp.array([1.0, 0.5]), jnp.array([1, 2]), jnp.array([5, 8]))
    runs = jax.vmap(lambda env: nsjax.rollout(env, None, KEY, 1, 4))(envs)
    assert runs.params["gravity"][..., 0].tolist() == [[6, 7, 8, 9], [8.5, 8.5, 9, 9]]
    assert not runs.truth.invalid_input.any()


def test_vmap_over_make_sweeps_slips_and_rewards():
    def value(p, reward):
        slip = {"P": [p, (1 - p) / 2, (1 - p) / 2]}
        env = nsjax.make(
            "FrozenLake-v1", desc=["HH", "SG", "HH"], params=slip, modified_rewards={"G": reward}
        )
        return nsjax.evaluate(env, lambda key, obs: 2, KEY, 4000).returns.mean()

    np.testing.assert_allclose(jax.vmap(value)(jnp.array([1, 0.5]), jnp.array([2, 3])), [2, 1.5], atol=0.06)


def test_updates_with_the_same_fields_are_not_confused():
    after = jax.jit(lambda env: advance(env, 1).params["gravity"])
    envs = [nsjax.make("CartPole-v1", {"gravity": u(ALWAYS, 1)}) for u in (IncrementUpdate, DecrementUpdate)]
    assert [after(env) for env in envs] == pytest.approx([10.8, 8.8])


def test_floats_have_the_default_precision_even_when_given_as_integers(x64):
    run = nsjax.rollout(cartpole(2), None, KEY, 2, 3)
    floats = (run.obs.state, run.obs.delta_change, run.reward, run.params, run.totals.reward)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(floats)} == {"float64" if x64 else "float32"}


def test_methods_go_straight_into_transformations():
    env = cartpole(2)
    state, _ = jax.jit(env.reset)(jax.random.PRNGKey(0))
    assert jax.lax.scan(env.step, state, jnp.zeros(3, int))[0].t == jax.jit(env.step)(state, 0)[0].t + 2
    assert_trees_equal(copy.deepcopy(env), env)


def test_rewards_are_differentiable_in_the_drift():
    def total(k):
        env = nsjax.make("Pendulum-v1", {"g": IncrementUpdate(ALWAYS, k)})
        return nsjax.rollout(env, None, KEY, 2, 10).reward.sum()

    with jax.enable_x64():
        np.testing.assert_allclose(jax.grad(total)(0.1), (total(0.1001) - total(0.0999)) / 0.0002, 1e-5)


def test_importing_loads_no_heavy_library_and_starts_no_back_end():
    program = """
import sys, nsjax, nsjax.agents, nsjax.drift
nsjax.make
from jax._src import xla_bridge
print(sorted({"mujoco", "gymnax", "gymnasium", "pydantic", "matplotlib"} & set(sys.modules)))
print(xla_bridge.backends_are_initialized())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["[]", "False"]
