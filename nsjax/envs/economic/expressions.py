"""Arithmetic in calibration names, such as "Rfree + EqP". It is parsed, and never run."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nsjax.envs.economic import functions
from nsjax.errors import invalid

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS = {"exp": functions.exp, "log": functions.log, "sqrt": functions.sqrt}


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    operands: tuple["Expression", ...]


Expression = Operation | str | float
"""A string is a name."""


def parsed(name: str, text: str) -> Expression:
    try:
        return _expression(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError, ValueError):
        raise invalid(name, text, "numbers and names, joined by + - * / **, exp, log and sqrt") from None


def names_in(expression: Expression) -> list[str]:
    if isinstance(expression, Operation):
        return [name for operand in expression.operands for name in names_in(operand)]
    return [expression] if isinstance(expression, str) else []


def value_of(expression: Expression, values: Mapping[str, Any]) -> Any:
    if isinstance(expression, Operation):
        return expression.function(*(value_of(operand, values) for operand in expression.operands))
    return values[expression] if isinstance(expression, str) else expression


def _expression(node: ast.expr) -> Expression:
    match node:
        case ast.Constant(int() | float() as number):
            # As floats, a tower of powers overflows at once where integers would fill the memory.
            return float(number)
        case ast.Name(name):
            return name
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return Operation(_OPERATORS[type(sign)], (_expression(operand),))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return Operation(_OPERATORS[type(sign)], (_expression(left), _expression(right)))
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            return Operation(_FUNCTIONS[name], (_expression(argument),))
    raise SyntaxError
