"""Statistics of results. It knows nothing of files or plots."""

from nsjax.analysis.intervals import Interval, mean_interval

__all__ = ["Interval", "mean_interval"]
