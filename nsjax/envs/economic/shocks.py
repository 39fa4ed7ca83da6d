"""A block's shocks as equations, so that their arguments follow the parameters."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from nsjax.domains import Domain
from nsjax.envs.economic.distributions import Distribution
from nsjax.envs.economic.equations import Equation
from nsjax.envs.economic.expressions import Expression, names_in, parsed, value_of
from nsjax.errors import check_choice, invalid, unknown


@dataclass(frozen=True)
class Draw:
    """From a uniform number and the parameters `names` to a shock."""

    kind: type[Distribution]
    arguments: tuple[tuple[str, Expression], ...]
    names: tuple[str, ...]

    def __call__(self, uniform: Any, *parameters: Any) -> Any:
        values = dict(zip(self.names, parameters, strict=True))
        return self.kind(**{name: value_of(given, values) for name, given in self.arguments}).icdf(uniform)

    def domains(self) -> dict[str, Domain]:
        """The range of each parameter that is an argument by itself."""
        ranges = self.kind.domains
        return {
            str(given): ranges[name]
            for name, given in self.arguments
            if given in self.names and name in ranges
        }


def uniform_of(shock: str) -> str:
    """The symbol of the uniform number behind a shock. No function can have it as a parameter."""
    return f"uniform {shock}"


def draw(symbol: str, shock: Any, calibration: Collection[str]) -> Equation:
    match shock:
        case Distribution():
            return Equation(symbol, (uniform_of(symbol),), shock.icdf)
        case (type() as kind, Mapping() as given) if issubclass(kind, Distribution):
            accepted = inspect.signature(kind).parameters
            arguments = tuple(
                (check_choice(f"{kind.__name__} argument", name, accepted), _argument(symbol, name, value))
                for name, value in given.items()
            )
            names = tuple(dict.fromkeys(name for _, value in arguments for name in names_in(value)))
            for name in names:
                if name not in calibration:
                    raise KeyError(f"Shock {symbol!r}: {unknown('calibration name', name, calibration)}")
            return Equation(symbol, (uniform_of(symbol), *names), Draw(kind, arguments, names))
    raise invalid(f"Shock {symbol!r}", shock, "a distribution, or (its class, {argument: value})")


def _argument(symbol: str, name: str, value: Any) -> Expression:
    label = f"Argument {name} of shock {symbol!r}"
    if isinstance(value, str):
        return parsed(label, value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        return tuple(value)  # pyright: ignore[reportReturnType]
    raise invalid(label, value, "a number, a list or an expression")
