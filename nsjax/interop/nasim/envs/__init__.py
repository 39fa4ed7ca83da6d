"""The environment, its actions and its states."""

from nsjax.interop.nasim.envs.environment import NASimEnv

__all__ = ["NASimEnv"]
