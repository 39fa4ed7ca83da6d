"""Attributes of Gymnasium's own object that show a wrapper's compiled state.

That object stays `env.unwrapped`, under a subclass that has these. So its methods, such as `render`, work.
"""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Live:
    """`read(base)` gives the value, and `write(base, value)` takes one.

    Attributes:
        digest: for a value that can be changed in place, a copy of it to find changes by.
        lasting: whether it is one object for good, which a program may keep and read after later steps.
    """

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], None]
    digest: Callable[[Any], Any] | None = None
    lasting: bool = False

    def __get__(self, base: Any, owner: type | None = None) -> Any:
        return self if base is None else instance_of(base).loans.lend(self, base)

    def __set__(self, base: Any, value: Any) -> None:
        loans = instance_of(base).loans
        loans.settle()
        self.write(base, value)
        loans.renew()


class Loans(dict[Live, tuple[Any, Any, Any]]):
    """The values that a program has read and may change in place, each with its base and its digest."""

    def lend(self, attribute: Live, base: Any) -> Any:
        if attribute in self:
            return self[attribute][0]
        value = attribute.read(base)
        if attribute.digest:
            self[attribute] = value, base, attribute.digest(value)
        return value

    def settle(self) -> None:
        """Takes in the changes."""
        for attribute, (value, base, before) in self.items():
            if attribute.digest and (now := attribute.digest(value)) != before:
                self[attribute] = value, base, now
                attribute.write(base, value)

    def renew(self) -> None:
        """For after the state has changed."""
        lasting = [(attribute, base) for attribute, (_, base, _) in self.items() if attribute.lasting]
        self.clear()
        for attribute, base in lasting:
            self.lend(attribute, base)


def instance_of(base: Any) -> Any:
    return base.ns_wrapper.instance


def parameter(name: str) -> Live:
    return Live(
        lambda base: instance_of(base).state.params[name],
        lambda base, value: instance_of(base).set_params({name: value}),
    )


def vector(name: str) -> Live:
    number = parameter(name)
    return Live(lambda base: number.read(base).tolist(), number.write, tuple)


def fixed(name: str, reason: str, read: Callable[[Any], Any] | None = None) -> property:
    """An attribute that can be assigned only the value that it has."""
    read = read or (lambda base: vars(base)[name] if name in vars(base) else getattr(plain_class(base), name))

    def write(base: Any, value: Any) -> None:
        if not np.array_equal(read(base), value):
            raise ValueError(f"Cannot honour {type(base).__name__}.{name} = {value!r}, as {reason}")

    return property(read, write)


def plain_class(base: Any) -> Any:
    return getattr(base, "plain_class", type(base))


def adopt(base: Any, wrapper: Any, attributes: Callable[[type], dict[str, Any]]) -> None:
    base.ns_wrapper, base.__class__ = wrapper, _live_class(type(base), attributes)


@functools.cache
def _live_class(plain: type, attributes: Callable[[type], dict[str, Any]]) -> type:
    members = {
        "plain_class": plain,
        "get_planning_env": lambda base: base.ns_wrapper.get_planning_env(),
        "__deepcopy__": lambda base, memo: copy.deepcopy(base.ns_wrapper, memo).unwrapped,
        "__module__": plain.__module__,
    }
    return type(plain.__name__, (plain,), members | attributes(plain))
