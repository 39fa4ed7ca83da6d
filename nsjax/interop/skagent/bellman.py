"""`skagent.bellman`."""

from nsjax.envs.economic import BellmanPeriod

__all__ = ["BellmanPeriod"]
