"""Where scenarios come from."""

from nsjax.envs.networks import Scenario, benchmark_scenario, generate_scenario, load_scenario
from nsjax.envs.networks.benchmarks import NAMES
from nsjax.errors import unknown
from nsjax.interop.nasim.best import best_return

__all__ = ["Scenario", "generate_scenario", "get_scenario_max", "load_scenario", "make_benchmark_scenario"]


class _NoSuchBenchmark(ValueError, NotImplementedError):
    """nsjax raises the first of these, and NASim the second."""


def make_benchmark_scenario(scenario_name: str, seed: int | None = None) -> Scenario:
    if scenario_name not in NAMES:
        raise _NoSuchBenchmark(*unknown("benchmark", scenario_name, NAMES).args)
    return benchmark_scenario(scenario_name, seed)


def get_scenario_max(scenario_name: str) -> float:
    """The highest return on a static benchmark, when no draw fails."""
    if "-gen" in scenario_name:
        raise ValueError(f"{scenario_name} is another network for each seed, so it has no one best return")
    return best_return(make_benchmark_scenario(scenario_name))
