"""The comparisons. In each, the first contender is nsjax and the rest are its peers."""

import importlib.util
import itertools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.contenders.drifts import ROBOTS
from benchmarks.contenders.trainings import DEFAULTS
from benchmarks.harness import Contender

WITH_GYMNAX = (
    *("CartPole-v1", "Acrobot-v1", "MountainCar-v0"),
    *("MountainCarContinuous-v0", "Pendulum-v1", "FrozenLake-v1"),
)
# Instances, and the steps of a run.
ROBOT_SIZES = ((1, 2000), (50, 200), (10_000, 5))
# Roots, simulations, and whether there is a prior beside the value function.
GUIDED = (
    *((256, 100, False), (256, 400, False), (256, 100, True)),
    *((4096, 100, False), (1, 100, False), (1, 10_000, False)),
)
# An agent at its default settings, the environment, instances, and the steps of a run.
AGENTS = (
    ("PAMCTS", "FrozenLake-v1", 256, 20),
    ("AlphaZero", "CartPole-v1", 256, 50),
    ("ADAMCTS", "FrozenLake-v1", 64, 10),
    ("RATS", "CliffWalking-v1", 1024, 20),
    ("MPPI", "Pendulum-v1", 64, 50),
    ("MPPI", "Ant-v5", 1, 50),
)
# A learner, the environment, the steps of a run, and settings other than its defaults.
LEARNERS = (
    ("PPO", "CartPole-v1", 524_288, {"num_envs": 4096}),
    ("PPO", "Ant-v5", 262_144, {}),
    ("PPO", "Ant-v5", 262_144, {"num_envs": 1024, "hidden": [256, 256]}),
    ("RecurrentPPO", "CartPole-v1", 262_144, {}),
    ("ProOLS", "FrozenLake-v1", 65_536, {}),
    ("DoubleDQN", "CartPole-v1", 131_072, {}),
    ("DDPG", "Pendulum-v1", 32_768, {}),
    ("SAC", "Pendulum-v1", 32_768, {}),
    ("SAC", "Ant-v5", 16_384, {}),
)


class Comparison(NamedTuple):
    work: str
    unit: str
    contenders: list[Contender]


def ours(function: str, **arguments: Any) -> Contender:
    return Contender("nsjax", f"ours:{function}", arguments)


def ns_gym(python: str | None, function: str, goal: float | None, **arguments: Any) -> list[Contender]:
    program, arguments = f"ns_gym_programs:{function}", arguments | {"package": "ns_gym"}
    return [Contender("NS-Gym", program, arguments, goal=goal, python=python)] if python else []


def can_pin(on_cpu: bool) -> bool:
    """Whether a peer can be tried on one core, where XLA is sometimes faster."""
    return on_cpu and hasattr(os, "sched_setaffinity")


def mujoco_batch(goal: float | None, **size: Any) -> Contender:
    return Contender("mujoco.batch, no drift", "mujoco_peers:batch", size | {"drifting": False}, goal=goal)


def classic(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    def gymnax(goal: float | None, **arguments: Any) -> list[Contender]:
        if arguments["id"] not in WITH_GYMNAX or not importlib.util.find_spec("gymnax"):
            return []
        setups = [("default", False), ("Philox", False), ("original Threefry", False)]
        setups += [("original Threefry", True)] * can_pin(on_cpu)
        return [
            Contender(
                "gymnax",
                "gymnax_peer:rollout",
                arguments | {"generator": generator},
                setup=generator + ", one core" * one_core,
                goal=goal,
                one_core=one_core,
            )
            for generator, one_core in setups
        ]

    for id in (*WITH_GYMNAX, "CliffWalking-v1", "Bridge-v0"):
        size = {"id": id, "instances": 4096, "steps": 500}
        peers = [*gymnax(3, **size), *ns_gym(peers_python, "rollout", 500, id=id, steps=3000)]
        yield Comparison(f"{id} x 4,096", "steps/s", [ours("rollout", **size), *peers])

    for instances, steps in ((64, 10_000), (65_536, 50)):
        size = {"id": "CartPole-v1", "instances": instances, "steps": steps}
        yield Comparison(
            f"CartPole-v1 x {instances:,}", "steps/s", [ours("rollout", **size), *gymnax(None, **size)]
        )

    everything = ours("rollout", id="CartPole-v1", instances=4096, steps=500, record=None)
    yield Comparison("CartPole-v1 x 4,096, every field recorded", "steps/s", [everything])
    for steps in (1000, 1_000_000):
        totals = ours("rollout", id="CartPole-v1", instances=64, steps=steps, record=["totals"])
        yield Comparison(f"CartPole-v1 x 64, totals of {steps:,} steps", "steps/s", [totals])


def planners(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    def mctx(goal: float | None, **size: Any) -> list[Contender]:
        return [
            Contender(
                "mctx",
                "mctx_peer:guided_searches",
                size,
                "one core" if one_core else "default",
                goal,
                one_core,
            )
            for one_core in ((False, True) if can_pin(on_cpu) else (False,))
            if importlib.util.find_spec("mctx")
        ]

    for roots, simulations, prior in GUIDED:
        size = {"roots": roots, "simulations": simulations, "prior": prior}
        work = f"PUCT{' with a prior' * prior}, {simulations:,} simulations x {roots:,}"
        goal = 10 if roots == 256 and not prior else None
        yield Comparison(work, "simulations/s", [ours("guided_searches", **size), *mctx(goal, **size)])

    for work, contender, goal in (
        ("The README's MCTS x 1", ours("decisions", count=50), 50),
        ("The README's MCTS x 1,024", ours("searches", roots=1024), 500),
    ):
        yield Comparison(
            work, "simulations/s", [contender, *ns_gym(peers_python, "decisions", goal, count=10)]
        )

    for roots, simulations in ((1, 1000), (1, 10_000), (256, 1000)):
        for store, shared in (("Graph", True), ("Tree", False)):
            contender = ours("lake_searches", roots=roots, simulations=simulations, transpositions=shared)
            work = f"{store} on the 8x8 lake, {simulations:,} simulations x {roots:,}"
            yield Comparison(work, "simulations/s", [contender])

    for p in (0.6, 0.8):
        yield Comparison(f"FrozenLake cell, p = {p}", "cells/hour", [ours("lake_cell", p=p)])

    for agent, id, instances, steps in AGENTS:
        contender = ours("play", agent=agent, id=id, instances=instances, steps=steps)
        yield Comparison(f"{agent} on {id} x {instances:,}", "decisions/s", [contender])


def robots(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    for id, robot in ROBOTS.items():
        size, goal = {"id": id, "instances": 1024, "steps": robot.steps}, 15 if id == "Ant-v5" else 5
        peers = [mujoco_batch(goal if on_cpu and id != "Pusher-v5" else None, **size)]
        if id == "Pusher-v5":
            peers.insert(0, Contender("mujoco.batch", "mujoco_peers:batch", size, goal=1))
        yield Comparison(f"{id} x 1,024", "steps/s", [ours("rollout", **size), *peers])

    for id, (instances, steps) in itertools.product(("Ant-v5", "Humanoid-v5"), ROBOT_SIZES):
        size = {"id": id, "instances": instances, "steps": steps}
        peers = [mujoco_batch(None, **size)]
        peers += ns_gym(peers_python, "rollout", 1, id=id, steps=steps) * (instances == 1 and id == "Ant-v5")
        yield Comparison(f"{id} x {instances:,}", "steps/s", [ours("rollout", **size), *peers])
    size = {"id": "Ant-v5", "steps": 2000}
    contenders = [ours("single_steps", **size), *ns_gym(peers_python, "rollout", 1, **size)]
    yield Comparison("Ant-v5 x 1, stepped from Python", "steps/s", contenders)

    # Plain MJX would take minutes a run for 1,024 on a CPU.
    size = {"id": "Ant-v5", "instances": 32 if on_cpu else 1024, "steps": 20}
    plain = Contender("plain MJX", "mujoco_peers:plain_mjx", size, goal=3)
    for backend, peers in (("mjx", [plain]), ("fused-jax", []), ("mujoco", [])):
        work = f"Ant-v5 on {backend} x {size['instances']:,}"
        yield Comparison(work, "steps/s", [ours("rollout", backend=backend, **size), *peers])


def learners(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    def with_rejax(function: str, goal: float | None, **size: Any) -> list[Contender]:
        setups = [("default", False), ("original Threefry", can_pin(on_cpu))]
        return [Contender("nsjax", f"our_learners:{function}", size)] + [
            Contender(
                "rejax",
                f"rejax_peer:{function}",
                size | {"generator": generator},
                generator + ", one core" * one_core,
                goal,
                one_core,
            )
            for generator, one_core in setups
            if importlib.util.find_spec("rejax")
        ]

    def sb3(function: str, goal: float | None, **size: Any) -> list[Contender]:
        if not peers_python:
            return []
        return [Contender("Stable-Baselines3", f"sb3_peer:{function}", size, goal=goal, python=peers_python)]

    for defaults in DEFAULTS:
        contenders = with_rejax("ppo_to_target", 2, defaults=defaults) + sb3(
            "ppo_to_target", 30, defaults=defaults
        )
        yield Comparison(f"PPO to a return of 475, at {defaults}'s sizes", "runs/minute", contenders)
    for defaults in DEFAULTS:
        contenders = with_rejax("ppo_steps", None, defaults=defaults, iterations=50)
        contenders += sb3("ppo_steps", None, defaults=defaults, iterations=5)
        yield Comparison(f"PPO at {defaults}'s sizes", "steps/s", contenders)
    contenders = with_rejax("ppo_steps", None, defaults="nsjax", iterations=10, agents=32)
    yield Comparison("PPO, 32 agents in one vmap", "steps/s", contenders)

    for learner, id, steps, settings in LEARNERS:
        size = {"learner": learner, "id": id, "steps": steps} | settings
        work = ", ".join([f"{learner} on {id}", *(f"{name}={value}" for name, value in settings.items())])
        yield Comparison(work, "steps/s", [Contender("nsjax", "our_learners:learner_steps", size)])


PARTS = {"classic": classic, "learners": learners, "planners": planners, "robots": robots}
