"""Small tools for the tests of NS-Gym's drop-in."""

import gymnasium

from nsjax.interop.ns_gym import schedulers, update_functions, wrappers

ALWAYS = schedulers.ContinuousScheduler()


def cartpole(drift=None, base=None, **keywords):
    """By default its pole gains 0.1 a step."""
    drift = {"masspole": update_functions.IncrementUpdate(ALWAYS, 0.1)} if drift is None else drift
    return wrappers.NSClassicControlWrapper(base or gymnasium.make("CartPole-v1"), drift, **keywords)


def lake(update=None, base=None, **keywords):
    """By default its intended move loses 0.2 a step."""
    update = update or update_functions.DistributionDecrementUpdate(ALWAYS, 0.2)
    return wrappers.NSFrozenLakeWrapper(base or gymnasium.make("FrozenLake-v1"), {"P": update}, **keywords)


def stepped(env, steps, seed=0, action=0):
    env.reset(seed=seed)
    for _ in range(steps):
        env.step(action)
    return env


def deltas(env, steps, name="masspole"):
    return [env.step(0)[4]["Ground Truth Delta Change"][name] for _ in range(steps)]
