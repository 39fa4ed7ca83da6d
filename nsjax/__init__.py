"""Non-stationary MDP environments in JAX."""

from nsjax import drift
from nsjax.core.agent import Agent
from nsjax.core.conformance import ConformanceError, check_env
from nsjax.core.env import Env, PlanningModel
from nsjax.core.evaluate import Scores, evaluate
from nsjax.core.make import make
from nsjax.core.rollout import Trajectory, rollout
from nsjax.core.state import Observation, State, Step
from nsjax.envs import Dynamics, Parameter, register, registered

__all__ = [
    "Agent",
    "ConformanceError",
    "Dynamics",
    "Env",
    "Observation",
    "Parameter",
    "PlanningModel",
    "Scores",
    "State",
    "Step",
    "Trajectory",
    "check_env",
    "drift",
    "evaluate",
    "make",
    "register",
    "registered",
    "rollout",
]
