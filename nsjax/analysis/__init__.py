"""Oracles, measures of adaptation, and statistics. It knows nothing of files or plots."""

from nsjax.analysis.adaptation import cusum, detection_delays, recovery_time, return_kept, variation_budget
from nsjax.analysis.difficulty import context_matrix, ensemble_difficulty, pamcts_bound
from nsjax.analysis.dynamic_programming import optimal_q_values
from nsjax.analysis.economics import DecisionRule, discounted_returns, discounted_score
from nsjax.analysis.episodes import Episodes, dynamic_regret, record_episodes
from nsjax.analysis.intervals import (
    Interval,
    bootstrap_interval,
    interquartile_mean,
    mean_interval,
    paired_comparison,
)
from nsjax.analysis.oracles import ClairvoyantOracle, CurrentOracle, StaleOracle, TabularPolicy
from nsjax.analysis.stress import Stress, stress_search

__all__ = [
    "ClairvoyantOracle",
    "CurrentOracle",
    "DecisionRule",
    "Episodes",
    "Interval",
    "StaleOracle",
    "Stress",
    "TabularPolicy",
    "bootstrap_interval",
    "context_matrix",
    "cusum",
    "detection_delays",
    "discounted_returns",
    "discounted_score",
    "dynamic_regret",
    "ensemble_difficulty",
    "interquartile_mean",
    "mean_interval",
    "optimal_q_values",
    "paired_comparison",
    "pamcts_bound",
    "record_episodes",
    "recovery_time",
    "return_kept",
    "stress_search",
    "variation_budget",
]
