"""A run's results as rows."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nsjax.analysis import bootstrap_interval, interquartile_mean, mean_interval
from nsjax.experiments.reading import Cell, digest
from nsjax.files import replacing

Row = dict[str, Any]

_EXTRA = {"recovery_time": 0, "return_kept": 2, "steps_to_solve": 0}
"""Columns that a table has where they apply, with their decimals."""

_ORDER = ("experiment", "env", "agent", "notification")


class Result(NamedTuple):
    """What is stored of a cell, its regret by episode and over time, and the agent that it is against."""

    cell: Cell
    stored: dict[str, Any]
    regret: np.ndarray
    regret_curve: np.ndarray
    reference: str

    @property
    def names(self) -> Row:
        cell = self.cell
        return (
            dict(
                zip(
                    _ORDER,
                    (cell.experiment, cell.settings["env"], cell.label, cell.settings["notification"]),
                    strict=True,
                )
            )
            | cell.swept
        )

    def by_lifetime(self, values: Any) -> np.ndarray:
        """Episodes of one lifetime are not independent, so intervals are over lifetimes."""
        return np.reshape(values, (-1, self.cell.settings["episodes_per_lifetime"])).mean(1)


def world_of(cell: Cell) -> str:
    """Cells of one world meet the same drift paths."""
    return digest(
        [
            cell.experiment,
            {k: v for k, v in cell.settings.items() if k not in ("agent", "notification", "monitor")},
        ]
    )


def with_regret(cells: Sequence[Cell], stored: Sequence[dict[str, Any]]) -> list[Result]:
    """Where it is not exact, regret is against the best cell of its world, or the best of the `reference`."""
    rivals = defaultdict(list)
    for cell, own in zip(cells, stored, strict=True):
        if cell.settings.get("reference", cell.label) == cell.label:
            rivals[world_of(cell)].append((np.mean(own["episodes"]["return"]), cell, own))
    best = {world: max(found, key=lambda rival: rival[0])[1:] for world, found in rivals.items()}

    def result(cell: Cell, own: dict[str, Any]) -> Result:
        if "regret" in own["episodes"] and "reference" not in cell.settings:
            exact = np.array(own["episodes"]["regret"]), np.cumsum(own["curves"]["gaps"])
            return Result(cell, own, *exact, "ClairvoyantOracle")
        rival, its = best[world_of(cell)]
        rewards = itertools.zip_longest(its["curves"]["reward"], own["curves"]["reward"], fillvalue=0)
        regret = np.subtract(its["episodes"]["return"], own["episodes"]["return"])
        told = (
            f"{key}={value}" for key, value in rival.swept.items() if key.startswith(("agent.", "monitor."))
        )
        name = ", ".join([rival.label, rival.settings["notification"], *told])
        return Result(cell, own, regret, np.cumsum([a - b for a, b in rewards]), name)

    return list(map(result, cells, stored))


def episode_rows(result: Result) -> Iterator[Row]:
    columns, names = result.stored["episodes"] | {"regret": result.regret.tolist()}, result.names
    for episode, values in enumerate(zip(*columns.values(), strict=True)):
        yield names | {"episode": episode} | dict(zip(columns, values, strict=True))


def summary_row(result: Result) -> Row:
    columns, settings = result.stored["episodes"], result.cell.settings
    row = result.names | {"episodes": len(result.regret)}
    returns, regrets = result.by_lifetime(columns["return"]), result.by_lifetime(result.regret)
    spread = len(returns) > 1
    row |= _estimated("return", returns) | {"iqm": interquartile_mean(returns)}
    row |= dict(zip(("iqm_low", "iqm_high"), bootstrap_interval(returns)[1:], strict=True)) if spread else {}
    row |= _estimated("regret", regrets)
    row |= {
        "regret_against": result.reference,
        "length": np.mean(columns["length"]),
        "diverged": sum(columns["diverged"]),
    }
    row |= {name: np.mean(values) for name, values in columns.items() if name.startswith("variation.")}
    row |= {name: value for name, value in result.stored["figures"].items() if value == value}
    if training := result.stored["training"]:
        row |= {"training_steps": training["steps"][-1], "training_seconds": training["seconds"]}
        if "solved" in settings:
            curve = zip(training["steps"], training["returns"], strict=True)
            row["steps_to_solve"] = next(
                (n for n, x in curve if x is not None and x >= settings["solved"]), np.inf
            )
    row["seconds"] = result.stored["seconds"]
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in row.items()}


def _estimated(name: str, samples: np.ndarray) -> Row:
    return {name: samples.mean()} | (
        {f"{name}_95": mean_interval(samples).half_width} if len(samples) > 1 else {}
    )


def write_csv(path: Path, header: Sequence[str], rows: Iterator[Row] | Sequence[Row]) -> None:
    def text(value: Any) -> Any:
        # A spreadsheet would run a text that begins so.
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([text(row.get(name, "")) for name in header] for row in rows)


def header_of(results: Sequence[Result], rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*(result.names for result in results), *rows)))


def markdown(results: Sequence[Result], rows: Sequence[Row]) -> str:
    """A table for each experiment."""
    sections = []
    for name, group in itertools.groupby(
        zip(results, rows, strict=True), lambda pair: pair[0].cell.experiment
    ):
        own, figures = zip(*group, strict=True)
        swept = list(dict.fromkeys(key for result in own for key in result.cell.swept))
        extra = [key for key in _EXTRA if any(key in row for row in figures)]
        references = {row["regret_against"] for row in figures}
        against = ["regret_against"] * (len(references) > 1)
        header = ["agent", "notification", *swept, "return", "iqm", "regret", *against, *extra]
        largest = max(abs(row["return"]) for row in figures)
        digits = 0 if largest > 1000 else 1 if largest > 100 else 2 if largest > 10 else 3
        lines = [
            [key.replace("_", " ") if key not in swept else key for key in header],
            ["---"] * len(header),
        ]
        lines += [[_shown(row, key, None if key in swept else digits) for key in header] for row in figures]
        notes = (
            f"{figures[0]['env']}, " * ("env" not in swept)
            + f"{figures[0]['episodes']:,} episodes, with 95% intervals."
        )
        notes += f" Regret is against {_escaped(min(references))}." * (not against)
        sections.append(
            f"## {_escaped(name)}\n\n{notes}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
        )
    return "\n".join(sections)


def _shown(row: Row, key: str, digits: int | None) -> str:
    value = row.get(key, "")
    if digits is None or isinstance(value, str):
        return _escaped(str(value))
    digits = _EXTRA.get(key, digits)
    spread = row.get(f"{key}_95")
    return (
        "never"
        if value == np.inf
        else f"{value:z,.{digits}f}" + (f" ± {spread:,.{digits}f}" if spread is not None else "")
    )


def _escaped(text: str) -> str:
    return "".join(f"\\{x}" if x in "\\|<>*`[]" else x for x in " ".join(text.split()))
