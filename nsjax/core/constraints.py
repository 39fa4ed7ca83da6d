"""Which proposed parameter values are allowed."""

from collections.abc import Sequence
from typing import Any

from nsjax.envs.dynamics import Parameter, Params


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
