"""gymnax, both ways: nsjax's environments under its interface, and its environments made to drift."""

from nsjax.interop.gymnax.dynamics import GymnaxDynamics
from nsjax.interop.gymnax.environment import EnvParams, EnvState, FiveValueEnv, GymnaxEnv

__all__ = ["EnvParams", "EnvState", "FiveValueEnv", "GymnaxDynamics", "GymnaxEnv"]
