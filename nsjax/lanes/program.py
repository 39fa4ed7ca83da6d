"""What tracing makes and the emitters read: instructions in nested blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

MASK_OPERATIONS = frozenset({"less", "less_equal", "and", "or"})


@dataclass(eq=False)
class Column:
    """Memory for one number in each of `rows` rows. With no rows it is a variable, kept in a register."""

    rows: int = 0


@dataclass(eq=False, slots=True)
class Instruction:
    """An operation on instructions and floats.

    Arithmetic aside, there are `input(position)`, `output(position, value)`, `row(number)`, which makes an
    index of a number that all lanes share, `load(column, row)` and `store(column, row, value)`.
    """

    operation: str
    operands: tuple[Any, ...]
    block: "Block" = field(repr=False)


@dataclass(eq=False)
class Block:
    """An "if" runs when `condition` holds in any lane. A "repeat" runs, then runs again while it does.

    What a "repeat" computed in its last turn can be used after it. What an "if" computed cannot.
    """

    kind: Literal["if", "repeat"]
    parent: "Block | None" = field(repr=False)
    condition: Any = True
    body: "list[Instruction | Block]" = field(default_factory=list, repr=False)

    def walk(self) -> "Iterator[Instruction | Block]":
        for item in self.body:
            yield item
            if isinstance(item, Block):
                yield from item.walk()


@dataclass(eq=False, repr=False)
class Program:
    """A function from `inputs` numbers to `outputs` numbers.

    Attributes:
        offsets: where each column with rows starts in the scratch memory, of `scratch` numbers a lane.
    """

    name: str
    main: Block
    dtype: np.dtype
    inputs: int
    outputs: int

    def __post_init__(self) -> None:
        live = _needed(self.main)
        for block in [self.main, *(item for item in self.main.walk() if isinstance(item, Block))]:
            block.body = [item for item in block.body if item in live]
        self.size = len(live)
        self.offsets: dict[Column, int] = {}
        self.scratch = 0
        for item in self.main.walk():
            for column in uses(item):
                if isinstance(column, Column) and column.rows and column not in self.offsets:
                    self.offsets[column] = self.scratch
                    self.scratch += column.rows

    def __repr__(self) -> str:
        return self.name


def uses(item: Instruction | Block) -> list[Instruction | Column]:
    operands = item.operands if isinstance(item, Instruction) else (item.condition,)
    return [operand for operand in operands if isinstance(operand, Instruction | Column)]


def _needed(main: Block) -> set[Any]:
    """All that the outputs depend on."""
    stores: dict[Column, list[Instruction]] = {}
    pending: list[Any] = []
    for item in main.walk():
        if isinstance(item, Instruction) and item.operation == "store":
            stores.setdefault(item.operands[0], []).append(item)
        elif isinstance(item, Instruction) and item.operation == "output":
            pending.append(item)
    live: set[Any] = {None}
    while pending:
        item = pending.pop()
        if item not in live:
            live.add(item)
            if isinstance(item, Column):
                pending += stores[item]
            else:
                pending += [*uses(item), item.block if isinstance(item, Instruction) else item.parent]
    return live
