"""A cell's environment."""

import functools
import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nsjax.core.env import Env
from nsjax.core.make import make, notified
from nsjax.core.monitor import Monitor
from nsjax.drift import ContinuousScheduler, read_series
from nsjax.errors import check_choice, check_mapping, invalid
from nsjax.experiments.expressions import BUILDABLE, built, parsed
from nsjax.experiments.reading import KEYWORDS, within


def environment(settings: dict[str, Any], folder: Path) -> Env:
    options, params, drift = (
        check_mapping(key, settings[key], "lines of the form `name: value`")
        for key in ("options", "params", "drift")
    )
    for name in options.keys() & inspect.signature(make).parameters.keys():
        raise ValueError(f"{name} does not belong under options; see the keys at the top of the file")
    for name, given in drift.items():
        with within(f"drift.{name}"):
            if isinstance(given, dict) and "update" not in given:
                raise ValueError(
                    f"update is missing, as in {{update: IncrementUpdate, k: 0.1}}; got {', '.join(given)}"
                )
            drift[name] = _made(given, folder)
    with within("monitor"):
        monitor = _monitor(settings["monitor"])
    keywords = {key: settings[key] for key in KEYWORDS if key in settings} | notified(
        settings["notification"]
    )
    return make(settings["env"], drift, params=params, monitor=monitor, **keywords, **options)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def series_digests(node: Any, folder: Path) -> Iterator[str]:
    """Of each recorded series in `node`, so that a changed file makes another cell."""
    if isinstance(node, dict) and "csv" in node:
        yield hashlib.sha256(_series(node, folder).tobytes()).hexdigest()
    elif isinstance(node, dict | list):
        for part in node.values() if isinstance(node, dict) else node:
            yield from series_digests(part, folder)


def _made(node: Any, folder: Path) -> Any:
    """Schedulers, updates and series in place of their descriptions."""
    if isinstance(node, list):
        return [_made(part, folder) for part in node]
    if isinstance(node, str):
        return (
            parsed(node)
            if "(" in node
            else _made({"name": node}, folder)
            if node.endswith("Scheduler")
            else node
        )
    if not isinstance(node, dict):
        return node
    if "csv" in node:
        return _series(node, folder)
    key = "update" if "update" in node else "name"
    if key not in node:
        raise invalid(
            "A part of an update", node, "settings with an `update`, a scheduler's `name` or a `csv`"
        )
    names = [name for name in BUILDABLE if name.endswith("Scheduler") == (key == "name")]
    kind = BUILDABLE[check_choice("update" if key == "update" else "scheduler", node[key], names)]
    settings = {}
    for name, value in node.items():
        with within(name):
            settings |= {} if name == key else {name: _made(value, folder)}
    if "scheduler" in inspect.signature(kind).parameters:
        settings.setdefault("scheduler", ContinuousScheduler())
    return built(kind, (), settings)


def _series(node: dict[str, Any], folder: Path) -> np.ndarray:
    for key in node:
        check_choice("key of a series", key, ("csv", "column"))
    if not all(isinstance(node.get(key), str) for key in ("csv", "column")):
        raise invalid("A series", node, "{csv: FILE, column: HEADING}")
    path = folder / node["csv"]
    return _read(path.resolve(), node["column"], path.stat().st_mtime_ns, path.stat().st_size)


@functools.lru_cache(16)
def _read(path: Path, column: str, *stamp: int) -> np.ndarray:
    return read_series(path, column)


def _monitor(given: Any) -> Any:
    given = check_mapping("it", given, "settings such as {delay: 3}, or such settings by parameter")
    if all(isinstance(value, dict) for value in given.values()):
        return {name: built(Monitor, (), settings) for name, settings in given.items()}
    return built(Monitor, (), given)
