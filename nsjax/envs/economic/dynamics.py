"""A block of equations as an environment's dynamics."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nsjax.domains import FINITE, Domain
from nsjax.envs.dynamics import Dynamics, Info, Parameter, Params
from nsjax.envs.economic.bellman import BellmanPeriod, Rules
from nsjax.envs.economic.bounds import Scale, clipped
from nsjax.envs.economic.decision import Decision, Outcome
from nsjax.envs.economic.equations import Values
from nsjax.envs.economic.shocks import Draw
from nsjax.envs.economic.starts import checked_start, drawn_start
from nsjax.errors import check_choice, check_mapping, invalid
from nsjax.numerics import computed_once, real
from nsjax.random import Rng
from nsjax.spaces import Box

Action = Literal["scaled", "clipped", "raw"]


class Period(NamedTuple):
    """A period that waits for its decision.

    Attributes:
        seen: the symbols that the control sees.
        held: the rest of what the period still needs, with the parameters that it began under.
        collapsed: whether the upper bound is below the lower, which then is the only choice.
    """

    seen: dict[str, Array]
    held: dict[str, Array]
    collapsed: Array


class BlockDynamics(Dynamics):
    """A step ends a period under the values that built its observation, and begins the next under new ones.

    Args:
        bp: the model. Each calibration entry that it reads is a parameter.
        initial: a distribution or a number for each arrival state.
        control_sym, rules: the control that the action sets, and a decision rule for each other one.
        action: "scaled" runs from -1 to 1 between the bounds. Otherwise the action is the control itself,
            "clipped" to its bounds or "raw".
        default_lower, default_upper: what a scaled action takes for a missing bound.
        bound_clearance: the share of the interval that a scaled action keeps clear at each end.
        ranges: a domain for any parameter, or a domain and its meaning.
    """

    calibration: Values
    initial: Values
    scale: Scale
    decision: Decision = eqx.field(static=True)
    action: Action = eqx.field(static=True)
    rows: tuple[tuple[str, Domain, str], ...] = eqx.field(static=True)

    max_episode_steps = 200

    def __init__(
        self,
        bp: BellmanPeriod,
        initial: Mapping[str, Any],
        *,
        control_sym: str | None = None,
        rules: Rules | None = None,
        action: Action = "scaled",
        default_lower: float = 0.0,
        default_upper: float = 1.0,
        bound_clearance: float = 1e-3,
        ranges: Mapping[str, Domain | tuple[Domain, str]] | None = None,
    ) -> None:
        self.decision = Decision.of(bp, control_sym, rules)
        self.action = check_choice("action", action, ("scaled", "clipped", "raw"))
        self.initial = checked_start(initial, bp.arrival_states)
        self.scale = Scale(default_lower, default_upper, bound_clearance).checked()
        self.calibration = {name: bp.calibration[name] for name in self.decision.parameters}
        for name, value in self.calibration.items():
            if not isinstance(value, Real):
                FINITE.parse(f"calibration[{name!r}]", value)
        self.rows = _rows(bp, self.decision.parameters, ranges)

    def __check_init__(self) -> None:
        def trial(params: Params) -> None:
            self.step(params, self.reset(params, Rng.fixed()), real([0]), Rng.fixed())

        # So that a function that JAX cannot trace is refused here.
        jax.eval_shape(
            trial, dict.fromkeys(self.calibration, jax.ShapeDtypeStruct((), self.action_space.dtype))
        )

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(name, self.calibration[name], domain, meaning) for name, domain, meaning in self.rows
        )

    @property
    def action_space(self) -> Box:
        return Box.symmetric(1 if self.action == "scaled" else math.inf)

    @property
    def observation_space(self) -> Box:
        return Box.symmetric(*[math.inf] * len(self.decision.iset))

    @property
    def deterministic(self) -> bool:
        return not (self.decision.early or self.decision.late)

    def reset(self, params: Params, rng: Rng) -> Period:
        states = drawn_start(self.initial, lambda symbol: rng.child("initial").child(symbol).uniform())
        return self._open(params, states, rng)

    def step(self, params: Params, physical: Period, action: Array, rng: Rng) -> tuple[Period, Array, bool]:
        outcome = self._close(physical, action, rng)
        return self._open(params, outcome.states, rng), _scalar("The reward", outcome.reward), False

    def observe(self, physical: Period) -> Array:
        return real([physical.seen[symbol] for symbol in self.decision.iset])

    def info(self, params: Params, before: Period, action: Array, after: Period, rng: Rng) -> Info:
        return {
            "discount": real(self._close(before, action, rng).discount),
            "action_unscaled": self.control(before, action),
            "bounds": real(self._bounds(before.seen, before.held)),
            "collapsed": before.collapsed,
        }

    def for_planners(self, physical: Period, params: Params) -> tuple[Self, Period]:
        held = {name: params.get(name, value) for name, value in physical.held.items()}
        return self, self._period(physical.seen, held)

    def control(self, physical: Period, action: Array) -> Array:
        """The value that `action` gives the control."""
        if self.action == "raw":
            return action[0]
        convert = self.scale.control if self.action == "scaled" else clipped
        return real(convert(action[0], *self._bounds(physical.seen, physical.held)))

    def _bounds(self, seen: Values, held: Values) -> tuple[Any, Any]:
        return self.decision.bounds.at(held | seen, *(self.scale[:2] if self.action == "scaled" else ()))

    def _period(self, seen: Values, held: Values) -> Period:
        low, high = self._bounds(seen, held)
        return Period(seen, held, jnp.asarray(high < low, bool))

    def _open(self, params: Params, states: Values, rng: Rng) -> Period:
        states = {symbol: _scalar(repr(symbol), value) for symbol, value in states.items()}
        seen, held = self.decision.open(params | states | _uniforms(self.decision.early, rng.child("early")))
        seen = {symbol: _scalar(repr(symbol), value) for symbol, value in seen.items()}
        return self._period(computed_once(seen), held)

    def _close(self, physical: Period, action: Array, rng: Rng) -> Outcome:
        uniforms = _uniforms(self.decision.late, rng.child("late"))
        return self.decision.close(physical.seen, physical.held, uniforms, self.control(physical, action))


def _uniforms(names: tuple[str, ...], rng: Rng) -> Values:
    return dict(zip(names, rng.uniforms(len(names)), strict=True))


def _scalar(name: str, value: Any) -> Array:
    if (array := real(value)).size != 1:
        raise ValueError(f"{name} must be one number; got the shape {array.shape}")
    return array.reshape(())


def _rows(bp: BellmanPeriod, names: tuple[str, ...], ranges: Any) -> tuple[tuple[str, Domain, str], ...]:
    given: Values = dict.fromkeys(names, FINITE)
    for _, _, function in bp.draws:
        given |= function.domains() if isinstance(function, Draw) else {}
    for name, entry in check_mapping("ranges", ranges, "a dictionary of domains").items():
        given[check_choice("parameter in ranges", name, names)] = entry
    rows = []
    for name in names:
        domain, meaning = (
            given[name] if isinstance(given[name], tuple) else (given[name], "from the calibration")
        )
        if not isinstance(domain, Domain):
            raise invalid(f"ranges[{name!r}]", domain, "a domain, such as nsjax.domains.POSITIVE")
        rows.append((name, domain, meaning))
    return tuple(rows)
