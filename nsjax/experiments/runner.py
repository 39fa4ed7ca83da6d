"""Running a study, or going on with one."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from nsjax.analysis.episodes import Episodes, time_limit
from nsjax.checkpoints.description import described
from nsjax.core.chunks import check_memory
from nsjax.core.env import Env
from nsjax.core.evaluate import lifetimes_of
from nsjax.domains import FINITE
from nsjax.errors import check_choice
from nsjax.experiments import report, storage
from nsjax.experiments.batches import Batch, Job, batches, bytes_of_a_step
from nsjax.experiments.entrants import Entrant, entrant
from nsjax.experiments.measures import measured
from nsjax.experiments.reading import Cell, digest, read_cells, within
from nsjax.experiments.worlds import environment, series_digests
from nsjax.numerics import default_device

MAX_CELL_BYTES = 4 * 2**30
_MOST_THREADS = 8

Progress = Callable[[int, int, str], None]


class _Plan(NamedTuple):
    id: str
    cell: Cell
    env: Env
    entrant: Entrant

    @property
    def x64(self) -> bool:
        return self.cell.settings["precision"] == "float64"


def run(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    only: str = "",
    progress: Progress = lambda *_: None,
) -> list[dict[str, Any]]:
    """Play each cell of a file or a suite that `out` does not yet hold, and give the rows of the summary.

    Args:
        only: keeps the experiments whose names contain it.
        progress: is told the cells that are finished, how many there are, and what is going on.
    """
    out, cells = Path(out), read_cells(source, only)
    plans = planned(cells, Path(source).name)
    outputs = report.file_names(cells)
    storage.check_free(out, {plan.id for plan in plans}, outputs)

    if pending := [plan for plan in plans if not storage.cell_file(out, plan.id).exists()]:
        (out / storage.CELLS).mkdir(parents=True, exist_ok=True)
        storage.write(
            out / storage.SETTINGS, {"versions": storage.versions(), "cells": list(map(_resolved, plans))}, 1
        )
        _play(pending, out, lambda done, doing: progress(len(plans) - len(pending) + done, len(plans), doing))
    if not all((out / name).exists() for name in outputs):
        progress(len(plans), len(plans), "writing the tables and plots")
        report.write(cells, [storage.read(storage.cell_file(out, plan.id)) for plan in plans], out)
    return storage.load_summary(out)


def planned(cells: list[Cell], file: str) -> list[_Plan]:
    """All that can be refused without compiling is refused here."""
    several, worlds = len({cell.experiment for cell in cells}) > 1, {}
    return [_plan(cell, worlds, file + f": {cell.experiment}" * several) for cell in cells]


def _plan(cell: Cell, worlds: dict[str, Env], where: str) -> _Plan:
    settings = cell.settings
    with (
        within(where),
        jax.enable_x64(check_choice("precision", settings["precision"], ("float32", "float64")) == "float64"),
    ):
        lifetimes_of(settings["episodes"], settings["episodes_per_lifetime"])
        FINITE.parse("solved", settings.get("solved", 0))
        if (name := digest(settings | {"agent": None})) not in worlds:
            worlds[name] = environment(settings, cell.folder)
        env = worlds[name]
        needs = settings["episodes"] * time_limit(env) * bytes_of_a_step(env)
        check_memory("A cell's episodes", needs, "lower episodes, and sweep seed", MAX_CELL_BYTES)
        with within(f"agent {cell.label}"):
            agent = entrant(cell, env)
    sources = [*agent.sources, *series_digests(settings["drift"], cell.folder)]
    return _Plan(digest([cell.experiment, cell.label, settings, sources]), cell, env, agent)


def _resolved(plan: _Plan) -> dict[str, Any]:
    resolved = dict([*described("env", plan.env), *described("agent", plan.entrant.resolved)])
    return {
        "id": plan.id,
        "experiment": plan.cell.experiment,
        "label": plan.cell.label,
        "given": plan.cell.settings,
        "resolved": resolved,
    }


def _play(plans: list[_Plan], out: Path, progress: Callable[[int, str], None]) -> None:
    jobs, notes = [], []
    for plan in plans:
        settings = plan.cell.settings
        progress(0, f"preparing {plan.cell.label}")
        with within(f"agent {plan.cell.label}"), jax.enable_x64(plan.x64):
            agent, training = plan.entrant.ready(out / storage.POLICIES)
        sizes = lifetimes_of(settings["episodes"], settings["episodes_per_lifetime"])
        jobs.append(Job(plan.env, agent, settings["seed"], *sizes, plan.x64))
        notes.append(training)

    progress(0, "playing")
    parts, seconds, done, versions = defaultdict(list), defaultdict(float), 0, storage.versions()
    for place, order, episodes, took in _played(list(batches(jobs)), plans):
        parts[place].append((order, episodes))
        seconds[place] += took
        if sum(len(part.returns) for _, part in parts[place]) == plans[place].cell.settings["episodes"]:
            in_order = (part for _, part in sorted(parts.pop(place), key=lambda pair: pair[0]))
            whole = jax.tree.map(lambda *pieces: np.concatenate(pieces), *in_order)
            about = {"training": notes[place], "seconds": seconds[place], "versions": versions}
            storage.write(
                storage.cell_file(out, plans[place].id),
                measured(whole, plans[place].env, jobs[place].in_a_row) | about,
            )
            progress(done := done + 1, "playing")


def _played(work: list[Batch], plans: list[_Plan]) -> Iterator[tuple[int, int, Episodes, float]]:
    """As they finish: a cell's place, its batch's, some of its episodes, and their share of the time."""

    def timed(order: int, batch: Batch) -> list[tuple[int, int, Episodes, float]]:
        began = time.monotonic()
        with within(f"agent {plans[batch.parts[0][0]].cell.label}"), jax.default_device(device):
            found = list(batch.play())
        each = (time.monotonic() - began) / sum(len(episodes.returns) for _, episodes in found)
        return [(place, order, episodes, each * len(episodes.returns)) for place, episodes in found]

    # XLA keeps one core busy with a batch, so each core is given its own.
    device = default_device()
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS) if device.platform == "cpu" else 1)
    try:
        for future in as_completed(pool.submit(timed, *numbered) for numbered in enumerate(work)):
            yield from future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
