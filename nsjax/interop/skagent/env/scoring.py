"""Many rollouts of a decision rule at once."""

from collections.abc import Mapping
from typing import Any, Literal

import jax
from jax import Array

from nsjax.analysis import Interval, discounted_score
from nsjax.core.make import make
from nsjax.core.state import Observation
from nsjax.domains import count
from nsjax.envs.economic import BellmanPeriod, BlockDynamics
from nsjax.envs.economic.bellman import Rules
from nsjax.envs.economic.bounds import Bounds, clipped
from nsjax.envs.economic.equations import Equation, apply_rule, run
from nsjax.errors import check_choice, invalid
from nsjax.interop.skagent.env.values import check_rules, generator


def mean_discounted_reward(
    bp: BellmanPeriod,
    decision_rule: Rules,
    initial: Mapping[str, Any],
    steps: int,
    rng: Any = None,
    *,
    episodes: int = 4096,
    bounds: Literal["ignore", "clip"] = "ignore",
    confidence: float = 0.95,
) -> Interval:
    """The mean of `discounted_rollout_reward` over `episodes`, with its interval. JAX traces the rules."""
    if not (isinstance(bp, BellmanPeriod) and bp.get_controls()):
        raise invalid("bp", bp, "a BellmanPeriod with a control")
    check_rules(decision_rule, bp.get_controls())
    clip = check_choice("bounds", bounds, ("ignore", "clip")) == "clip"
    # New functions, so that a rule that has learned since the last call is traced again.
    rules = {symbol: _bounded(bp, symbol, rule, clip) for symbol, rule in decision_rule.items()}
    first = rules.pop(next(iter(rules)))

    def policy(key: Array, obs: Observation) -> Any:
        return first(*obs.state)

    env = make(BlockDynamics(bp, initial, rules=rules, action="raw"), max_episode_steps=count("steps", steps))
    return discounted_score(env, policy, jax.random.key(generator(rng).integers(2**31)), episodes, confidence)


def _bounded(bp: BellmanPeriod, symbol: str, rule: Any, clip: bool) -> Any:
    control = bp.get_controls()[symbol]
    decision = Equation(symbol, tuple(control.iset), lambda *seen: apply_rule(rule, *seen))

    def decide(*seen: Array) -> Any:
        values = {**bp.calibration, **dict(zip(control.iset, seen, strict=True))}
        choice = run([decision], dict(values))[symbol]
        return clipped(choice, *Bounds.of(symbol, control, bp.calibration).at(values)) if clip else choice

    return decide
