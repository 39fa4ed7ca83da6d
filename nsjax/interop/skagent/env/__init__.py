"""`skagent.env`. One instance runs the model's own equations on NumPy's scalars, and compiles nothing."""

from nsjax.interop.skagent.env.environment import Environment, discounted_rollout_reward
from nsjax.interop.skagent.env.gym import GymEnv
from nsjax.interop.skagent.env.scoring import mean_discounted_reward

__all__ = ["Environment", "GymEnv", "discounted_rollout_reward", "mean_discounted_reward"]
