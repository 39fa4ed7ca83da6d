"""Small tools that several test modules share."""

import contextlib
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import nsjax
from nsjax.drift import ContinuousScheduler

KEY = jax.random.key(0)
ALWAYS = ContinuousScheduler()
BASIC = {"change_notification": True}
DETAILED = {"change_notification": True, "delta_change_notification": True}
QUICK_CPU = {"JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}


def on_four_devices(script, *arguments):
    variables = os.environ | QUICK_CPU | {"JAX_NUM_CPU_DEVICES": "4"}
    subprocess.run([sys.executable, script, *arguments], env=variables, check=True, timeout=300)


@contextlib.contextmanager
def compiles_nothing():
    compiled = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            compiled.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not compiled


def place(state, physical):
    """`state` with its physical state set from plain numbers."""
    leaves, structure = jax.tree.flatten(state.physical)
    values = jnp.unstack(jnp.atleast_1d(jnp.asarray(physical, leaves[0].dtype)))
    return replace(state, physical=jax.tree.unflatten(structure, values))


def advance(env, steps, state=None, action=0, key=KEY):
    """The state after some steps of one action."""
    state = env.reset(key)[0] if state is None else state
    for _ in range(steps):
        state, _ = env.step(state, action)
    return state


@partial(jax.jit, static_argnums=1)
def states_over(env, steps, key=KEY):
    """The state after each step, without resets."""

    def step(state, _):
        state, _ = env.step(state, 0)
        return state, state

    return jax.lax.scan(step, env.reset(key)[0], length=steps)[1]


def many_states(env, steps, count):
    """`states_over` for many keys, as `[key, step]`."""
    return jax.vmap(lambda key: states_over(env, steps, key))(jax.random.split(KEY, count))


def carrier(update, start=None, **options):
    """An environment that only carries `update`, and the name of the parameter that it moves."""
    id, name = ("FrozenLake-v1", "P") if update.ndim else ("CartPole-v1", "force_mag")
    return nsjax.make(id, {name: update}, params=None if start is None else {name: start}, **options), name


def path(update, steps, start=None, **options):
    """The values that `update` gives at t = 0, 1, ..."""
    env, name = carrier(update, start, **options)
    return np.asarray(states_over(env, steps).params[name])


def assert_trees_equal(first, second):
    assert jax.tree.structure(first) == jax.tree.structure(second)
    jax.tree.map(np.testing.assert_array_equal, first, second)


def assert_trees_close(first, second, tolerance=1e-5):
    jax.tree.map(partial(np.testing.assert_allclose, rtol=tolerance, atol=tolerance), first, second)
