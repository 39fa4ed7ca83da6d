"""Branches, loops and memory.

Lanes cannot part ways, so a block runs in all of them if one needs it. Code must leave the other lanes'
results exactly as they were: then no instance depends on its neighbours.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

import jax
import numpy as np

from nsjax.lanes.program import Column
from nsjax.lanes.scalar import Mask, Real, Scalar, recorder

Record = TypeVar("Record")


class Variable:
    """A number or an array that blocks can change, through `value`."""

    def __init__(self, first: Any) -> None:
        self._columns: Any = np.frompyfunc(lambda _: Column(), 1, 1)(first)
        self._row: Scalar | None = None
        self.value = first

    @classmethod
    def in_row(cls, columns: Any, row: Scalar) -> "Variable":
        variable = cls.__new__(cls)
        variable._columns, variable._row = columns, row
        return variable

    @property
    def value(self) -> Any:
        return np.frompyfunc(lambda column: recorder().here("load", column, self._row), 1, 1)(self._columns)

    @value.setter
    def value(self, new: Any) -> None:
        np.frompyfunc(lambda column, x: recorder().here("store", column, self._row, x), 2, 1)(
            self._columns, new
        )


def if_any(condition: Mask) -> AbstractContextManager:
    """A block that is skipped unless `condition` holds in some lane. It acts on variables and tables."""
    return recorder().block("if", condition)


def repeat(body: Callable[[Real], Mask], at_most: Real) -> None:
    """Runs `body(turn)`, and again while it returns true in some lane. Its last values stay usable."""
    turns = Variable(0.0)
    with recorder().block("repeat") as block:
        turn = turns.value
        again = body(turn)
        turns.value = turn + 1
        block.condition = (turn + 1 < at_most) & again


def fori_loop(lower: int, upper: int, body: Callable[[Real, Any], Any], carry: Any) -> Any:
    """As `jax.lax.fori_loop`, for one turn or more."""
    variables = jax.tree.map(Variable, carry)

    def turn(count: Real) -> Mask:
        nonlocal carry
        carry = body(lower + count, jax.tree.map(lambda variable: variable.value, variables))
        for variable, new in zip(jax.tree.leaves(variables), jax.tree.leaves(carry), strict=True):
            variable.value = new
        return True

    repeat(turn, upper - lower)
    return carry


class Table(Generic[Record]):
    """A list that is filled at run time, with room for every record that could be appended.

    A `for` over it is traced once, so the code does not grow with the records. They are pytrees of one
    shape. A number that all of them share is not stored, and a `Variable` in one belongs to its row.
    """

    def __init__(self) -> None:
        self._count = Variable(0.0)
        self._turns_outside = recorder().turns
        self._capacity = 0
        self._records: list[list] = []

    def append(self, record: Record) -> None:
        leaves, self._structure = jax.tree.flatten(record)
        values = [leaf.value if isinstance(leaf, Variable) else leaf for leaf in leaves]
        if not self._records:
            self._columns: list[Any] = [np.frompyfunc(lambda _: Column(), 1, 1)(value) for value in values]
        self._records.append(leaves)
        self._capacity += recorder().turns // self._turns_outside
        count = self._count.value
        row = recorder().here("row", count)
        for columns, value in zip(self._columns, values, strict=True):
            for column in np.ravel(columns):
                column.rows = self._capacity
            Variable.in_row(columns, row).value = value
        self._count.value = count + 1

    def __iter__(self) -> Iterator[Record]:
        if not self._records:
            return
        count, visited = self._count.value, Variable(0.0)
        recorder().turns *= self._capacity
        with if_any(count > 0), recorder().block("repeat") as block:
            number = visited.value
            row = recorder().here("row", number)
            fields = zip(self._columns, *self._records, strict=True)
            yield jax.tree.unflatten(self._structure, [_read(row, *field) for field in fields])
            visited.value = number + 1
            block.condition = number + 1 < count
        recorder().turns //= self._capacity


def _read(row: Scalar, columns: Any, *written: Any) -> Any:
    if isinstance(written[0], Variable):
        return Variable.in_row(columns, row)

    def entry(column: Column, values: np.ndarray) -> Real:
        first = values[0]
        usable = not isinstance(first, Scalar) or recorder().holder(first)
        shared = usable and all(value == first for value in values)
        return first if shared else recorder().here("load", column, row)

    by_entry = np.array(written, object).reshape(len(written), -1).T
    return np.array(list(map(entry, np.ravel(columns), by_entry)), object).reshape(np.shape(columns))[()]
