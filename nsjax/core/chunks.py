"""Work that `vmap` runs a chunk at a time, so that a batch of any size fits in memory."""

import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap

from nsjax.core.batch import anywhere
from nsjax.numerics import Tree, default_device, select, varying_like

MEMORY_LIMIT = 2**30
"""The most bytes of working memory for one instance, and for one chunk."""

CPU_WIDTH = 128
"""The most instances in a chunk on a CPU. With more, XLA shares short kernels between threads, at a loss."""


def bytes_of(build: Callable[[], Any]) -> int:
    """The size of the arrays that `build` would make."""
    return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(jax.eval_shape(build)))


def check_memory(name: str, needs: int, remedy: str, limit: int = MEMORY_LIMIT) -> int:
    if needs > limit:
        sizes = f"{needs / 2**20:,.0f} MiB, and the limit is {limit // 2**20:,} MiB"
        raise ValueError(f"{name} would take {sizes}; {remedy}")
    return needs


def in_chunks(work: Callable[[], Tree], needs: int, wanted: Array) -> Tree:
    """`work()`, which `needs` so many bytes, or zeros unless it is `wanted`.

    Under any number of `vmap`s, few enough run at once. Those that are wanted are packed together, so a large
    batch pays nothing for its finished episodes.
    """
    room = MEMORY_LIMIT // needs
    if default_device().platform == "cpu":
        room = min(room, CPU_WIDTH)
    # What `work` closes over becomes an argument, so that it may be batched.
    arrays, rest = eqx.partition(eqx.filter_closure_convert(work), eqx.is_array)
    result = _chunked(lambda arrays: eqx.combine(arrays, rest)(), max(room, 1))(wanted, arrays)
    return select(wanted, result, jax.tree.map(jnp.zeros_like, result))


def _chunked(function: Callable[[Any], Tree], room: int) -> Callable[[Array, Any], Tree]:
    """`function`, of which `vmap` runs at most `room` at once."""
    wrapped = custom_vmap(lambda wanted, arguments: function(arguments))

    @wrapped.def_vmap
    def batched(size: int, is_batched: Any, wanted: Array, arguments: Any) -> tuple[Tree, Any]:
        width = math.ceil(size / max(math.ceil(size / room), 1))
        axes = jax.tree.map(lambda batched: 0 if batched else None, is_batched[1])
        # Chunked in turn, for a `vmap` further out.
        together = _chunked(jax.vmap(function, (axes,), axis_size=width), room // max(width, 1))
        if width == size:
            results = together(wanted.any(), arguments)
            return results, jax.tree.map(lambda _: True, results)

        wanted = jnp.broadcast_to(wanted, size)
        order, count = jnp.argsort(~wanted), wanted.sum(dtype=jnp.int32)

        def rows_of(rows: Any) -> Any:
            return jax.tree.map(lambda x, batched: x[rows] if batched else x, arguments, is_batched[1])

        def run(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
            done, results = carry
            # The last chunk is filled up with repeats, so that one program serves all.
            rows = order[jnp.minimum(done + jnp.arange(width), size - 1)]
            chunk = together(done < count, rows_of(rows))
            return done + width, jax.tree.map(lambda all, some: all.at[rows].set(some), results, chunk)

        one = jax.eval_shape(lambda: function(rows_of(0)))
        blank = varying_like(
            jax.tree.map(lambda x: jnp.zeros((size, *x.shape), x.dtype), one), (wanted, arguments)
        )
        _, results = jax.lax.while_loop(lambda carry: anywhere(carry[0] < count), run, (jnp.int32(0), blank))
        return results, jax.tree.map(lambda _: True, results)

    return wrapped
