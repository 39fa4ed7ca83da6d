"""NASim's networks (Schwartz and Kurniawati, 2019): an abstract game over labels and probabilities."""

from nsjax.envs.networks.benchmarks import benchmark_scenario
from nsjax.envs.networks.generator import generate_scenario
from nsjax.envs.networks.loader import ScenarioError, load_scenario, parse_scenario
from nsjax.envs.networks.network import Network
from nsjax.envs.networks.scenario import Scenario

__all__ = [
    "Network",
    "Scenario",
    "ScenarioError",
    "benchmark_scenario",
    "generate_scenario",
    "load_scenario",
    "parse_scenario",
]
