"""Wrappers that make an environment from `gymnasium.make` drift."""

from nsjax.interop.ns_gym.wrappers.classic_control import NSClassicControlWrapper
from nsjax.interop.ns_gym.wrappers.mujoco_env import MujocoWrapper
from nsjax.interop.ns_gym.wrappers.toy_text import NSBridgeWrapper, NSCliffWalkingWrapper, NSFrozenLakeWrapper
from nsjax.interop.ns_gym.wrappers.wrapper import ConstraintViolationWarning

__all__ = [
    "ConstraintViolationWarning",
    "MujocoWrapper",
    "NSBridgeWrapper",
    "NSClassicControlWrapper",
    "NSCliffWalkingWrapper",
    "NSFrozenLakeWrapper",
]

FAMILIES = (
    NSClassicControlWrapper,
    NSFrozenLakeWrapper,
    NSCliffWalkingWrapper,
    NSBridgeWrapper,
    MujocoWrapper,
)
