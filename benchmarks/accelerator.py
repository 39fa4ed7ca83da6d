"""Comparisons at the sizes that fill an accelerator."""

import importlib.util
from collections.abc import Iterator
from typing import Any

from benchmarks.contenders.drifts import ROBOTS
from benchmarks.harness import Contender
from benchmarks.suite import Comparison, mujoco_batch, ours

# The environment, instances, and the steps of a run.
CLASSIC = (
    *((id, 4096, 2048) for id in ("CartPole-v1", "Acrobot-v1", "FrozenLake-v1")),
    *(("CartPole-v1", 65_536, 512), ("CartPole-v1", 1_048_576, 64)),
)
# Roots and simulations.
SEARCHES = ((256, 100), (256, 400), (16_384, 100))
# gymnax's random generator, and how far its loop is unrolled.
GYMNAX_SETUPS = (("default", 1), ("default", 8), ("Philox", 8))


def peer(name: str, function: str, goal: float | None, setup: str = "", **arguments: Any) -> list[Contender]:
    contender = Contender(name, f"{name}_peer:{function}", arguments, setup, goal)
    return [contender] if importlib.util.find_spec(name) else []


def robots(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    size = {"id": "Ant-v5", "instances": 4096, "steps": 20}
    plain = Contender("plain MJX", "mujoco_peers:plain_mjx", size, goal=3)
    yield Comparison("Ant-v5 on mjx x 4,096", "steps/s", [ours("rollout", backend="mjx", **size), plain])

    for id, robot in ROBOTS.items():
        size = {"id": id, "instances": 4096, "steps": robot.steps}
        yield Comparison(f"{id} x 4,096", "steps/s", [ours("rollout", **size), mujoco_batch(None, **size)])
    for id in ("Ant-v5", "HalfCheetah-v5", "Hopper-v5", "Humanoid-v5"):
        contender = ours("rollout", id=id, instances=65_536, steps=ROBOTS[id].steps)
        yield Comparison(f"{id} x 65,536", "steps/s", [contender])


def classic(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    for id, instances, steps in CLASSIC:
        size, goal = {"id": id, "instances": instances, "steps": steps}, 3 if instances == 4096 else None
        contenders = [ours("rollout", **size)]
        for generator, unroll in GYMNAX_SETUPS:
            setup = generator + ", unrolled" * (unroll > 1)
            contenders += peer("gymnax", "rollout", goal, setup, generator=generator, unroll=unroll, **size)
        yield Comparison(f"{id} x {instances:,}", "steps/s", contenders)


def agents(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    for roots, simulations in SEARCHES:
        size, goal = (
            {"roots": roots, "simulations": simulations, "prior": False},
            10 if roots == 256 else None,
        )
        contenders = [ours("guided_searches", **size), *peer("mctx", "guided_searches", goal, **size)]
        yield Comparison(f"PUCT, {simulations} simulations x {roots:,}", "simulations/s", contenders)

    for work, unit, function, goal, size in (
        ("PPO to a return of 475", "runs/minute", "ppo_to_target", 2, {"defaults": "nsjax"}),
        ("PPO x 64", "steps/s", "ppo_steps", None, {"defaults": "nsjax", "iterations": 50}),
        ("PPO x 4,096", "steps/s", "ppo_steps", None, {"defaults": "wide", "iterations": 50}),
    ):
        contender = Contender("nsjax", f"our_learners:{function}", size)
        yield Comparison(work, unit, [contender, *peer("rejax", function, goal, generator="default", **size)])
    size = {"learner": "PPO", "id": "Ant-v5", "steps": 2_621_440, "num_envs": 4096, "hidden": [256, 256]}
    contender = Contender("nsjax", "our_learners:learner_steps", size)
    yield Comparison("PPO on Ant-v5 x 4,096, hidden=[256, 256]", "steps/s", [contender])


PARTS = {"gpu-agents": agents, "gpu-classic": classic, "gpu-robots": robots}
