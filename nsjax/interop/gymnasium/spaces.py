"""Gymnasium's spaces for nsjax's."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from gymnasium import spaces

from nsjax.core.env import Env
from nsjax.errors import check_choice
from nsjax.interop import reports
from nsjax.numerics import real_dtype
from nsjax.spaces import Discrete, MultiDiscrete, Space

# Gymnasium's checker warns of infinite bounds.
_FAR = float(np.finfo(np.float32).max)


def converted(space: Space) -> spaces.Space:
    if isinstance(space, Discrete):
        return spaces.Discrete(space.n)
    low, high = np.reshape((space.low, space.high), (2, *space.shape))
    return spaces.MultiDiscrete(high + 1) if isinstance(space, MultiDiscrete) else _box(low, high)


def of_observations(env: Env, form: reports.Form) -> spaces.Space:
    own = converted(reports.array_space(env, check_choice("observation", form, ("dict", "flat", "state"))))
    if form != "dict":
        return own
    entries = with_notifications(own, env.watched, _box)
    return spaces.Dict({key: space for key, space in entries.items() if space != spaces.Dict()})


def with_notifications(
    state: spaces.Space, names: Collection[str], scalar: Callable[[float, float], spaces.Box]
) -> dict[str, spaces.Space]:
    """The entries of NS-Gym's observation. `scalar` makes the space of a number between two bounds."""
    return {
        "state": state,
        "env_change": spaces.Dict({name: spaces.Discrete(2) for name in names}),
        "delta_change": spaces.Dict({name: scalar(-math.inf, math.inf) for name in names}),
        "relative_time": scalar(0, math.inf),
    }


def conformed(space: spaces.Space, value: Any) -> Any:
    """`value` in the types of `space`."""
    if isinstance(space, spaces.Dict):
        return {key: conformed(part, value[key]) for key, part in space.spaces.items()}
    return value if isinstance(space, spaces.Discrete) else np.asarray(value, space.dtype)


def members(space: spaces.Space, batch: Any, indices: np.ndarray) -> list[Any]:
    """Some rows of a batch, each in the types of `space`."""
    if isinstance(space, spaces.Dict):
        columns = [members(part, batch[key], indices) for key, part in space.spaces.items()]
        return [dict(zip(space.spaces, row, strict=True)) for row in zip(*columns, strict=True)]
    rows = batch[indices].astype(space.dtype)
    return rows.tolist() if isinstance(space, spaces.Discrete) else [rows[i, ...] for i in range(len(rows))]


def _box(low: Any, high: Any) -> spaces.Box:
    dtype = real_dtype().type
    low, high = (np.asarray(np.clip(bound, -_FAR, _FAR), dtype) for bound in (low, high))
    return spaces.Box(low, high, low.shape, dtype)
