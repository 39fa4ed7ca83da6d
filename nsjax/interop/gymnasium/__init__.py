"""nsjax's environments under Gymnasium's interfaces. Importing this registers the ids "nsjax/..."."""

from nsjax.envs import registered
from nsjax.interop.gymnasium.env import GymnasiumEnv
from nsjax.interop.gymnasium.registration import register
from nsjax.interop.gymnasium.vector import GymnasiumVectorEnv

__all__ = ["GymnasiumEnv", "GymnasiumVectorEnv", "register"]

for _id in registered():
    register(_id)
