"""Many episodes of one agent, kept in NS-Gym's CSV."""

import ast
import csv
import math
import random
import sys
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from nsjax.domains import count
from nsjax.files import replacing
from nsjax.interop.ns_gym.benchmark_algorithms.episodic import ready_to_write
from nsjax.interop.ns_gym.evaluate import episodes
from nsjax.interop.ns_gym.utils import neural_network_checker

STEPS = "State-Action-Reward-NextState"
COLUMNS = ("total_reward", STEPS, "num_steps", "seed", "sample_id", "time")
SEEDS = range(100_000)


def run_experiment(
    config: Mapping[str, Any], make_env: Callable[[Any], gymnasium.Env], agent: Any, multiprocess: bool = True
) -> None:
    """Plays `num_exp` episodes of `make_env(config)`, with seeds from Python's global generator.

    They run in this process whatever `multiprocess` says, as compiled code does not survive a fork. If one
    fails, those before it are still written.
    """
    if missing := [key for key in ("results_dir", "logs_dir", "experiment_name") if key not in config]:
        raise ValueError(f"config must give {', '.join(missing)}")
    if (total := count("num_exp", config.get("num_exp", 1))) > len(SEEDS):
        raise ValueError(f"num_exp must be at most {len(SEEDS):,}; got {total:,}. Use nsjax.evaluate")
    most_steps = count("max_steps", config["max_steps"]) if "max_steps" in config else math.inf
    results = ready_to_write(Path(config["results_dir"], f"{config['experiment_name']}.csv"))
    log = ready_to_write(Path(config["logs_dir"], f"{config['experiment_name']}.log"))
    choose, rows = _chooser(agent, config.get("device")), []
    try:
        with log.open("a", encoding="utf-8") as notes:
            for sample, seed in enumerate(random.sample(SEEDS, total)):
                with make_env(config) as env:
                    began = time.perf_counter()
                    played = episodes.episode(env, choose, seed, most_steps)
                    steps = [tuple(np.asarray(part).tolist() for part in step) for step in played]
                score = sum(reward for _, _, reward, _ in steps)
                rows.append((score, repr(steps), len(steps), seed, sample, time.perf_counter() - began))
                print(
                    f"Episode {sample}, seed {seed}: return {score} in {len(steps)} steps",
                    file=notes,
                    flush=True,
                )
    finally:
        if rows:
            with replacing(results) as draft, draft.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([COLUMNS, *rows])
    scores = [score for score, *_ in rows]
    print(f"Mean return of {total} episodes: {np.mean(scores):.6g} +/- {episodes.calculate_sem(scores):.3g}")


def read_experiment_results(file_path: str | PathLike[str]) -> Any:
    """A pandas table. The steps are read as literals, and never run."""
    import pandas

    table = pandas.read_csv(file_path)
    if STEPS not in table:
        raise ValueError(f"{file_path} has no column {STEPS}; its columns are {', '.join(table)}")
    table[STEPS] = [_literal(text, f"Episode {row} of {file_path}") for row, text in enumerate(table[STEPS])]
    return table


def _literal(text: Any, name: str) -> list:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise ValueError(f"{name} has steps that are not a list of plain numbers") from None


def _chooser(agent: Any, device: Any) -> episodes.Choose:
    """As in NS-Gym, a program's own agent gets vectors as tensors, if the program uses PyTorch."""
    choose = episodes.chooser(agent)
    if not (device and "torch" in sys.modules and hasattr(agent, "act")) or type(agent).__module__.startswith(
        "nsjax."
    ):
        return choose
    return lambda state, env: choose(neural_network_checker(device, state) if np.ndim(state) else state, env)
