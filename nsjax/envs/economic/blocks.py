"""A model as blocks of equations, in the notation of scikit-agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from nsjax.errors import check_choice, check_mapping, invalid

Bound = float | Callable[..., Any] | None


@dataclass
class Control:
    """A decision that sees the symbols `iset`. A bound is a number, or a function of those and parameters."""

    iset: Sequence[str]
    lower_bound: Bound = None
    upper_bound: Bound = None
    agent: str | None = None

    def __post_init__(self) -> None:
        listed = isinstance(self.iset, list | tuple)
        if not (listed and all(isinstance(symbol, str) for symbol in self.iset)):
            raise invalid("iset", self.iset, "a list of symbols")
        for name, bound in (("lower_bound", self.lower_bound), ("upper_bound", self.upper_bound)):
            if isinstance(bound, bool) or not (isinstance(bound, Real | None) or callable(bound)):
                raise TypeError(*invalid(name, bound, "None, a number or a function").args)


@dataclass
class DBlock:
    """One period: the shocks are drawn, and each symbol of `dynamics` is assigned in order.

    Attributes:
        shocks: for each symbol, a distribution or `(its class, {argument: number or expression})`.
        dynamics: for each symbol, a `Control`, or a function whose parameters name the symbols that it reads.
        reward: the agent who is paid each of these symbols.
    """

    name: str = ""
    description: str = ""
    shocks: Mapping[str, Any] = field(default_factory=dict)
    dynamics: Mapping[str, Any] = field(default_factory=dict)
    reward: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("shocks", "dynamics", "reward"):
            setattr(self, name, check_mapping(name, getattr(self, name), "a dictionary of symbols"))
        for symbol, entry in self.dynamics.items():
            if not (isinstance(entry, Control) or callable(entry)):
                raise invalid(f"dynamics[{symbol!r}]", entry, "a function or a Control")
        for symbol in self.reward:
            check_choice("reward symbol", symbol, self.dynamics)

    def entries(self) -> list[tuple[str, Any]]:
        return list(self.dynamics.items())


@dataclass
class RBlock:
    """Blocks, one after another within a period."""

    name: str = ""
    description: str = ""
    blocks: Sequence["DBlock | RBlock"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not (
            isinstance(self.blocks, Sequence) and all(isinstance(x, DBlock | RBlock) for x in self.blocks)
        ):
            raise invalid("blocks", self.blocks, "a list of DBlock and RBlock")

    @property
    def shocks(self) -> dict[str, Any]:
        return {symbol: shock for block in self.blocks for symbol, shock in block.shocks.items()}

    @property
    def reward(self) -> dict[str, str]:
        return {symbol: agent for block in self.blocks for symbol, agent in block.reward.items()}

    def entries(self) -> list[tuple[str, Any]]:
        """A symbol that two blocks assign is here twice."""
        return [entry for block in self.blocks for entry in block.entries()]
