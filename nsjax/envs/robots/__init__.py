"""Gymnasium's MuJoCo robots. A task is written once, over any back end of `nsjax.physics`."""

from nsjax.envs.robots.robot import Robot
from nsjax.physics import RobotState

__all__ = ["Robot", "RobotState"]
