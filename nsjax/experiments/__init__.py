"""A whole study from one file: its cells, their results, and the tables and plots of them."""

from nsjax.experiments.reading import suites
from nsjax.experiments.runner import run
from nsjax.experiments.storage import load_summary

__all__ = ["load_summary", "run", "suites"]
