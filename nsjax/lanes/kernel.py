"""A traced function as one JAX operation, which `vmap` widens into one call for the whole batch."""

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from nsjax.lanes import cpu, emit_jax
from nsjax.lanes.program import Program
from nsjax.lanes.scalar import recording
from nsjax.numerics import real, real_dtype


def run(function: Callable, static: Hashable, *arguments: Any, native: bool = True) -> Any:
    """`function(static, *arguments)` for pytrees of arrays, which it is given as arrays of `Scalar`s.

    It becomes machine code on a CPU. Elsewhere, or unless `native`, it is JAX operations.
    """
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(map(np.shape, leaves))
    program, result_structure, result_shapes = trace(function, static, structure, shapes, real_dtype())
    inputs = jnp.concatenate([real(leaf).ravel() for leaf in leaves])
    outputs = _kernel.bind(inputs, program=program, native=native)
    return jax.tree.unflatten(result_structure, _split(outputs, result_shapes))


@functools.lru_cache(maxsize=32)
def trace(
    function: Callable, static: Hashable, structure: Any, shapes: tuple, dtype: np.dtype
) -> tuple[Program, Any, list]:
    """The program, and the structure and shapes of its result."""
    with recording(dtype) as recorder:
        inputs = np.array([recorder.here("input", i) for i in range(sum(map(math.prod, shapes)))])
        arguments = jax.tree.unflatten(structure, [part[()] for part in _split(inputs, shapes)])
        results, result_structure = jax.tree.flatten(function(static, *arguments))
        outputs = np.concatenate([np.ravel(result) for result in results])
        for position, value in enumerate(outputs):
            recorder.here("output", position, value)
    program = Program(function.__name__, recorder.main, dtype, len(inputs), len(outputs))
    return program, result_structure, list(map(np.shape, results))


def _split(flat: Any, shapes: Any) -> list:
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    return [
        flat[end - math.prod(shape) : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)
    ]


def _lowering(call_natively: Callable[[Program, Array], Array]) -> Callable:
    def lower(inputs: Array, *, program: Program, native: bool) -> Array:
        shape = (*inputs.shape[:-1], program.outputs)
        if not inputs.size:
            return jnp.zeros(shape, inputs.dtype)
        call = call_natively if native else emit_jax.call
        return call(program, inputs.reshape(-1, program.inputs)).reshape(shape)

    return mlir.lower_fun(lower, multiple_results=False)


def _eagerly(inputs: Array, **settings: Any) -> Array:
    with jax.disable_jit(False):
        return _compiled(inputs, **settings)


def _batched(arguments: Any, axes: Any, **settings: Any) -> tuple[Array, int]:
    return _kernel.bind(jnp.moveaxis(arguments[0], axes[0], 0), **settings), 0


def _no_derivative(*_: Any, **__: Any) -> None:
    raise TypeError("Fused physics has no derivative; pass its actions through jax.lax.stop_gradient")


_kernel = Primitive("nsjax_lanes")
_compiled = jax.jit(_kernel.bind, static_argnames=("program", "native"))
_kernel.def_impl(_eagerly)
_kernel.def_abstract_eval(lambda x, *, program, native: x.update(shape=(*x.shape[:-1], program.outputs)))
batching.primitive_batchers[_kernel] = _batched
ad.primitive_jvps[_kernel] = _no_derivative
mlir.register_lowering(_kernel, _lowering(emit_jax.call))
mlir.register_lowering(_kernel, _lowering(cpu.call), platform="cpu")
