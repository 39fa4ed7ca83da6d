"""Agents. They know no particular environment."""

from nsjax.agents.planning.mcts import MCTS, Plan
from nsjax.core.agent import Agent

__all__ = ["MCTS", "Agent", "Plan"]
