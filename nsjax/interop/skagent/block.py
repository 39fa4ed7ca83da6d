"""`skagent.block`."""

from nsjax.envs.economic import Control, DBlock, RBlock

__all__ = ["Control", "DBlock", "RBlock"]
