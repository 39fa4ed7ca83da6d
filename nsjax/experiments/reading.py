"""From an experiment file to its cells, as plain data with every sweep spelt out."""

import hashlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nsjax.domains import Whole
from nsjax.errors import check_choice, check_mapping, invalid, unknown
from nsjax.experiments import sweeps
from nsjax.yaml_files import read_yaml, unquoted

MAX_CELLS, MAX_VALUES = 10_000, 2_000_000

KEYWORDS = ("max_episode_steps", "clock", "persistent_params", "in_sim_change", "plan_with")
"""Those of `make` that stand at the top of a file."""

DEFAULTS = {
    "options": {},
    "params": {},
    "drift": {},
    "monitor": {},
    "notification": "none",
    "episodes": 100,
    "episodes_per_lifetime": 1,
    "seed": 0,
    "precision": "float32",
}
_KEYS = ("name", "env", "agents", "reference", "solved", *DEFAULTS, *KEYWORDS)
_TEXTS = ("name", "label", "path", "csv", "column", "reference")
_WORDS = {"true": True, "false": False, "inf": math.inf}
_SUITES = Path(__file__).parent / "suites"


class Cell(NamedTuple):
    """One agent in one environment.

    Attributes:
        settings: the experiment's, with one `agent` and a single value for each sweep.
        swept: those values, by column.
        folder: where relative paths begin.
    """

    experiment: str
    label: str
    settings: dict[str, Any]
    swept: dict[str, Any]
    folder: Path


def suites() -> list[str]:
    return sorted(path.stem for path in _SUITES.glob("*.yaml"))


def read_cells(source: str | PathLike[str], only: str = "") -> list[Cell]:
    """`source` is a file or the name of a suite. `only` keeps the experiments whose names contain it."""
    path = Path(source)
    if not path.is_file():
        if str(source) not in suites():
            raise ValueError(f"There is no file {source}. {unknown('suite', str(source), suites())}")
        path = _SUITES / f"{source}.yaml"
    written = read_yaml(path)
    with within(path.name):
        experiments = _experiments(_plain(written, "", itertools.count()), path.stem)
        if not (chosen := {name: x for name, x in experiments.items() if only.lower() in name.lower()}):
            raise unknown("experiment", only, experiments)
        cells = []
        for name, experiment in chosen.items():
            with within(name if len(experiments) > 1 else ""):
                cells += itertools.islice(_cells(name, experiment, path.parent), MAX_CELLS + 1)
            if len(cells) > MAX_CELLS:
                raise ValueError(f"its sweeps make more than {MAX_CELLS:,} cells")
    return cells


@contextmanager
def within(where: str) -> Iterator[None]:
    """Puts `where` before the message of a `ValueError`."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"{where}: {error}" if where else str(error)) from None


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _plain(value: Any, key: str, counter: Iterator[int], depth: int = 0) -> Any:
    """What JSON can hold, with the quotes off numbers. Aliases can make a small file very large."""
    if next(counter) > MAX_VALUES or depth > 50:
        raise ValueError(f"it has more than {MAX_VALUES:,} values, or more than 50 levels")
    if isinstance(value, Mapping):
        return {str(name).strip(): _plain(x, str(name), counter, depth + 1) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(x, key, counter, depth + 1) for x in value]
    if value is not None and (key in _TEXTS or not isinstance(value, int | float | str)):
        return str(value).strip()
    return _WORDS.get(value.strip().lower(), unquoted(value.strip())) if isinstance(value, str) else value


def _experiments(file: Any, stem: str) -> dict[str, dict[str, Any]]:
    shared = check_mapping("the file", file, "lines of the form `key: value`")
    listed = shared.pop("experiments", [{}])
    if not (isinstance(listed, list) and listed):
        raise invalid("experiments", listed, "a list of one or more experiments")
    found = {}
    for number, own in enumerate(listed, 1):
        given = shared | check_mapping("each of experiments", own, "lines of the form `key: value`")
        name = str(given.get("name") or (stem if len(listed) == 1 else number))
        if name in found:
            raise ValueError(f"two experiments are named {name!r}")
        with within(name if len(listed) > 1 else ""):
            for key in given:
                check_choice("key", key, (*_KEYS, "experiments") if key not in own else _KEYS)
            for key in ("env", "agents"):
                if not given.get(key):
                    raise ValueError(f"{key} is missing")
        found[name] = DEFAULTS | {key: value for key, value in given.items() if key != "name"}
    return found


def _cells(name: str, experiment: dict[str, Any], folder: Path) -> Iterator[Cell]:
    agents = _labelled(experiment["agents"])
    if "reference" in experiment:
        check_choice("reference", experiment["reference"], agents)
    shared = {key: value for key, value in experiment.items() if key != "agents"}
    for label, agent in agents.items():
        for settings, swept in sweeps.expanded(shared | {"agent": agent}):
            level = str(settings["notification"]).lower()
            for key in ("episodes", "episodes_per_lifetime", "seed"):
                settings[key] = int(Whole(0 if key == "seed" else 1).parse(key, settings[key]))
            swept.pop("notification", None)
            yield Cell(name, label, settings | {"notification": level}, swept, folder)


def _labelled(agents: Any) -> dict[str, dict[str, Any]]:
    """Agents of one name that have no labels are told apart by their settings."""
    listed = [
        x if isinstance(x, dict) else {"name": x} for x in (agents if isinstance(agents, list) else [agents])
    ]
    names, found = [agent.get("name") for agent in listed if "label" not in agent], {}
    for number, agent in enumerate(listed):
        if not isinstance(name := agent.get("name"), str):
            raise invalid(f"agents[{number}]", agent, "a name, or settings that include one, as {name: MCTS}")
        settings = {key: value for key, value in agent.items() if key != "label"}
        details = ", ".join(f"{key}={value}" for key, value in settings.items() if key != "name")
        label = str(agent.get("label") or (f"{name}({details})" if names.count(name) > 1 else name))
        if label in found:
            raise ValueError(f"two agents are labelled {label!r}")
        found[label] = settings
    return found
