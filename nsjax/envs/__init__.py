"""Stationary dynamics. They know nothing of drift, notification or episodes."""

from nsjax.envs.dynamics import Dynamics, Parameter, Params
from nsjax.envs.registry import register, registered

__all__ = ["Dynamics", "Parameter", "Params", "register", "registered"]
