"""The distribution of the first arrival states."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from nsjax.domains import FINITE
from nsjax.envs.economic.distributions import Distribution
from nsjax.envs.economic.equations import Values
from nsjax.errors import check_choice, check_mapping


def checked_start(initial: Mapping[str, Any], states: Collection[str]) -> Values:
    initial = check_mapping("initial", initial, "a distribution or a number for each arrival state")
    for symbol, value in initial.items():
        check_choice("arrival state", symbol, sorted(states))
        if not (isinstance(value, Distribution) or (type(value) is float and FINITE.contains(value))):
            FINITE.parse(f"initial[{symbol!r}]", value)
    if missing := sorted(set(states) - initial.keys()):
        raise ValueError(
            f"initial lacks {missing}. A symbol that is read before it is assigned is an arrival state, "
            "unless it is a shock or in the calibration"
        )
    return initial


def drawn_start(initial: Values, uniform: Callable[[str], Any]) -> Values:
    """`uniform(symbol)` is called for each distribution, in order."""
    return {
        symbol: given.icdf(uniform(symbol)) if isinstance(given, Distribution) else given
        for symbol, given in initial.items()
    }
