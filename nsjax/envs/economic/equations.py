"""Assignments in order, to a namespace of NumPy's values or of traced ones."""

import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

from nsjax.errors import invalid
from nsjax.numerics import is_traced

Values = dict[str, Any]


class Equation(NamedTuple):
    """`symbol = function(*reads)`. A control has no function."""

    symbol: str
    reads: tuple[str, ...]
    function: Any


@dataclass(frozen=True)
class _ByName:
    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, *values: Any) -> Any:
        return self.function(**dict(zip(self.names, values, strict=True)))


def _signature(symbol: str, function: Any) -> Collection[inspect.Parameter]:
    try:
        return inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise invalid(f"The equation for {symbol!r}", function, "a function with named parameters") from None


def equation(symbol: str, function: Any, known: Collection[str]) -> Equation:
    """A function reads the symbols that its parameters name. One with a default is read only if `known`."""
    taken = _signature(symbol, function)
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in taken):
        raise ValueError(f"The equation for {symbol!r} must name what it reads, without * or **")
    reads = tuple(each.name for each in taken if each.default is each.empty or each.name in known)
    in_order = len(reads) == len(taken) and all(each.kind is not each.KEYWORD_ONLY for each in taken)
    return Equation(symbol, reads, function if in_order else _ByName(function, reads))


def on_observation(symbol: str, function: Any, iset: Sequence[str], parameters: Collection[str]) -> Equation:
    """For a function that names observed symbols and parameters, or else takes all of `iset` by position."""
    if any(each.kind is each.VAR_POSITIONAL for each in _signature(symbol, function)):
        return Equation(symbol, tuple(iset), function)
    known = {*iset, *parameters}
    named = equation(symbol, function, known)
    if known.issuperset(named.reads):
        return named
    if len(named.reads) != len(iset):
        raise ValueError(
            f"The {symbol} reads {', '.join(named.reads)}. It may name parameters and the symbols "
            f"{list(iset)}, or take all of those symbols by position"
        )
    return named._replace(reads=tuple(iset))


def apply_rule(rule: Callable[..., Any], *seen: Any) -> Any:
    """A decision rule is given what its control sees by position, unless it has no parameters."""
    # Reading a signature takes longer than a whole period.
    takes_some = (type(rule) is FunctionType and rule.__code__.co_argcount) or inspect.signature(
        rule
    ).parameters
    return rule(*seen) if takes_some else rule()


def run(equations: Iterable[Equation], values: Values, decide: Any = None) -> Values:
    """Assigns to `values`, and returns it. `decide(symbol, seen)` gives each control."""
    for symbol, reads, function in equations:
        try:
            read = [values[name] for name in reads]
        except KeyError as error:
            raise KeyError(f"{symbol!r} reads {error}, which is no state, shock or parameter given") from None
        try:
            values[symbol] = decide(symbol, read) if function is None else function(*read)
        except TypeError as error:
            if not is_traced(read):
                raise
            raise ValueError(
                f"JAX cannot trace the function for {symbol!r}. Write it with operators, jax.numpy or "
                "nsjax.envs.economic.functions, with `where` in place of `if`"
            ) from error
    return values


def needed(equations: Sequence[Equation], results: Iterable[str]) -> tuple[tuple[Equation, ...], set[str]]:
    """The equations that the final values of `results` depend on, and the symbols that they start from."""
    kept, wanted = [], set(results)
    for each in reversed(equations):
        if each.symbol in wanted:
            wanted = wanted - {each.symbol} | set(each.reads)
            kept.append(each)
    return tuple(kept[::-1]), wanted
