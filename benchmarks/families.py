"""The comparisons with NASim and scikit-agent, which have no drift."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.harness import Contender
from benchmarks.suite import Comparison, ours

# The benchmark, instances, the steps of our run, and the goal.
NETWORKS = (
    *(("tiny", 1024, 500, 100), ("medium", 1024, 100, 50), ("huge-gen", 1024, 50, 30)),
    *(("medium", 16, 5000, None), ("medium", 32_768, 10, None), ("pocp-2-gen", 1024, 20, None)),
)
MODELS = (
    *(("D-2", 4096, 1000, 2000), ("D-4", 4096, 1000, 2000), ("U-1", 4096, 1000, 2000)),
    *(("U-3", 4096, 1000, 2000), ("U-3", 64, 20_000, None), ("U-3", 262_144, 20, None)),
)


def program(
    package: str, function: str, python: str | None, goal: float | None, **size: Any
) -> list[Contender]:
    """A program for `package`, run on the original in `python`."""
    name, size = {"nasim": "NASim", "skagent": "scikit-agent"}[package], size | {"package": package}
    return (
        [Contender(name, f"{package}_programs:{function}", size, goal=goal, python=python)] if python else []
    )


def drop_in(package: str, function: str, python: str | None, goal: float, **size: Any) -> list[Contender]:
    ported = Contender(
        "nsjax", f"{package}_programs:{function}", size | {"package": f"nsjax.interop.{package}"}
    )
    return [ported, *program(package, function, python, goal, **size)]


def networks(on_cpu: bool, python: str | None) -> Iterator[Comparison]:
    for name, instances, steps, goal in NETWORKS:
        for use, function in (("read", "reading_rollout"), ("kept", "rollout")):
            batch = ours(function, id=f"nasim/{name}", instances=instances, steps=steps)
            peers = program("nasim", "rollout", python, goal, name=name, steps=10_000, keep=use == "kept")
            yield Comparison(f"{name} x {instances:,}, observations {use}", "steps/s", [batch, *peers])
    for hosts in (38, 380):
        contender = ours("generated_network", hosts=hosts, instances=1024, steps=4)
        yield Comparison(f"{hosts} generated hosts x 1,024", "steps/s", [contender])
    for name in ("tiny", "medium", "huge-gen"):
        yield Comparison(
            f"Drop-in: {name}", "steps/s", drop_in("nasim", "rollout", python, 1, name=name, steps=10_000)
        )


def economic(on_cpu: bool, python: str | None) -> Iterator[Comparison]:
    for name, instances, steps, goal in MODELS:
        batch = ours("rollout", id=f"skagent/{name}", instances=instances, steps=steps)
        peers = program("skagent", "gym_steps", python, goal, name=name, steps=2000)
        yield Comparison(f"{name} x {instances:,}", "steps/s", [batch, *peers])
    for name in ("D-2", "U-3"):
        peers = program("skagent", "scores", python, 2000, name=name, episodes=10)
        scorer = ours("discounted_scores", id=f"skagent/{name}", episodes=4096)
        yield Comparison(f"discounted_score on {name} x 4,096", "steps/s", [scorer, *peers])
        size = {"package": "nsjax.interop.skagent", "name": name, "episodes": 4096}
        contenders = [
            Contender("nsjax", "skagent_programs:scores", size),
            *(replace(x, goal=None) for x in peers),
        ]
        yield Comparison(f"Drop-in: mean_discounted_reward on {name} x 4,096", "steps/s", contenders)
        for interface, function in (("Environment", "rule_steps"), ("GymEnv", "gym_steps")):
            contenders = drop_in("skagent", function, python, 5, name=name, steps=2000)
            yield Comparison(f"Drop-in: {interface} on {name}", "steps/s", contenders)


PARTS = {"economic": economic, "networks": networks}
