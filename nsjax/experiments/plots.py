"""An experiment's two figures."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nsjax.experiments.tables import Result, Row, world_of
from nsjax.files import replacing

MOST_LINES, MOST_ROWS, MOST_PANELS = 16, 60, 4

# Okabe and Ito's colours, which people who are colour-blind can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "figure.constrained_layout.use": True,
}
_DASHES = ("-", "--", ":", "-.")


@matplotlib.rc_context(STYLE)
def returns(results: Sequence[Result], rows: Sequence[Row], path: Path) -> None:
    """Against the longest sweep of a number if there is one, and else with a row for each cell."""
    numbers = defaultdict(set)
    for result in results:
        for key, value in result.cell.swept.items():
            numbers[key].add(value if type(value) in (int, float) and key != "seed" else None)
    axis = max(
        (key for key in numbers if None not in numbers[key]), key=lambda key: len(numbers[key]), default=None
    )
    lines = defaultdict(list)
    for label, row in zip(_labels(results, axis), rows, strict=True):
        lines[label].append(row)
    if axis and len(lines) <= MOST_LINES:
        figure = _along(axis, lines)
    else:
        figure = _listed(_labels(results, None)[:MOST_ROWS], rows[:MOST_ROWS])
    cut = f" (the first {MOST_ROWS} cells)" * (
        len(rows) > MOST_ROWS and not (axis and len(lines) <= MOST_LINES)
    )
    _save(figure, _title(results[0]) + cut, path)


@matplotlib.rc_context(STYLE)
def drift(results: Sequence[Result], path: Path) -> None:
    """Of the last world of a sweep: some paths of each parameter, over the regret of each cell."""
    world = world_of(results[-1].cell)
    own = [result for result in results if world_of(result.cell) == world][:MOST_LINES]
    longest = max(own, key=lambda result: sum(result.stored["episodes"]["length"]))
    paths = dict(itertools.islice(longest.stored["curves"]["paths"].items(), MOST_PANELS))
    figure = Figure((7.5, 3.2 + 1.5 * len(paths)))
    *panels, bottom = figure.subplots(
        len(paths) + 1, sharex=True, squeeze=False, height_ratios=[1] * len(paths) + [1.8]
    )[:, 0]
    for axes, (name, drawn) in zip(panels, paths.items(), strict=True):
        _paths(axes, name, drawn)

    in_steps = longest.cell.settings["episodes_per_lifetime"] == 1
    end = max(max(result.stored["episodes"]["length"]) for result in own) if in_steps else None
    for label, result, style in zip(
        _labels(own, None), own, _styles([x.cell.label for x in own]), strict=True
    ):
        bottom.plot(np.append(0, result.regret_curve[:end]), label=label, **style)
    bottom.set(xlabel="step" if in_steps else "episode", ylabel="mean cumulative regret", xlim=(0, end))
    bottom.set_title(f"against {longest.reference}", fontsize="small", loc="left")
    bottom.xaxis.set_major_locator(MaxNLocator(integer=True))
    bottom.legend(loc="upper left", bbox_to_anchor=(1.01, 1))
    swept = [
        f"{_short(k)} = {v}"
        for k, v in longest.cell.swept.items()
        if not k.startswith(("agent.", "monitor."))
    ]
    _save(figure, ", ".join([_title(longest), *swept]), path)


def _paths(axes: Any, name: str, drawn: dict[str, Any]) -> None:
    for number, (values, changes) in enumerate(zip(drawn["values"], drawn["changes"], strict=True)):
        colour, label = ("0.15", "0.5", "0.7")[number], "change" if number == 0 else None
        axes.step(
            [0, *range(len(values) + 1)],
            [drawn["start"], *values, values[-1]],
            where="post",
            color=colour,
            linewidth=1,
            zorder=3 - number / 2,
            label="drift paths" if number == 0 else None,
        )
        marks = {"color": COLOURS[1], "label": label, "linestyle": "", "zorder": 4}
        if len(changes) <= 30:
            axes.plot(changes, np.take(values, np.array(changes, int)), marker="o", markersize=4, **marks)
        elif number == 0:
            # So many would hide the path, so they go along the edge.
            axes.plot(
                changes,
                [0.03] * len(changes),
                marker="|",
                markersize=4,
                markeredgewidth=0.5,
                transform=axes.get_xaxis_transform(),
                **marks,
            )
    axes.set_ylabel(name + "[0]" * drawn["vector"])
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))


def _along(axis: str, lines: dict[str, list[Row]]) -> Figure:
    figure = Figure((7.5, 4))
    axes = figure.subplots()
    for (label, rows), style in zip(
        lines.items(), _styles([rows[0]["agent"] for rows in lines.values()]), strict=True
    ):
        if axis not in rows[0]:
            axes.axhline(rows[0]["return"], label=label, **style)
            axes.axhspan(
                *(rows[0]["return"] + sign * rows[0].get("return_95", 0) for sign in (-1, 1)),
                color=style["color"],
                alpha=0.15,
                linewidth=0,
            )
            continue
        x, mean, spread = np.array(
            sorted((row[axis], row["return"], row.get("return_95", 0)) for row in rows)
        ).T
        axes.plot(x, mean, label=label, marker="o" if len(x) <= 16 else None, markersize=4, **style)
        axes.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.15, linewidth=0)
        if x[0] > 0 and x[-1] > 20 * x[0] and np.median(x) < x[-1] / 3:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=_short(axis), ylabel="mean return, with 95% interval")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))
    return figure


def _listed(labels: list[str], rows: Sequence[Row]) -> Figure:
    figure = Figure((7.5, 1.5 + 0.3 * len(rows)))
    axes = figure.subplots()
    for place, (row, style) in enumerate(zip(rows, _styles([row["agent"] for row in rows]), strict=True)):
        axes.errorbar(
            row["return"], place, xerr=row.get("return_95"), fmt="o", capsize=3, color=style["color"]
        )
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel="mean return, with 95% interval", ylim=(len(rows) - 0.5, -0.5))
    return figure


def _styles(agents: list[str]) -> list[dict[str, Any]]:
    """A colour for each agent and a dash for each of its lines, or else a colour for each line."""
    names, styles = list(dict.fromkeys(agents)), []
    by_line = len(names) == 1 or max(map(agents.count, names)) > len(_DASHES)
    for place, agent in enumerate(agents):
        colour = place if by_line else names.index(agent)
        dash = colour // len(COLOURS) + (0 if by_line else agents[:place].count(agent))
        styles.append({"color": COLOURS[colour % len(COLOURS)], "linestyle": _DASHES[dash % len(_DASHES)]})
    return styles


def _labels(results: Sequence[Result], but: str | None) -> list[str]:
    """Each cell's agent, and whatever else tells the cells apart."""
    seen = defaultdict(set)
    for result in results:
        for key, value in result.names.items():
            seen[key].add(str(value))

    def parts(result: Result) -> list[str]:
        told = [f"notification {result.names['notification']}"] * (len(seen["notification"]) > 1)
        return [
            *told,
            *(f"{_short(k)} = {v}" for k, v in result.cell.swept.items() if k != but and len(seen[k]) > 1),
        ]

    return [", ".join([result.cell.label[:60], *parts(result)]).lstrip("_") for result in results]


def _short(key: str) -> str:
    """The parameter and the setting, without the path between them."""
    first, *rest = [part for part in key.split(".") if not part.isdigit()]
    return f"{rest[0]}: {rest[-1]}" if first == "drift" and len(rest) > 1 else (first, *rest)[-1]


def _title(result: Result) -> str:
    return result.cell.experiment + f": {result.cell.settings['env']}" * ("env" not in result.cell.swept)


def _save(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(title, wrap=True)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=200)
