"""Traced numbers, and the recorder that folds constants, shares repeats and lifts work out of loops."""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias

import numpy as np

from nsjax.lanes.program import Block, Instruction

_ON_CONSTANTS: dict[str, Callable] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negate": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "round": round,
    "less": operator.lt,
    "less_equal": operator.le,
}


def _binary(operation: str, reflected: bool = False) -> Callable[["Scalar", Any], Any]:
    def method(self: "Scalar", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return apply(operation, other, self) if reflected else apply(operation, self, other)

    return method


class Scalar(Instruction):
    """A number, or a truth value, that differs between instances."""

    __slots__ = ()

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("multiply")
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", reflected=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", reflected=True)
    __lt__, __gt__ = _binary("less"), _binary("less", reflected=True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", reflected=True)
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")

    def __neg__(self) -> Any:
        return apply("negate", self)

    def __abs__(self) -> Any:
        return apply("abs", self)

    def __pow__(self, exponent: int) -> Any:
        return self if exponent == 1 else self ** (exponent // 2) * self ** (exponent - exponent // 2)

    def __bool__(self) -> bool:
        raise TypeError("A traced number has no one truth value; use where or if_any")


# NumPy's stubs take a dot product for an array, hence the third member.
Real: TypeAlias = Scalar | float | np.ndarray
Mask: TypeAlias = Scalar | bool | np.ndarray
Vector: TypeAlias = np.ndarray
Matrix: TypeAlias = np.ndarray


def is_zero(x: Real) -> bool:
    """Whether `x` is known to be zero while tracing."""
    return not isinstance(x, Scalar) and x == 0


def apply(operation: str, *operands: Any) -> Any:
    if not any(isinstance(x, Scalar) for x in operands) and operation in _ON_CONSTANTS:
        return _ON_CONSTANTS[operation](*operands)
    simpler = _simplified(operation, *operands)
    return recorder().pure(operation, operands) if simpler is None else simpler


def _simplified(operation: str, *operands: Any) -> Any:
    match operation, *operands:
        case ("add" | "subtract", x, 0) | ("multiply", x, 1) | ("and", x, 1) | ("or", x, 0):
            return x
        case ("multiply", _, 0) | ("divide", 0, _):
            return 0.0
        case ("multiply", x, -1) | ("subtract", 0, x):
            return -x
        case "subtract", x, y if x is y:
            return 0.0
        case "divide", x, y if not isinstance(y, Scalar):
            return x * (1 / y)
        case "negate", Scalar(operation="negate") as x:
            return x.operands[0]
        case ("and", _, 0 as known) | ("or", _, 1 as known):
            return known
        case "select", condition, x, y if not isinstance(condition, Scalar):
            return x if condition else y
        case "select", _, x, y if x == y:
            return x
    return None


class Recorder:
    """The program being traced.

    Attributes:
        open: the blocks around the current point.
        turns: the most times that table loops can bring the program to the current point.
    """

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self.main = self.current = Block("if", None)
        self.open = {self.main}
        self.turns = 1
        self._known: dict[tuple, Scalar] = {}

    def here(self, operation: str, *operands: Any) -> Scalar:
        """An instruction whose place matters."""
        return self._append(operation, operands, self.current)

    def pure(self, operation: str, operands: tuple) -> Scalar:
        commutes = operation in ("add", "multiply")
        key = (operation, frozenset(operands) if commutes else operands)
        known = self._known.get(key)
        if known is not None and self.holder(known):
            return known
        # It goes outside every loop that it does not depend on, but stays inside an "if".
        block = self.current
        holders = [self.holder(x) for x in operands if isinstance(x, Scalar)]
        assert all(holders), "a value has left the `if_any` or the table loop that computed it"
        while block.kind == "repeat" and block.parent and block not in holders:
            block = block.parent
        self._known[key] = result = self._append(operation, operands, block)
        return result

    def holder(self, value: Scalar) -> Block | None:
        """The open block from which `value` can be used, if there still is one."""
        block = value.block
        while block not in self.open:
            if block.kind == "if" or block.parent is None:
                return None
            block = block.parent
        return block

    @contextmanager
    def block(self, kind: Literal["if", "repeat"], condition: Any = False) -> Iterator[Block]:
        outer, inner = self.current, Block(kind, self.current, condition)
        self.current = inner
        self.open.add(inner)
        yield inner
        self.open.remove(inner)
        self.current = outer
        outer.body.append(inner)

    def _append(self, operation: str, operands: tuple, block: Block) -> Scalar:
        block.body.append(result := Scalar(operation, operands, block))
        return result


_RECORDER: ContextVar[Recorder] = ContextVar("recorder")
recorder = _RECORDER.get


@contextmanager
def recording(dtype: np.dtype) -> Iterator[Recorder]:
    token = _RECORDER.set(Recorder(dtype))
    try:
        yield recorder()
    finally:
        _RECORDER.reset(token)
