"""Playing cells side by side. Those that differ only in numbers share one compiled program."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array

from nsjax.analysis.episodes import Episodes, has_exact_regret, recorded_lifetime, time_limit
from nsjax.core.agent import AnyAgent
from nsjax.core.chunks import MEMORY_LIMIT
from nsjax.core.env import Env
from nsjax.numerics import default_device

CPU_WIDTH, ACCELERATOR_WIDTH = 1024, 65_536
"""The most instances at once. More gain no speed, and a killed run would lose more."""

_SMALL = 64
"""The most entries of an array that each instance may have its own copy of."""


class Job(NamedTuple):
    env: Env
    agent: AnyAgent
    seed: int
    instances: int
    in_a_row: int
    x64: bool


class Batch(NamedTuple):
    """Some instances of some jobs.

    Attributes:
        shared, swept: the two parts of `(env, agent)`. `swept` has a row for each job of its group.
        rows, indices: each instance's row there, and its index in its job.
        parts: each job's place in the list, and its stretch of the instances. Any others are padding.
    """

    shared: Any
    swept: Any
    rows: np.ndarray
    indices: np.ndarray
    parts: list[tuple[int, slice]]
    like: Job
    length: int

    def play(self) -> Iterator[tuple[int, Episodes]]:
        with jax.enable_x64(self.like.x64):
            arguments = self.shared, self.swept, self.rows, self.indices, jax.random.key(self.like.seed)
            lives = jax.device_get(_played(*arguments, self.like.in_a_row, self.length))
        for place, stretch in self.parts:
            yield place, jax.tree.map(lambda x, rows=stretch: x[rows].reshape(-1, *x.shape[2:]), lives)


def bytes_of_a_step(env: Env) -> int:
    return 8 * (2 + sum(2 + np.size(env.params[name]) for name in env.watched))


def batches(jobs: Sequence[Job]) -> Iterator[Batch]:
    groups = defaultdict(list)
    for place, job in enumerate(jobs):
        leaves, structure = jax.tree.flatten((job.env, job.agent))
        groups[structure, tuple(map(_form, leaves)), job[2:]].append(place)
    for places in groups.values():
        like, length = jobs[places[0]], max(time_limit(jobs[place].env) for place in places)
        shared, swept = _split([jobs[place][:2] for place in places])
        each, total = like.instances, like.instances * len(places)
        width = _width(like, length, total)
        for begin in range(0, total, width):
            end = min(begin + width, total)
            rows, indices = divmod(
                np.minimum(np.arange(begin, begin + width), total - 1, dtype=np.int32), each
            )
            parts = [
                (places[row], slice(max(row * each, begin) - begin, min((row + 1) * each, end) - begin))
                for row in range(begin // each, (end - 1) // each + 1)
            ]
            yield Batch(shared, swept, rows, indices, parts, like, length)


def _form(leaf: Any) -> Any:
    if not eqx.is_array(leaf):
        return leaf if isinstance(leaf, int | float | str) else id(leaf)
    return leaf.shape, leaf.dtype, leaf.size > _SMALL and hashlib.sha256(np.asarray(leaf).tobytes()).digest()


def _split(trees: list[Any]) -> tuple[Any, Any]:
    def stacked(*leaves: Any) -> Any:
        small = eqx.is_array(leaves[0]) and leaves[0].size <= _SMALL and len(leaves) > 1
        rows = np.stack([np.asarray(leaf) for leaf in leaves]) if small else None
        return rows if rows is not None and (rows != rows[0]).any() else None

    flat, structure = zip(*map(jax.tree.flatten, trees), strict=True)
    swept = list(map(stacked, *flat))
    shared = [leaf if rows is None else None for leaf, rows in zip(flat[0], swept, strict=True)]
    return structure[0].unflatten(shared), structure[0].unflatten(swept)


def _width(job: Job, length: int, total: int) -> int:
    """Equal batches, of whole jobs where one fits."""
    values = 16 * job.env.tabular("Regret").observation_space.n if has_exact_regret(job.env) else 0
    room = max(MEMORY_LIMIT // (length * (job.in_a_row * bytes_of_a_step(job.env) + values)), 1)
    most = min(room, CPU_WIDTH if default_device().platform == "cpu" else ACCELERATOR_WIDTH)
    unit = job.instances if job.instances <= most else 1
    units, most_units = total // unit, most // unit
    return unit * -(-units // -(-units // most_units))


@eqx.filter_jit
def _played(
    shared: Any, swept: Any, rows: Any, indices: Any, key: Array, in_a_row: int, length: int
) -> Episodes:
    def one(own: Any, index: Array) -> Episodes:
        env, agent = eqx.combine(shared, own)
        return recorded_lifetime(env, agent, key, in_a_row, length, index)

    return jax.vmap(one)(jax.tree.map(partial(jax.numpy.take, indices=rows, axis=0), swept), indices)
