"""Between the scalars that equations run on and what programs give and get."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from nsjax.envs.economic.equations import Values
from nsjax.errors import check_choice, invalid


def scalar(name: str, value: Any) -> np.float32:
    """Raises unless `value` holds one number, and not NaN."""
    try:
        (number,) = np.asarray(value, np.float32).flat
    except (TypeError, ValueError):
        raise invalid(name, value, "one number") from None
    if number != number:
        raise invalid(name, value, "one number, and not NaN")
    return number


def scalars(values: Values) -> Values:
    return {symbol: scalar(symbol, value) for symbol, value in values.items()}


def vector(value: Any) -> np.ndarray:
    return np.array(value, np.float32, ndmin=1)


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise invalid("rng", rng, "a NumPy Generator, a seed or None") from None


def check_rules(rules: Any, controls: Collection[str]) -> None:
    if not isinstance(rules, Mapping):
        raise invalid("decision_rule", rules, "a dictionary of a function for each control")
    for symbol, rule in rules.items():
        if not callable(rule):
            raise invalid(f"decision_rule[{symbol!r}]", rule, "a function")
        check_choice("control", symbol, controls)
    if missing := [symbol for symbol in controls if symbol not in rules]:
        raise KeyError(f"decision_rule has no rule for {missing}")
