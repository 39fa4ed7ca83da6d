"""What is kept of a cell's episodes."""

import math
from typing import Any

import jax
import numpy as np

from nsjax.analysis import Episodes, detection_delays, recovery_time, return_kept
from nsjax.analysis.episodes import time_limit
from nsjax.core.env import Env

WINDOW = 10
"""The steps on each side of a change over which rewards are compared."""

SHOWN = 3
"""How many drift paths are kept for the plot."""


def measured(episodes: Episodes, env: Env, in_a_row: int) -> dict[str, Any]:
    """Columns with a row for each episode, curves over time, and figures for the whole cell."""
    # A batch has room for the longest time limit in it.
    episodes = jax.tree.map(lambda x: x[:, : time_limit(env)] if x.ndim > 1 else x, episodes)
    columns = {
        "return": episodes.returns,
        "length": episodes.lengths,
        "terminated": episodes.terminated,
        "diverged": episodes.diverged,
        **({} if episodes.regret is None else {"regret": episodes.regret}),
        **{f"changes.{name}": flags.sum(1) for name, flags in episodes.changed.items()},
        **{f"variation.{name}": abs(delta).sum(1) for name, delta in episodes.delta.items()},
    }
    reward, gaps, params, changed, lengths = _over_time(episodes, in_a_row)
    curves = {
        "reward": reward.mean(0, np.float64),
        "gaps": None if gaps is None else gaps.mean(0, np.float64),
        "paths": {
            name: {
                "start": _first_entry(np.asarray(env.params[name])[None, None])[0, 0],
                "vector": values.ndim > 2,
                "values": [row[:n] for row, n in zip(_first_entry(values[:SHOWN]), lengths, strict=False)],
                "changes": [np.flatnonzero(row) for row in changed[name][:SHOWN]],
            }
            for name, values in params.items()
        },
    }
    figures = _detection(episodes, in_a_row) if env.notification != "none" else {}
    # On a grid an episode's one reward comes at its end, so a series of steps says nothing.
    if changed and (in_a_row > 1 or gaps is None):
        figures |= _around_change(reward, np.any(list(changed.values()), 0), 1 if in_a_row > 1 else WINDOW)
    listed = {name: _listed(values) for name, values in columns.items()}
    return {"episodes": listed, "curves": jax.tree.map(_listed, curves), "figures": figures}


def _listed(value: Any) -> Any:
    array = np.asarray(value)
    # By way of text, so that float32's 0.1 is stored as 0.1.
    return (array.astype(str).astype(float) if array.dtype == np.float32 else array).tolist()


def _first_entry(values: np.ndarray) -> np.ndarray:
    return values.reshape(*values.shape[:2], -1)[..., 0]


def _over_time(episodes: Episodes, in_a_row: int) -> tuple:
    """As `[instance, time]`. Time is in steps, or in episodes where an instance plays several."""
    if in_a_row == 1:
        return episodes.reward, episodes.gaps, episodes.params, episodes.changed, episodes.lengths
    last = np.arange(len(episodes.lengths)), episodes.lengths - 1
    by_episode = (
        episodes.returns,
        episodes.regret,
        {name: values[last] for name, values in episodes.params.items()},
        {name: flags.any(1) for name, flags in episodes.changed.items()},
    )
    return *jax.tree.map(lambda x: x.reshape(-1, in_a_row, *x.shape[1:]), by_episode), [in_a_row] * SHOWN


def _around_change(reward: np.ndarray, changed: np.ndarray, window: int) -> dict[str, float]:
    """Of the mean reward, with each instance's first change at one place."""
    firsts, length = changed.argmax(1), reward.shape[1]
    used = np.flatnonzero((firsts >= window) & (firsts <= length - window))
    if not len(used):
        return {}
    times = firsts[used, None] + np.arange(-window, length - firsts[used].max())
    series = reward[used[:, None], times].mean(0, np.float64)
    return {
        "recovery_time": recovery_time(series, window, window),
        "return_kept": return_kept(series, window, window),
    }


def _detection(episodes: Episodes, in_a_row: int) -> dict[str, float]:
    running = np.arange(episodes.reward.shape[1]) < episodes.lengths[:, None]
    ends = episodes.lengths.cumsum()[in_a_row - 1 :: in_a_row]
    delays = []
    for name, changed in episodes.changed.items():
        # A change that is put between two lives keeps an alarm in one from answering a change in the other.
        marks, changes, alarms = (
            np.insert(flags, ends, True)
            for flags in (np.zeros(ends[-1], bool), changed[running], episodes.told[name][running])
        )
        delays += detection_delays(changes, alarms).delays[~marks[changes]].tolist()
    found = [delay for delay in delays if delay < math.inf]
    shares = {"detected": len(found) / len(delays)} if delays else {}
    return shares | ({"detection_delay": float(np.mean(found))} if found else {})
