"""Values in commands and files, written as in Python. They are parsed, and never run."""

import ast
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any

from nsjax import drift
from nsjax.errors import check_choice, invalid

_WORDS = {"true": True, "false": False, "inf": math.inf}
BUILDABLE = {
    name: kind
    for name in drift.__all__
    if inspect.isclass(kind := getattr(drift, name))
    and issubclass(kind, drift.Scheduler | drift.Update)
    and not inspect.isabstract(kind)
}


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, str]:
    """Each `NAME=VALUE` of an option that may be repeated."""
    found = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value) or "(" in name:
            raise invalid(option, text, "NAME=VALUE")
        if name in found:
            raise ValueError(f"{option} gives {name} twice")
        found[name] = value
    return found


def parsed(text: str) -> Any:
    """A number, a list, a dictionary or a call of a class in `nsjax.drift`. Other plain text is a string."""
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, RecursionError) as error:
        if set(text).isdisjoint("([{"):
            return text
        raise ValueError(f"Cannot read {text!r}: {error.args[0]}") from None


def built(kind: Callable[..., Any], arguments: Iterable[Any], keywords: dict[str, Any]) -> Any:
    """`kind(*arguments, **keywords)`, with a `ValueError` for arguments that it does not take."""
    signature = inspect.signature(kind)
    for name in keywords:
        check_choice(f"{kind.__name__} setting", name, signature.parameters)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise ValueError(f"{kind.__name__}({', '.join(signature.parameters)}): {error}") from None
    return kind(*arguments, **keywords)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(word):
            return BUILDABLE.get(word) or _WORDS.get(word.lower(), word)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand) if isinstance(
            number := _value(operand), int | float
        ):
            return -number if isinstance(sign, ast.USub) else number
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(ast.Name(name), arguments, keywords):
            kind = BUILDABLE[check_choice("scheduler or update", name, BUILDABLE)]
            return built(
                kind, [_value(x) for x in arguments], {str(x.arg): _value(x.value) for x in keywords}
            )
    raise SyntaxError("use numbers, strings, lists, dictionaries, schedulers and updates")
