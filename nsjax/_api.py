"""The names at the top of the package."""

from nsjax import drift
from nsjax.core.agent import Agent, StatefulAgent
from nsjax.core.conformance import ConformanceError, check_env
from nsjax.core.env import Env, PlanningModel
from nsjax.core.evaluate import Scores, evaluate
from nsjax.core.make import make
from nsjax.core.monitor import Monitor
from nsjax.core.rollout import Trajectory, rollout
from nsjax.core.state import Observation, State, Step
from nsjax.envs import Dynamics, Parameter, Table, Tabular, Transitions, register, registered

__all__ = [
    "Agent",
    "ConformanceError",
    "Dynamics",
    "Env",
    "Monitor",
    "Observation",
    "Parameter",
    "PlanningModel",
    "Scores",
    "State",
    "StatefulAgent",
    "Step",
    "Table",
    "Tabular",
    "Trajectory",
    "Transitions",
    "check_env",
    "drift",
    "evaluate",
    "make",
    "register",
    "registered",
    "rollout",
]
