"""A cell's agent. Its settings are checked at once, and it is trained only when it is to play."""

import functools
import importlib
import inspect
import runpy
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial

from nsjax import checkpoints
from nsjax.agents import MCTS, PAMCTS, AlphaZero, Learner, SelfPlay
from nsjax.analysis import optimal_q_values
from nsjax.core.agent import Agent, AnyAgent, Oracle, fitted
from nsjax.core.env import Env
from nsjax.domains import count
from nsjax.envs import Tabular
from nsjax.errors import check_choice, check_flag, check_mapping, invalid
from nsjax.experiments.catalogue import AGENTS, LEARNERS
from nsjax.experiments.expressions import built
from nsjax.experiments.reading import Cell, digest, within
from nsjax.experiments.worlds import environment, file_digest, series_digests

TRAINING_STEPS = 500_000

Notes = dict[str, Any]


class Entrant(NamedTuple):
    """An agent that may still need training.

    Attributes:
        resolved: its settings, with the defaults.
        ready: from the folder for trained policies to the agent, and notes on its training.
        sources: digests of the files that it comes from.
    """

    resolved: Any
    ready: Callable[[Path], tuple[AnyAgent, Notes]]
    sources: tuple[str, ...] = ()


def entrant(cell: Cell, env: Env, given: Any = None) -> Entrant:
    settings = dict(given or cell.settings["agent"])
    name = str(settings.pop("name", None))
    if ":" in name:
        return _own(name, settings, cell.folder)
    check_choice("agent", name, ["Random", "Checkpoint", *AGENTS])
    if name in LEARNERS:
        return _learner(cell, env, LEARNERS[name], settings)
    if name == "Checkpoint":
        return _checkpoint(cell.folder, env, settings)
    if "search" in settings:
        with within("search"):
            search = check_mapping("it", settings["search"], "the settings of MCTS")
            defaults = {"rule": "puct", "c": 1.25, "num_simulations": 32} if name == "AlphaZero" else {}
            settings["search"] = built(MCTS, (), defaults | search)
    if name in ("PAMCTS", "AlphaZero"):
        return (_pamcts if name == "PAMCTS" else _alphazero)(cell, env, settings)
    if name == "Random":
        _only("Random", settings, ())
    return _at_hand(None if name == "Random" else fitted(env, built(AGENTS[name], (), settings)))


def _only(name: str, settings: dict[str, Any], known: Any) -> None:
    for key in settings:
        check_choice(f"{name} setting", key, known)


def _at_hand(agent: AnyAgent, *sources: str) -> Entrant:
    return Entrant(agent, lambda _: (agent, {}), sources)


def _checkpoint(folder: Path, env: Env, settings: dict[str, Any]) -> Entrant:
    _only("Checkpoint", settings, ("path", "stochastic"))
    if not isinstance(settings.get("path"), str):
        raise invalid("path", settings.get("path"), "a checkpoint, or the folder of a run of nsjax train")
    path = folder / settings["path"]
    path = path / checkpoints.FILE_NAME if path.is_dir() else path
    stochastic = check_flag("stochastic", settings.get("stochastic", False))
    policy = replace(checkpoints.load_policy(path), stochastic=stochastic)
    policy.blueprint.check_fits(env)
    return _at_hand(policy, file_digest(path))


def _own(name: str, settings: dict[str, Any], folder: Path) -> Entrant:
    source, _, member = name.rpartition(":")
    try:
        if source.endswith(".py"):
            sources = (file_digest(folder / source),)
            members = _executed((folder / source).resolve(), *sources)
        else:
            members = vars(module := importlib.import_module(source))
            sources = (file_digest(Path(module.__file__)),) if module.__file__ else ()
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot import {source}: {error}") from None
    found = members[check_choice(f"name in {source}", member, [x for x in members if not x.startswith("__")])]
    if inspect.isclass(found) and issubclass(found, Agent | Oracle):
        return _at_hand(built(found, (), settings), *sources)
    if settings or not inspect.isfunction(found) or len(inspect.signature(found).parameters) != 2:
        raise ValueError(
            f"{member} must be a subclass of nsjax.Agent, or a function policy(key, obs) with no settings"
        )
    return _at_hand(found, *sources)


@functools.cache
def _executed(path: Path, digest: str) -> dict[str, Any]:
    """Once for all cells, so that they share its classes and their compiled code."""
    return runpy.run_path(str(path))


def _stationary(cell: Cell) -> dict[str, Any]:
    return cell.settings | {"drift": {}, "monitor": {}, "notification": "none"}


def _training_key(cell: Cell) -> jax.Array:
    # Apart from the instances of the evaluation, which fold in their indices.
    return jax.random.fold_in(jax.random.key(cell.settings["seed"]), 2**31)


def _learner(cell: Cell, env: Env, kind: type[Learner], settings: dict[str, Any]) -> Entrant:
    _only(kind.__name__, settings, [*inspect.signature(kind).parameters, "steps", "train_on", "stochastic"])
    steps = count("steps", settings.pop("steps", TRAINING_STEPS))
    stochastic = check_flag("stochastic", settings.pop("stochastic", False))
    drifting = check_choice("train_on", settings.pop("train_on", "drift"), ("drift", "stationary")) == "drift"
    settings.setdefault("notified", drifting and env.notification != "none" and bool(env.drift))
    learner, world = built(kind, (), settings), cell.settings if drifting else _stationary(cell)
    if not learner.notified:
        world = world | {"monitor": {}, "notification": "none"}
    learner.blueprint(env if drifting else env.freeze())
    world = {
        key: value for key, value in world.items() if key not in ("agent", "episodes", "reference", "solved")
    }
    name = digest([world, list(series_digests(world["drift"], cell.folder)), kind.__name__, settings, steps])

    def ready(policies: Path) -> tuple[AnyAgent, Notes]:
        if not (path := policies / f"{name}.npz").exists():
            began = time.monotonic()
            run = learner.train(environment(world, cell.folder), _training_key(cell), steps)
            if not all(np.isfinite(x).all() for x in jax.tree.leaves(run.policy)):
                raise ValueError(f"{kind.__name__} diverged in training; lower its learning_rate")
            returns = [None if np.isnan(x) else x for x in run.curve.mean_return.tolist()]
            curve = {"steps": run.curve.steps.tolist(), "returns": returns}
            policies.mkdir(exist_ok=True)
            checkpoints.save(path, run.policy, curve | {"seconds": time.monotonic() - began})
        return replace(checkpoints.load_policy(path), stochastic=stochastic), checkpoints.load_notes(path)

    return Entrant({"learner": learner, "steps": steps, "policy": f"{name}.npz"}, ready)


def _pamcts(cell: Cell, env: Env, settings: dict[str, Any]) -> Entrant:
    _only("PAMCTS", settings, ("alpha", "search", "normalize", "values"))
    given = settings.pop("values", None)
    agent = built(PAMCTS, (), settings | {"q_fn": Partial(_row, 0)})
    if given is None and isinstance(env.dynamics, Tabular):
        return _at_hand(replace(agent, q_fn=Partial(_row, optimal_q_values(env))))
    with within("values"):
        given = {"name": "DoubleDQN"} | check_mapping("it", given, "a DoubleDQN or a Checkpoint")
        learned = check_choice("source", given["name"], ("DoubleDQN", "Checkpoint")) == "DoubleDQN"
        source = entrant(cell, env, {"train_on": "stationary"} | given if learned else given)

    def ready(policies: Path) -> tuple[AnyAgent, Notes]:
        policy: Any = source.ready(policies)[0]
        return replace(agent, q_fn=policy.q_values), {}

    return Entrant({"agent": agent, "values": source.resolved}, ready, source.sources)


def _row(table: Any, state: jax.Array) -> jax.Array:
    return table[state]


def _alphazero(cell: Cell, env: Env, settings: dict[str, Any]) -> Entrant:
    _only("AlphaZero", settings, ("hidden", "search", "self_play"))
    with within("self_play"):
        self_play = built(SelfPlay, (), check_mapping("it", settings.pop("self_play", None), "settings"))
    first, second = jax.random.split(_training_key(cell))
    agent = AlphaZero.untrained(env, first, **settings)

    def ready(policies: Path) -> tuple[AnyAgent, Notes]:
        return self_play.train(environment(_stationary(cell), cell.folder), agent, second)[0], {}

    return Entrant({"search": agent.search, "self_play": self_play}, ready)
