"""NS-Gym's small tools."""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from nsjax.errors import invalid
from nsjax.interop.ns_gym.reward import Reward
from nsjax.yaml_files import parse_yaml, read_yaml


def type_mismatch_checker(observation: Any = None, reward: Any = None) -> tuple[Any, Any]:
    """The bare state and the plain number."""
    state = observation["state"] if isinstance(observation, dict) and "state" in observation else observation
    return state, reward.reward if isinstance(reward, Reward) else reward


def wasserstein_distance(u: Sequence[float], v: Sequence[float]) -> float:
    """The earth mover's distance between two lists of weights, at a cost of `|i - j|` between entries."""
    if np.ndim(u) != 1 or np.shape(u) != np.shape(v) or min(*u, *v) < 0 or not (any(u) and any(v)):
        raise ValueError(
            f"Two lists of weights must be of one length, 0 or more, and not all 0; got {u} and {v}"
        )
    return float(abs(np.cumsum(np.divide(u, sum(u)) - np.divide(v, sum(v)))[:-1]).sum())


def categorical_sample(probs: Sequence[float]) -> int:
    """An index, drawn from NumPy's global generator."""
    return int(np.random.choice(len(probs), p=np.divide(probs, sum(probs))))


def n_choose_k(n: int, k: int) -> int:
    return math.comb(n, k)


def state_action_update(transitions: list[tuple], new_probs: Sequence[float]) -> list[tuple]:
    """Overwrites the probabilities of one row of a table, and gives the row."""
    transitions[:] = [(p, *outcome) for p, (_, *outcome) in zip(new_probs, transitions, strict=True)]
    return transitions


def neural_network_checker(agent_device: Any, obs: Any) -> Any:
    """A float tensor, for a program's own PyTorch networks. nsjax's take arrays as they are."""
    import torch  # pyright: ignore[reportMissingImports]

    return torch.as_tensor(type_mismatch_checker(obs)[0], dtype=torch.float32, device=agent_device)


def parse_config(file_path: str | PathLike[str]) -> dict[str, Any]:
    """A YAML file's settings. `--key value` on the command line takes the place of any of them."""
    config = read_yaml(file_path)
    if not isinstance(config, dict):
        raise invalid(str(file_path), config, "lines of the form `key: value`")
    for key in ("results_dir", "logs_dir"):
        if config.get(key) is None:
            raise ValueError(f"{file_path} must give {key}")
    defaults = {"num_exp": 1, "num_workers": 1, "experiment_name": time.strftime("experiment_%Y%m%d_%H%M%S")}
    config |= {key: value for key, value in defaults.items() if config.get(key) is None}

    parser = argparse.ArgumentParser(allow_abbrev=False, add_help="help" not in config)
    for key, value in config.items():
        parser.add_argument(f"--{key}", dest=str(key), type=_reader(value), default=argparse.SUPPRESS)
    return config | vars(parser.parse_args())


def _reader(example: Any) -> Callable[[str], Any]:
    """What reads an argument that stands in for `example`. argparse names it in its errors."""

    def flag(text: str) -> bool:
        if (value := parse_yaml(text)) not in (False, True):
            raise ValueError(text)
        return bool(value)

    def number(text: str) -> float:
        return int(text) if isinstance(example, int) and text.lstrip("-").isdigit() else float(text)

    return {bool: flag, str: str, int: number, float: number}.get(type(example), parse_yaml)
