"""`nsjax train`: the run, its progress and its folder."""

import shutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from nsjax import checkpoints
from nsjax.agents import Run
from nsjax.cli import curves
from nsjax.cli.recipe import CHECKPOINT, Recipe
from nsjax.files import DRAFTS, check_creatable
from nsjax.numerics import on_host

METRICS, CURVE = "metrics.csv", "curve.png"


def prepared(out: Path, resume: bool, shard: bool, **given: Any) -> tuple[Recipe, Run]:
    """The run to train. All that can be refused is refused here, before the folder is touched."""
    checkpoint = out / CHECKPOINT
    resuming = resume and checkpoint.exists()
    if not resuming and (taken := [name for name in (CHECKPOINT, METRICS, CURVE) if (out / name).exists()]):
        remedy = "Add --resume to go on with it, or choose" if CHECKPOINT in taken else "Choose"
        raise ValueError(f"{out} already has {taken[0]}. {remedy} another --out")
    check_creatable(out)
    recipe = (Recipe.stored(checkpoint) if resuming else Recipe()).updated(**given)
    if not (recipe.algorithm and recipe.environment):
        raise ValueError(f"{out} has no run to resume, so name one, as in: nsjax train PPO CartPole-v1")
    mesh = jax.sharding.Mesh(jax.devices(), "instances") if shard else None
    run = recipe.learner().start(recipe.env(), jax.random.key(recipe.seed), recipe.steps, mesh=mesh)
    return recipe, checkpoints.resume(checkpoint, run) if resuming else run


def train(recipe: Recipe, run: Run, out: Path, save_every: float) -> int:
    """Gives the exit code."""
    leads = jax.process_index() == 0
    console = Console(stderr=True, quiet=not leads, markup=False, soft_wrap=True)
    if leads:
        out.mkdir(parents=True, exist_ok=True)
        for draft in out.glob(f"{DRAFTS}*"):
            shutil.rmtree(draft)

    def save(run: Run) -> float:
        checkpoints.save(out / CHECKPOINT, run, recipe.notes)
        if leads:
            curves.write_metrics(run.curve, out / METRICS)
        return time.monotonic()

    began = saved = time.monotonic()
    with _caught_signals() as caught, _progress(console, run) as show:
        while not run.finished:
            run = jax.block_until_ready(run.advance(1, donate=True))
            if not all(np.isfinite(x).all() for x in jax.tree.leaves(on_host(run.policy))):
                console.print(f"Diverged by {run.steps:,} steps, so this was not saved. Lower learning_rate")
                return 1
            show(run)
            stop, due = _agreed(max(caught, default=0), time.monotonic() - saved >= save_every)
            if stop or due:
                saved = save(run)
            if stop:
                console.print(f"Stopped and saved at {run.steps:,} steps. Add --resume to go on")
                return 128 + stop
    seconds = save(run) - began
    if leads:
        curves.plot(run.curve, f"{type(run.learner).__name__} on {recipe.environment}", out / CURVE)
        print(
            f"Finished in {seconds:.1f} s: {_status(run)}. Saved {CHECKPOINT}, {METRICS} and {CURVE} in {out}"
        )
    return 0


def _agreed(*wishes: int) -> list[int]:
    """The highest of each wish over the processes, which must all stop or save at one point."""
    if jax.process_count() == 1:
        return list(wishes)
    return multihost_utils.process_allgather(np.array(wishes, np.int32)).max(0).tolist()


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Notes a first request to stop, so that the run can be saved. A second ends the process at once."""
    caught: list[int] = []

    def note(number: int, _: Any) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _status(run: Run) -> str:
    returns = np.asarray(run.curve.mean_return)
    if not len(known := returns[~np.isnan(returns)]):
        return f"{run.steps:,} steps"
    return f"{run.steps:,} steps, training return {known[-1]:,.{2 if abs(known[-1]) < 10 else 0}f}"


@contextmanager
def _progress(console: Console, run: Run) -> Iterator[Callable[[Run], None]]:
    """A bar in a terminal, and a line for every tenth point elsewhere."""
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("compiling", total=run.total_steps, completed=run.steps)

        def show(run: Run) -> None:
            progress.update(task, completed=run.steps, description=_status(run))
            if not console.is_terminal and run.done % 10 == 0:
                console.print(f"{run.steps / run.total_steps:4.0%} {_status(run)}")

        yield show
