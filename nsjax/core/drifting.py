"""One tick of drift: every update proposes, and the parameter table accepts or refuses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jax import Array

from nsjax.core.state import State
from nsjax.drift import Situation, Track, Update
from nsjax.envs.dynamics import Dynamics, Parameter, Params
from nsjax.numerics import select
from nsjax.random import Rng


def apply_drift(
    drift: dict[str, Update], dynamics: Dynamics, state: State, time: Array, rng: Rng, active: Array
) -> State:
    """`state` with the values for the coming transition, and the truth about how they changed."""
    before, proposed, fired = {}, {}, {}
    situation = Situation(dynamics.observe(state.physical), state.t, state.episode) if drift else None
    for name, update in drift.items():
        before[name] = Track(
            state.params[name], state.residuals[name], state.memories[name], False, situation
        )
        track, due = update(before[name], time, rng.child(name))
        fired[name] = due & active
        silent = select(active, update.unfired(before[name], track), before[name])
        proposed[name] = select(fired[name], replace(track, skipped=False), silent)

    verdicts = allowed(dynamics.all_parameters, state.params, {name: y.value for name, y in proposed.items()})
    after = {name: select(verdicts[name], proposed[name], before[name]) for name in drift}
    truth = state.truth
    return replace(
        state,
        params=state.params | {name: y.value for name, y in after.items()},
        residuals={name: y.residual for name, y in after.items()},
        # A refused value still uses up its list entry.
        memories={name: y.memory for name, y in proposed.items()},
        truth=truth._replace(
            changed=truth.changed | {name: fired[name] & verdicts[name] for name in drift},
            delta=truth.delta
            | {name: drift[name].size_of_change(before[name], after[name]) for name in drift},
            refused=truth.refused | {name: fired[name] & ~verdicts[name] for name in drift},
        ),
    )


def allowed(table: Sequence[Parameter], current: Params, proposed: Params) -> dict[str, Any]:
    """A verdict for each proposal. The arrays may be NumPy's or traced.

    Where one parameter bounds another, each is held to its partner's current and proposed values, so the
    pair stays in order whichever of the two is accepted.
    """
    verdicts = {row.name: row.domain.contains(proposed[row.name]) for row in table if row.name in proposed}
    after = current | proposed
    for lower, upper in ((row.name, row.at_most) for row in table if row.at_most):
        crossed = after[lower] > after[upper]
        if lower in proposed:
            verdicts[lower] &= ~(crossed | (after[lower] > current[upper]))
        if upper in proposed:
            verdicts[upper] &= ~(crossed | (current[lower] > after[upper]))
    return verdicts
