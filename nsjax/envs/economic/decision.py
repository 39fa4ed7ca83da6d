"""A period cut in two at one control: what leads to its observation, and what follows its choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from nsjax.envs.economic.bellman import BellmanPeriod, Rules
from nsjax.envs.economic.bounds import Bounds
from nsjax.envs.economic.equations import Equation, Values, apply_rule, needed, run
from nsjax.envs.economic.shocks import uniform_of
from nsjax.errors import check_choice, check_mapping, invalid

_CHOICE = "the choice"


class Outcome(NamedTuple):
    states: Values
    reward: Any
    discount: Any


@dataclass(frozen=True)
class Decision:
    """Each half runs only the equations that it needs, so a shock that is not observed is drawn late.

    Attributes:
        early, late: the uniform numbers that `open` is given, and those that `close` is.
        held: what `close` and the bounds read from the start of the period, beside the observation.
        parameters: the calibration names that are read.
    """

    control: str
    iset: tuple[str, ...]
    bounds: Bounds
    opening: tuple[Equation, ...]
    closing: tuple[Equation, ...]
    states: tuple[str, ...]
    rewards: tuple[str, ...]
    discount: str | None
    early: tuple[str, ...]
    late: tuple[str, ...]
    held: tuple[str, ...]
    parameters: tuple[str, ...]

    @classmethod
    def of(cls, bp: BellmanPeriod, control: str | None, rules: Rules | None) -> Self:
        """`rules` decide the other controls."""
        if not isinstance(bp, BellmanPeriod):
            raise invalid("bp", bp, "a BellmanPeriod")
        rules = check_mapping("rules", rules, "a function for each of the other controls")
        control = _chosen(bp, control, rules)
        place = len(bp.draws) + bp.place_of(control)
        equations = [
            each._replace(function=_Rule(rules[each.symbol]))
            if not each.function and each.symbol in rules
            else each
            for each in (*bp.draws, *bp.equations)
        ]
        before, iset = equations[:place], equations[place].reads
        opening, opened = needed(before, iset)

        # The second half reads what was observed, where the first half last assigned it.
        for symbol in iset:
            last = max((i for i, each in enumerate(before) if each.symbol == symbol), default=-1)
            before[max(last, 0) : last + 1] = [Equation(symbol, (_seen(symbol),), _same)]
        after = [Equation(control, (_CHOICE,), _same), *equations[place + 1 :]]
        states, rewards = tuple(sorted(bp.arrival_states)), tuple(bp.get_reward_syms())
        bp.resolve_discount_factor(dict.fromkeys([*bp.calibration, *states, *(x.symbol for x in equations)]))
        results = [*states, *rewards, *filter(None, [bp.discount_variable])]
        closing, closed = needed(before + after, results)

        bounds = Bounds.of(control, bp.get_controls()[control], bp.calibration)
        closed |= {name for each in bounds.equations for name in each.reads} - set(iset)
        uniforms = [uniform_of(each.symbol) for each in bp.draws]
        early = tuple(name for name in uniforms if name in opened)
        late = tuple(name for name in uniforms if name in closed - opened)
        parameters = tuple(name for name in bp.calibration if name in opened | closed)
        held = tuple(name for name in (*parameters, *states, *early) if name in closed)
        return cls(
            control,
            iset,
            bounds,
            opening,
            closing,
            states,
            rewards,
            bp.discount_variable,
            early,
            late,
            held,
            parameters,
        )

    def open(self, start: Values) -> tuple[Values, Values]:
        """From parameters, arrival states and uniform numbers to what is seen and what is held."""
        values = run(self.opening, dict(start))
        return {symbol: values[symbol] for symbol in self.iset}, {name: start[name] for name in self.held}

    def close(self, seen: Values, held: Values, uniforms: Values, choice: Any) -> Outcome:
        observed = {_seen(symbol): value for symbol, value in seen.items()}
        post = run(self.closing, {**held, **observed, **uniforms, _CHOICE: choice})
        return Outcome(
            {symbol: post[symbol] for symbol in self.states},
            sum([post[symbol] for symbol in self.rewards]),
            post[self.discount] if self.discount else 1.0,
        )


@dataclass(frozen=True)
class _Rule:
    function: Callable[..., Any]

    def __call__(self, *seen: Any) -> Any:
        return apply_rule(self.function, *seen)


def _chosen(bp: BellmanPeriod, control: str | None, rules: Rules) -> str:
    controls = bp.get_controls()
    for symbol, rule in rules.items():
        if not callable(rule):
            raise invalid(f"The rule for {symbol!r}", rule, "a function")
        check_choice("control", symbol, controls)
    free = [symbol for symbol in controls if symbol not in rules]
    if control is not None:
        check_choice("control_sym", control, controls)
    if len(free) != 1 or control not in (None, *free):
        raise ValueError(
            f"The action is one control, and `rules` must decide each other one. "
            f"The block has {list(controls)}, of which {free} have no rule"
        )
    return free[0]


def _seen(symbol: str) -> str:
    return f"seen {symbol}"


def _same(value: Any) -> Any:
    return value
