"""The files that a finished run gets."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nsjax.experiments import storage, tables
from nsjax.experiments.reading import Cell
from nsjax.files import replacing

TABLE = "summary.md"


def file_names(cells: list[Cell]) -> list[str]:
    figures = (name for pair in _figure_names(cells).values() for name in pair)
    return ["episodes.csv", "summary.csv", TABLE, storage.SUMMARY, *figures]


def write(cells: list[Cell], stored: list[dict[str, Any]], out: Path) -> None:
    """Writes what is missing, so that a file that someone has edited stays as it is."""
    from nsjax.experiments import plots

    results = tables.with_regret(cells, stored)
    rows = list(map(tables.summary_row, results))

    def write_episodes(path: Path) -> None:
        header = tables.header_of(results, [next(tables.episode_rows(result)) for result in results])
        tables.write_csv(path, header, (row for result in results for row in tables.episode_rows(result)))

    def write_text(path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(tables.markdown(results, rows), "utf-8")

    writers: dict[str, Callable[[Path], None]] = {
        "episodes.csv": write_episodes,
        "summary.csv": lambda path: tables.write_csv(path, tables.header_of(results, rows), rows),
        TABLE: write_text,
        storage.SUMMARY: lambda path: storage.write(path, {"rows": rows}),
    }
    for name, (first, second) in _figure_names(cells).items():
        own, figured = zip(
            *((x, row) for x, row in zip(results, rows, strict=True) if x.cell.experiment == name),
            strict=True,
        )
        writers |= {first: partial(plots.returns, own, figured), second: partial(plots.drift, own)}
    for name, writer in writers.items():
        if not (out / name).exists():
            writer(out / name)


def _figure_names(cells: list[Cell]) -> dict[str, tuple[str, str]]:
    names = list(dict.fromkeys(cell.experiment for cell in cells))
    stems = [re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") for name in names]
    if len(set(stems)) < len(stems) or "" in stems:
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    prefixes = [f"{stem}-" * (len(names) > 1) for stem in stems]
    return {name: (f"{x}returns.png", f"{x}drift.png") for name, x in zip(names, prefixes, strict=True)}
