"""`nsjax demo`: what it runs, and the tables that it prints."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Column, Table

import nsjax
from nsjax.agents import MCTS
from nsjax.analysis import mean_interval
from nsjax.drift import ContinuousScheduler, IncrementUpdate, PeriodicScheduler, RandomWalk, TargetReversion

T = TypeVar("T")

NOTIFICATION = {"none": False, "detailed": True}


class Batch(NamedTuple):
    name: str
    env: nsjax.Env
    num_envs: int
    num_steps: int


class Study(NamedTuple):
    """A drifting problem, and the search that plays it."""

    id: str
    drift: dict[str, Any]
    shown: str
    label: str
    agent: MCTS
    num_episodes: int


class Finding(NamedTuple):
    """`path` is the parameter `study.shown` over time, and `returns` has an array for each level."""

    study: Study
    path: np.ndarray
    returns: dict[str, np.ndarray]


def studies() -> tuple[Study, Study]:
    always = ContinuousScheduler()
    heavier_pole = {"masspole": IncrementUpdate(always, k=0.1), "gravity": RandomWalk(PeriodicScheduler(3))}
    veering_slip = {"P": TargetReversion(always, target=[0.1, 0.8, 0.1], theta=0.3)}
    return (
        Study("CartPole-v1", heavier_pole, "masspole", "pole mass (kg)", MCTS(50, 30, c=10), 64),
        Study(
            "FrozenLake-v1", veering_slip, "P", "slip probabilities", MCTS(300, 30, c=0.3, gamma=0.95), 256
        ),
    )


def batches(backend: str) -> list[Batch]:
    always = ContinuousScheduler()
    drift = {"gravity": RandomWalk(always, sigma=0.05), "torso_mass": IncrementUpdate(always, k=0.001)}
    ant = nsjax.make("Ant-v5", drift, backend=backend)
    robot: Any = ant.dynamics
    ant_steps = 100 if robot.physics.name == "fused" or jax.default_backend() != "cpu" else 10
    return [
        *(Batch(study.id, nsjax.make(study.id, study.drift), 4096, 1000) for study in studies()),
        Batch(f"Ant-v5 on {robot.physics.name}", ant, 1024, ant_steps),
    ]


def show_throughput(batches: Sequence[Batch], seed: int) -> None:
    table = _table("Environment", "Instances", "Steps", "Compile (s)", "Steps/s")
    for name, env, num_envs, num_steps in _with_progress(batches, lambda batch: f"Stepping {batch.name}"):
        run = partial(
            nsjax.rollout, agent=None, num_envs=num_envs, num_steps=num_steps, record=("obs.state", "reward")
        )
        key, began = jax.random.key(seed), time.perf_counter()
        compiled = jax.jit(run).lower(env, key=key).compile()
        ready = time.perf_counter()
        jax.block_until_ready(compiled(env, key=key))
        rate = num_envs * num_steps / (time.perf_counter() - ready)
        table.add_row(name, f"{num_envs:,}", f"{num_steps:,}", f"{ready - began:.1f}", f"{rate:,.0f}")
    Console().print(f"Drifting environments under random actions, on {jax.devices()[0].device_kind}", table)


def show_planning(seed: int) -> list[Finding]:
    table = _table("Environment", "Notification", "Episodes", "Mean return", "95% interval")
    key, findings = jax.random.key(seed), []
    for study in _with_progress(studies(), lambda study: f"Planning on {study.id}"):
        returns = {}
        for level, on in NOTIFICATION.items():
            env = nsjax.make(study.id, study.drift, change_notification=on, delta_change_notification=on)
            returns[level] = np.asarray(nsjax.evaluate(env, study.agent, key, study.num_episodes).returns)
            mean, half_width = mean_interval(returns[level])
            table.add_row(study.id, level, str(study.num_episodes), f"{mean:.2f}", f"± {half_width:.2f}")
        findings.append(Finding(study, _first_values(study, key), returns))
    Console().print("MCTS on the same drift paths, with and without notification", table)
    return findings


def _first_values(study: Study, key: jax.Array) -> np.ndarray:
    env = nsjax.make(study.id, study.drift, clock="lifetime")
    path = nsjax.rollout(env, None, key, 1, 20, record="params").params[study.shown][:, 0]
    return np.concatenate([env.params[study.shown][None], path])


def _table(first: str, *others: str) -> Table:
    return Table(first, *(Column(name, justify="right") for name in others), box=box.SIMPLE_HEAD)


def _with_progress(items: Sequence[T], describe: Callable[[T], str]) -> Iterator[T]:
    """A live line in a terminal, and a plain line for each item elsewhere."""
    console = Console(stderr=True)
    columns = (SpinnerColumn(), "{task.description}", MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=len(items))
        for done, item in enumerate(items):
            description = describe(item)
            progress.update(task, description=description, completed=done)
            if not console.is_terminal:
                console.print(f"{description}...")
            yield item
