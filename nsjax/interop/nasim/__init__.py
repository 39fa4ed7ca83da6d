"""NASim's interface over nsjax. In a program's imports, put `nsjax.interop.nasim` in place of `nasim`."""

import itertools
from os import PathLike
from typing import Any

import gymnasium

from nsjax.envs.networks.benchmarks import NAMES
from nsjax.interop.nasim import agents, envs, scenarios
from nsjax.interop.nasim.envs import NASimEnv

__all__ = ["NASimEnv", "agents", "envs", "generate", "load", "make_benchmark", "scenarios"]


def make_benchmark(
    scenario_name: str,
    seed: int | None = None,
    fully_obs: bool = False,
    flat_actions: bool = True,
    flat_obs: bool = True,
    render_mode: str | None = None,
    **options: Any,
) -> NASimEnv:
    """`seed` picks a generated benchmark's network. `options` are those of `NASimEnv`."""
    scenario = scenarios.make_benchmark_scenario(scenario_name, seed)
    return NASimEnv(scenario, fully_obs, flat_actions, flat_obs, render_mode, **options)


def load(
    path: str | PathLike[str],
    fully_obs: bool = False,
    flat_actions: bool = True,
    flat_obs: bool = True,
    name: str | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> NASimEnv:
    return NASimEnv(
        scenarios.load_scenario(path, name), fully_obs, flat_actions, flat_obs, render_mode, **options
    )


def generate(
    num_hosts: int,
    num_services: int,
    fully_obs: bool = False,
    flat_actions: bool = True,
    flat_obs: bool = True,
    render_mode: str | None = None,
    **params: Any,
) -> NASimEnv:
    """`params` are those of `generate_scenario`."""
    scenario = scenarios.generate_scenario(num_hosts, num_services, **params)
    return NASimEnv(scenario, fully_obs, flat_actions, flat_obs, render_mode)


def _register(name: str, partial: bool, matrix: bool, vector: bool) -> None:
    parts = [
        name.title().replace("-", ""),
        *itertools.compress(("PO", "2D", "VA"), (partial, matrix, vector)),
    ]
    keywords = {
        "scenario_name": name,
        "fully_obs": not partial,
        "flat_obs": not matrix,
        "flat_actions": not vector,
    }
    for id in {"".join(parts), "-".join(parts)}:
        gymnasium.register(f"{id}-v0", f"{__name__}:make_benchmark", kwargs=keywords)


for _name, _variant in itertools.product(NAMES, itertools.product((False, True), repeat=3)):
    _register(_name, *_variant)
