"""Any Gymnasium environment as dynamics that a search can step, by calling back to copies of it."""

import copy
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.envs.dynamics import Dynamics, Params
from nsjax.interop.callbacks import in_python, shelf
from nsjax.numerics import NEVER, real
from nsjax.random import Rng
from nsjax.spaces import Discrete


@dataclass
class Simulator:
    """A search replays each simulation from the root, so one copy at a time is enough."""

    root: Any
    current: Any = None


class _Where(NamedTuple):
    at_root: Array
    label: Array


class Foreign(Dynamics):
    """`number` is that of a `Simulator` on the shelf. What is observed is a hash of the observation."""

    number: Array
    action_space: Discrete = eqx.field(static=True)

    parameters = ()
    observation_space = Discrete(NEVER)

    def reset(self, params: Params, rng: Rng) -> _Where:
        return _Where(jnp.bool(True), jnp.int32(0))

    def step(self, params: Params, physical: _Where, action: Array, rng: Rng) -> tuple[_Where, Array, Array]:
        like = physical, real(0), jnp.bool(False)
        return in_python(_step, like, self.number, physical, action, rng.words())

    def observe(self, physical: _Where) -> Array:
        return physical.label


def _step(number: int, where: _Where, action: int, words: tuple[int, int]) -> tuple[_Where, float, bool]:
    simulator = shelf.get(number)
    if where.at_root:
        simulator.current = copy.deepcopy(simulator.root)
        # A copy's generator would replay the real future.
        simulator.current.np_random = np.random.default_rng(words)
    env = simulator.current
    obs, reward, terminated, truncated, _ = env.step(action + int(env.action_space.start))
    label = zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(obs))) % NEVER
    return _Where(False, label), float(reward), terminated or truncated  # pyright: ignore[reportArgumentType]
