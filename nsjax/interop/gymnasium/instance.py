"""One instance's part in the two adapters, as pure functions."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import jax
import numpy as np
from jax import Array

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.errors import check_choice, invalid
from nsjax.interop import reports

RENDER_MODES = ["rgb_array"]


@dataclass(frozen=True)
class Formed:
    """`function` with a form of observation. Equal ones share their compiled code."""

    function: Callable[..., tuple]
    form: reports.Form

    def __call__(self, *arguments: Any) -> tuple:
        return self.function(self.form, *arguments)


def born(env: Env, seed: Array) -> State:
    return env.reset(jax.random.wrap_key_data(seed, impl="threefry2x32"))[0]


def seed_words(seed: Any) -> np.ndarray:
    """The data of `jax.random.key(seed)`."""
    if not isinstance(seed, Integral) or seed < 0:
        raise invalid("seed", seed, "a whole number, 0 or more")
    return np.array(divmod(int(seed) % 2**64, 2**32), np.uint32)


def seen(form: reports.Form, env: Env, state: State) -> tuple[Any, dict[str, Any]]:
    """The observation and the `info` of a state."""
    return reports.observation(env, env.observe(state), form), reports.truth(env, state)


def begin(form: reports.Form, env: Env, seed: Array) -> tuple[State, tuple]:
    state = born(env, seed)
    return state, seen(form, env, state)


def check_render_mode(mode: str | None) -> str | None:
    return mode and check_choice("render_mode", mode, RENDER_MODES)


def picture(env: Env, state: State) -> np.ndarray:
    # Imported here so that a program that draws nothing loads no matplotlib.
    from nsjax import render

    return render.frame(env, state)
