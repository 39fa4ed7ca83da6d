"""Settings that stand for several values."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from nsjax.agents import MCTS
from nsjax.core.monitor import Monitor
from nsjax.domains import FINITE, POSITIVE, count
from nsjax.errors import check_choice, invalid
from nsjax.experiments.catalogue import AGENTS
from nsjax.experiments.expressions import BUILDABLE
from nsjax.settings import Number

MAX_COUNT = 10_000

Path = tuple[str | int, ...]

_SINGLE = (Number, Number | None, int, int | None, bool, bool | None, str)
_SINGLE_KEYS = (
    "env",
    "notification",
    "max_episode_steps",
    "seed",
    "clock",
    "plan_with",
    "in_sim_change",
    "steps",
    "train_on",
)


def expanded(settings: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each combination, the settings and the swept values by name."""
    axes = dict(_axes(settings, (), None))
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        filled = settings
        for path, value in chosen.items():
            filled = _put(filled, path, value)
        for path, delays in axes.items():
            # A queue of one length lets every delay share a program.
            if path[0] == "monitor" and path[-1] == "delay" and all(type(x) is int for x in delays):
                filled = _put(filled, (*path[:-1], "max_delay"), max(delays))
        yield dict(filled), {_name(path): value for path, value in chosen.items()}


def _axes(node: Any, path: Path, kind: Any) -> Iterator[tuple[Path, list]]:
    """A list is a sweep where the class `kind` takes a single value."""
    if isinstance(node, dict) and "sweep" in node:
        yield path, _values(_name(path), node)
    elif isinstance(node, list) and _takes_one(kind, path[-1]):
        yield path, _values(_name(path), {"sweep": node})
    elif isinstance(node, dict):
        named = (BUILDABLE | AGENTS).get(str(node.get("update") or node.get("name")))
        kind = named or (Monitor if path[:1] == ("monitor",) else MCTS if path[-1:] == ("search",) else None)
        for key, value in node.items():
            yield from _axes(value, (*path, key), kind)
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from _axes(value, (*path, index), None)


def _takes_one(kind: Any, key: str | int) -> bool:
    types = {field.name: field.type for field in dataclasses.fields(kind)} if kind else {}
    return types[str(key)] in _SINGLE if key in types else key in _SINGLE_KEYS


def _values(name: str, node: dict[str, Any]) -> list:
    given = node["sweep"]
    if len(node) > 1 or not (given and isinstance(given, list | dict)):
        raise invalid(name, node, "{sweep: [1, 2, 3]} or {sweep: {from: 1, to: 3, count: 3}}")
    if isinstance(given, dict):
        for key in given:
            check_choice(f"key of the sweep of {name}", key, ("from", "to", "count", "log"))
        ends = [given.get(key) for key in ("from", "to")]
        for key, end in zip(("from", "to"), ends, strict=True):
            (POSITIVE if given.get("log") else FINITE).parse(f"{name}: {key}", end)
        if (size := count(f"{name}: count", given.get("count"))) > MAX_COUNT:
            raise invalid(f"{name}: count", size, f"at most {MAX_COUNT:,}")
        spaced: Any = np.geomspace if given.get("log") else np.linspace
        given = [float(f"{x:.12g}") for x in spaced(*ends, size)]
        given = [int(x) if math.isfinite(x) and x % 1 == 0 else x for x in given]
    if len({str(value) for value in given}) < len(given):
        raise invalid(name, given, "a sweep with no repeats")
    return given


def _put(node: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    copy = node.copy()
    copy[path[0]] = _put(node[path[0]], path[1:], value) if path[1:] else value
    return copy


def _name(path: Path) -> str:
    return ".".join(map(str, path))
