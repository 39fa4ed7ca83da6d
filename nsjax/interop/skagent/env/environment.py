"""A model stepped by decision rules."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from nsjax.domains import count
from nsjax.envs.economic.bellman import BellmanPeriod, Rules
from nsjax.envs.economic.bounds import Bounds, clipped
from nsjax.envs.economic.equations import Values, apply_rule, run
from nsjax.envs.economic.starts import checked_start, drawn_start
from nsjax.errors import check_choice, invalid
from nsjax.interop.skagent.env.values import check_rules, generator, scalar, scalars, vector

Enforcement = Literal["ignore", "clip", "raise"]


class Environment:
    """Values are float32 arrays of shape `(1,)`. Each step reads `bp.calibration` afresh.

    Args:
        initial: a distribution or a number for each arrival state.
        bounds: what becomes of a control outside its bounds.
    """

    def __init__(
        self,
        bp: BellmanPeriod,
        initial: Mapping[str, Any],
        rng: Any = None,
        *,
        bounds: Enforcement = "ignore",
    ) -> None:
        if not isinstance(bp, BellmanPeriod):
            raise invalid("bp", bp, "a BellmanPeriod")
        self.bp, self.initial = bp, checked_start(initial, bp.arrival_states)
        self.rng = generator(bp.rng if rng is None else rng)
        self._enforcement = check_choice("bounds", bounds, ("ignore", "clip", "raise"))
        self._controls, self._rewards, self._checked = bp.get_controls(), bp.get_reward_syms(), None
        enforced = {} if bounds == "ignore" else self._controls
        self._bounds = {symbol: Bounds.of(symbol, x, bp.calibration) for symbol, x in enforced.items()}
        self.reset()

    def reset(self) -> Values:
        start = drawn_start(self.initial, lambda _: self.rng.random())
        self.state = {symbol: vector(value) for symbol, value in start.items()}
        return self.state

    @np.errstate(all="ignore")
    def step(self, decision_rule: Rules) -> tuple[Values, Values, Values, Values, Any, Values]:
        """The state, the controls, the rewards, the next state, the discount and what the first rule saw."""
        if decision_rule != self._checked or self._checked is None:
            check_rules(decision_rule, self._controls)
            self._checked = dict(decision_rule)
        bp, state, actions, observations = self.bp, self.state, {}, {}

        def decide(symbol: str, seen: list[Any]) -> np.float32:
            shown = [vector(value) for value in seen]
            observations[symbol] = dict(zip(self._controls[symbol].iset, shown, strict=True))
            choice = scalar(f"Control {symbol}", apply_rule(decision_rule[symbol], *shown))
            if self._bounds:
                choice = self._within_bounds(symbol, choice, seen)
            actions[symbol] = vector(choice)
            return choice

        values = {**bp.calibration, **scalars(state)}
        for each in bp.draws:
            values[each.reads[0]] = self.rng.random()
            values[each.symbol] = np.float32(run([each], values)[each.symbol])
        post = run(bp.equations, values, decide)
        self.state = {symbol: vector(post[symbol]) for symbol in state}
        discount = bp.resolve_discount_factor(post)
        return (
            state,
            actions,
            {symbol: vector(post[symbol]) for symbol in self._rewards},
            self.state,
            vector(discount) if type(discount) is np.float32 else discount,
            observations[next(iter(decision_rule))] if decision_rule else {},
        )

    def _within_bounds(self, symbol: str, choice: np.float32, seen: list[Any]) -> np.float32:
        observed = dict(zip(self._controls[symbol].iset, seen, strict=True))
        low, high = self._bounds[symbol].at({**self.bp.calibration, **observed})
        if self._enforcement == "raise" and not low <= choice <= high:
            raise invalid(f"Control {symbol}", choice, f"from {low:g} to {high:g}")
        return np.float32(clipped(choice, low, high))


def discounted_rollout_reward(
    bp: BellmanPeriod,
    decision_rule: Rules,
    initial: Mapping[str, Any],
    steps: int,
    rng: Any = None,
    *,
    bounds: Enforcement = "ignore",
) -> float:
    """One sample of the discounted sum of all rewards. `mean_discounted_reward` averages many."""
    env, weight, total = Environment(bp, initial, rng, bounds=bounds), 1.0, 0.0
    # scikit-agent draws the start twice, and a seed should give its numbers.
    env.reset()
    for _ in range(count("steps", steps, low=0)):
        _, _, rewards, _, discount, _ = env.step(decision_rule)
        total += weight * sum(reward.item() for reward in rewards.values())
        weight *= np.asarray(discount).item()
    return total
