"""Tables of text, and a picture of the network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nsjax.envs.networks import Scenario
from nsjax.interop.nasim.envs.state import State

_COLOURS = {
    "Compromised": "tab:red",
    "Discovered": "tab:green",
    "Reachable": "tab:blue",
    "Unreached": "lightgrey",
}


def text(mode: str, heading: str, *tables: Sequence[dict[str, Any]]) -> str | None:
    """Printed for "human", and given for "ansi"."""
    if mode not in ("human", "ansi"):
        raise NotImplementedError(f'mode must be "human" or "ansi"; got {mode!r}')
    whole = "\n".join([heading, *map(_table, tables)])
    return whole if mode == "ansi" else print(whole)


def graph(scenario: Scenario, state: State, axes: Any, show: bool) -> Any:
    """Subnets stand on a circle, each with its hosts around it. A star is a sensitive host."""
    from matplotlib import pyplot

    axes = axes or pyplot.subplots()[1]
    count = len(scenario.subnets)
    centres = np.exp(2j * np.pi * np.arange(count) / count)
    for ends in map(
        centres.take, np.argwhere(np.triu(np.maximum(scenario.topology, np.transpose(scenario.topology)), 1))
    ):
        axes.plot(np.real(ends), np.imag(ends), color="grey", zorder=0)
    axes.text(1, 0, "internet", ha="center", va="center", backgroundcolor="white")
    labelled = set()
    for (subnet, index), host in zip(scenario.hosts, state.get_readable(), strict=True):
        size, status = scenario.subnets[subnet], next((key for key in _COLOURS if host.get(key)), "Unreached")
        at = centres[subnet] + (size > 1) * min(0.4, 2 / count) * np.exp(2j * np.pi * index / size)
        marker = "*" if (subnet, index) in scenario.sensitive_hosts else "o"
        axes.plot(
            [centres[subnet].real, at.real], [centres[subnet].imag, at.imag], color="lightgrey", zorder=0
        )
        axes.scatter(
            at.real,
            at.imag,
            250,
            _COLOURS[status],
            marker=marker,
            label=None if status in labelled else status,
        )
        axes.annotate(
            f"{subnet}, {index}", (at.real, at.imag), (0, 11), textcoords="offset points", ha="center"
        )
        labelled.add(status)
    axes.set(aspect="equal")
    axes.set_axis_off()
    axes.legend(markerscale=0.5, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False)
    if show:
        pyplot.show()
    return axes


def episode(scenario: Scenario, steps: Sequence[tuple], width: float, height: float) -> Any:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(width, height))
    now = 0

    def turn(key: str) -> None:
        nonlocal now
        now = min(max(now + (key == "right") - (key == "left"), 0), len(steps) - 1)
        state, action, reward, done = steps[now]
        axes.clear()
        graph(scenario, state, axes, show=False)
        axes.set_title(
            f"Step {now}: reward {reward}{', done' * bool(done)}\n{action}", size="small", parse_math=False
        )
        figure.canvas.draw_idle()

    turn("")
    figure.canvas.mpl_connect("key_press_event", lambda event: turn(event.key))  # pyright: ignore
    pyplot.show()
    return figure


def _table(rows: Sequence[dict[str, Any]]) -> str:
    cells = [list(rows[0]), *(list(map(str, row.values())) for row in rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+"
    header, *body = (f"|{'|'.join(map(str.center, line, widths))}|" for line in cells)
    return "\n".join([rule, header, rule, *body, rule])
