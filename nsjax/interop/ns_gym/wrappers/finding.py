"""The wrapper behind an environment that an agent is given."""

from typing import Any

from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics

from nsjax.interop.ns_gym import wrappers
from nsjax.interop.ns_gym.wrappers.wrapper import NSWrapper


def wrapper_of(env: Any) -> NSWrapper:
    """`env` itself, or for a plain Gymnasium environment a wrapper of a copy of it, with no drift.

    Raises a ValueError if compiled code cannot stand in for its `step`.
    """
    while type(env) in (OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics):
        env = env.env
    env = getattr(env, "ns_wrapper", env)
    if isinstance(env, NSWrapper) and type(env).step is NSWrapper.step:
        return env
    base = getattr(env, "unwrapped", None)
    family = next((family for family in wrappers.FAMILIES if type(base).__name__ in family.ids), None)
    if family is None or hasattr(base, "ns_wrapper"):
        raise ValueError(f"Cannot compile the step of {type(env).__name__}; give one of NS-Gym's wrappers")
    return family.stationary(env)
