"""Measures of environments, and experiments over many episodes."""

from nsjax.interop.ns_gym.evaluate.metrics import EnsembleMetric, PAMCTS_Bound
from nsjax.interop.ns_gym.evaluate.run_experiment import read_experiment_results, run_experiment

__all__ = ["EnsembleMetric", "PAMCTS_Bound", "read_experiment_results", "run_experiment"]
