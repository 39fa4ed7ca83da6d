"""A program as JAX operations on arrays with one entry for each instance. It runs on any device."""

import functools
from collections import Counter
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from nsjax.lanes.program import MASK_OPERATIONS, Block, Column, Instruction, Program, uses

_OPERATIONS = {
    "add": lax.add,
    "subtract": lax.sub,
    "multiply": lax.mul,
    "divide": lax.div,
    "negate": lax.neg,
    "abs": lax.abs,
    "sqrt": lax.sqrt,
    "round": lax.round,
    "less": lax.lt,
    "less_equal": lax.le,
    "and": lax.bitwise_and,
    "or": lax.bitwise_or,
    "select": jnp.where,
}

Values = dict[Any, Any]


def call(program: Program, inputs: Array) -> Array:
    """From `[instances, program.inputs]` to `[instances, program.outputs]`."""
    emitter = _Emitter(program, inputs)
    emitter.block_body(program.main, {})
    return jnp.stack(emitter.outputs, 1)


class _Emitter:
    def __init__(self, program: Program, inputs: Array) -> None:
        self.program, self.inputs, self.outputs = program, inputs, []
        self.zero = jnp.zeros_like(inputs[:, 0])
        self.mentions = _mentions(program.main)

    def block_body(self, block: Block, values: Values) -> Values:
        for item in block.body:
            if isinstance(item, Block):
                self.block(item, values)
            else:
                self.instruction(item, values)
        return values

    def block(self, block: Block, values: Values) -> None:
        inside = _mentions(block)
        carried = [x for x in _written(block) if inside[x] < self.mentions[x]]

        def turn(carry: list[Array]) -> tuple[Any, list[Array]]:
            after = self.block_body(block, values | dict(zip(carried, carry, strict=True)))
            return jnp.any(self.read(block.condition, after)), [after[x] for x in carried]

        first = [values[x] if x in values else self.blank(x) for x in carried]
        if block.kind == "if":
            wanted = jnp.any(self.read(block.condition, values))
            last = lax.cond(wanted, lambda carry: turn(carry)[1], lambda carry: carry, first)
        else:
            start = (jnp.any(self.zero == 0), first)
            _, last = lax.while_loop(lambda state: state[0], lambda state: turn(state[1]), start)
        values.update(zip(carried, last, strict=True))

    def instruction(self, item: Instruction, values: Values) -> None:
        read = functools.partial(self.read, values=values)
        match item.operation, *item.operands:
            case "input", position:
                values[item] = self.inputs[:, position]
            case "output", _, value:
                self.outputs.append(self.spread(read(value)))
            case "row", number:
                values[item] = read(number)[0].astype(jnp.int32)
            case "load", column, None:
                values[item] = values[column]
            case "load", column, row:
                values[item] = lax.dynamic_index_in_dim(values[column], values[row], keepdims=False)
            case "store", column, None, value:
                values[column] = self.spread(read(value))
            case "store", column, row, value:
                rows = values[column] if column in values else self.blank(column)
                values[column] = lax.dynamic_update_index_in_dim(
                    rows, self.spread(read(value)), values[row], 0
                )
            case operation, *operands:
                values[item] = _OPERATIONS[operation](*map(read, operands))

    def read(self, x: Any, values: Values) -> Any:
        return values[x] if isinstance(x, Instruction) else self.program.dtype.type(x)

    def spread(self, x: Any) -> Array:
        return x if isinstance(x, jax.Array) else self.zero + x

    def blank(self, x: Instruction | Column) -> Array:
        if isinstance(x, Column):
            return jnp.tile(self.zero, (x.rows, 1)) if x.rows else self.zero
        return self.zero > 0 if x.operation in MASK_OPERATIONS else self.zero


def _mentions(block: Block) -> Counter:
    return Counter(x for item in [block, *block.walk()] for x in uses(item))


def _written(block: Block) -> dict[Instruction | Column, None]:
    instructions = (item for item in block.walk() if isinstance(item, Instruction))
    return dict.fromkeys(item.operands[0] if item.operation == "store" else item for item in instructions)
