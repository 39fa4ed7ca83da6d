"""A block with its calibration: one period, from arrival states to the next ones."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from nsjax.envs.economic.blocks import Control, DBlock, RBlock
from nsjax.envs.economic.equations import Equation, Values, apply_rule, equation, run
from nsjax.envs.economic.shocks import draw
from nsjax.errors import check_choice, invalid, unknown

Rules = Mapping[str, Callable[..., Any]]


class BellmanPeriod:
    """Its methods take numbers, NumPy's arrays or JAX's. `parameters` replaces the calibration for a call.

    Attributes:
        arrival_states: the symbols that are read before they are assigned, less shocks and parameters.
        draws, equations: what makes the shocks from uniform numbers, and what follows them.
    """

    def __init__(
        self,
        block: DBlock | RBlock,
        discount_variable: str | None,
        calibration: Mapping[str, Any],
        rng: np.random.Generator | None = None,
    ) -> None:
        if not isinstance(block, DBlock | RBlock):
            raise invalid("block", block, "a DBlock or an RBlock")
        self.block, self.discount_variable, self.rng = block, discount_variable, rng
        if not isinstance(calibration, Mapping):
            raise invalid("calibration", calibration, "a dictionary of parameters")
        self.calibration = calibration
        entries = block.entries()
        known = {*self.calibration, *block.shocks, *dict(entries)}
        self.draws = tuple(draw(symbol, shock, self.calibration) for symbol, shock in block.shocks.items())
        self.equations = tuple(
            Equation(symbol, tuple(entry.iset), None)
            if isinstance(entry, Control)
            else equation(symbol, entry, known)
            for symbol, entry in entries
        )
        self._controls = {symbol: entry for symbol, entry in entries if isinstance(entry, Control)}

        early, assigned = set(), set(block.shocks)
        for symbol, reads, _ in self.equations:
            early |= set(reads) - assigned
            assigned.add(symbol)
        self.arrival_states = early - self.calibration.keys()
        for symbol in sorted(early & assigned & self.calibration.keys()):
            warnings.warn(
                f"{symbol!r} is read before it is assigned, but is in the calibration, so what is assigned "
                "never reaches the next period. To make it a state, take it out of the calibration",
                stacklevel=2,
            )

    def get_arrival_states(self) -> set[str]:
        return set(self.arrival_states)

    def get_controls(self) -> dict[str, Control]:
        return dict(self._controls)

    def get_shocks(self) -> dict[str, Any]:
        return dict(self.block.shocks)

    def get_reward_syms(self, agent: str | None = None) -> list[str]:
        symbols = [symbol for symbol, paid in self.block.reward.items() if agent in (None, paid)]
        if not symbols:
            raise ValueError("The block has no reward" + (f" for agent {agent!r}" if agent else ""))
        return symbols

    def post_function(
        self,
        states: Values,
        controls: Values,
        *,
        shocks: Values | None = None,
        parameters: Values | None = None,
        decision_rules: Rules | None = None,
    ) -> Values:
        """Every symbol after the period. A control that is not in `controls` follows its rule."""
        return self._run(self.equations, states, controls, shocks, parameters, decision_rules)

    def transition_function(self, states: Values, controls: Values, **given: Any) -> Values:
        """The next arrival states. It takes the keywords of `post_function`."""
        post = self.post_function(states, controls, **given)
        return {symbol: post[symbol] for symbol in sorted(self.arrival_states)}

    def reward_function(
        self, states: Values, controls: Values, *, agent: str | None = None, **given: Any
    ) -> Values:
        post = self.post_function(states, controls, **given)
        return {symbol: post[symbol] for symbol in self.get_reward_syms(agent)}

    def decision_function(self, states: Values, **given: Any) -> Values:
        post = self.post_function(states, {}, **given)
        return {symbol: post[symbol] for symbol in self._controls}

    def compute_pre_state(
        self,
        control_sym: str,
        states: Values,
        *,
        shocks: Values | None = None,
        parameters: Values | None = None,
        decision_rules: Rules | None = None,
    ) -> Values:
        """What a control sees."""
        place = self.place_of(control_sym)
        values = self._run(self.equations[:place], states, {}, shocks, parameters, decision_rules)
        return {symbol: values[symbol] for symbol in self.equations[place].reads}

    def resolve_discount_factor(self, post: Values) -> Any:
        if self.discount_variable is None:
            return 1.0
        if self.discount_variable not in post:
            raise KeyError(*unknown("discount variable", self.discount_variable, post).args)
        return post[self.discount_variable]

    def place_of(self, control: str) -> int:
        """A control's index in `equations`."""
        check_choice("control", control, self._controls)
        return [(symbol, function) for symbol, _, function in self.equations].index((control, None))

    @np.errstate(all="ignore")
    def _run(
        self,
        equations: Sequence[Equation],
        states: Values,
        controls: Values,
        shocks: Values | None,
        parameters: Values | None,
        rules: Rules | None,
    ) -> Values:
        def decide(symbol: str, seen: list[Any]) -> Any:
            if symbol in controls:
                return controls[symbol]
            if not rules or symbol not in rules:
                raise KeyError(f"Control {symbol!r} has neither a value nor a decision rule")
            return apply_rule(rules[symbol], *seen)

        known = self.calibration if parameters is None else parameters
        return run(equations, {**known, **states, **(shocks or {})}, decide)
