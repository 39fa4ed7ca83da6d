"""Oracles, and statistics of results. It knows nothing of files or plots."""

from nsjax.analysis.dynamic_programming import optimal_q_values
from nsjax.analysis.economics import DecisionRule, discounted_returns, discounted_score
from nsjax.analysis.intervals import Interval, mean_interval
from nsjax.analysis.oracles import ClairvoyantOracle, CurrentOracle, StaleOracle, TabularPolicy

__all__ = [
    "ClairvoyantOracle",
    "CurrentOracle",
    "DecisionRule",
    "Interval",
    "StaleOracle",
    "TabularPolicy",
    "discounted_returns",
    "discounted_score",
    "mean_interval",
    "optimal_q_values",
]
