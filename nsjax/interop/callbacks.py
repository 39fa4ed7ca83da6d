"""The way from compiled code to a user's Python objects."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from nsjax.interop.packed import Layout
from nsjax.numerics import NEVER, Tree

CAPACITY = 2**15
"""How many objects that are not pinned are kept. The one that has gone longest unused makes room."""


class _Shelf:
    """Python objects by number, so that an array can stand for one."""

    def __init__(self) -> None:
        self._pinned: dict[int, Any] = {}
        self._recent: OrderedDict[int, Any] = OrderedDict()
        self._numbers, self._lock = itertools.count(), threading.Lock()

    def put(self, thing: Any, *, pinned: bool = False) -> int:
        with self._lock:
            number = next(self._numbers) % NEVER + 1
            (self._pinned if pinned else self._recent)[number] = thing
            if len(self._recent) > CAPACITY:
                self._recent.popitem(last=False)
            return number

    def get(self, number: int) -> Any:
        with self._lock:
            if number in self._pinned:
                return self._pinned[number]
            if number not in self._recent:
                raise ValueError(
                    f"The Python object behind this state is gone. Only the latest {CAPACITY:,} are kept, "
                    "and only in this process. Use fewer instances, or write the class for nsjax.drift"
                )
            self._recent.move_to_end(number)
            return self._recent[number]

    def unpin(self, number: int) -> None:
        del self._pinned[number]


shelf = _Shelf()


def in_python(function: Callable[..., Any], like: Tree, *arguments: Any) -> Tree:
    """`function(*arguments)` from traced code. It is given one instance at a time, with Python's numbers for
    scalars, and must give a tree `like` this one.
    """
    given, wanted = Layout.of(arguments), Layout.of(like)

    def answer(words: Any) -> np.ndarray:
        rows = np.ascontiguousarray(words).reshape(-1, given.size)
        answers = [wanted.write(function(*given.read(row))) for row in rows]
        return np.array(answers, np.uint32).reshape(*words.shape[:-1], wanted.size)

    result = jax.ShapeDtypeStruct((wanted.size,), np.uint32)
    return wanted.unpack(
        jax.pure_callback(answer, result, given.pack(arguments), vmap_method="broadcast_all")
    )
