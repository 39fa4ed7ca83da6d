"""The settings of NS-Gym's benchmark (arXiv 2501.09646), as its scripts have them."""

from typing import Any

import nsjax
from nsjax.drift import (
    ContinuousScheduler,
    DiscreteScheduler,
    DistributionDecrementUpdate,
    DistributionStepWiseUpdate,
)


def slip(p: float) -> list[float]:
    return [p, (1 - p) / 2, (1 - p) / 2]


def told(notified: bool) -> dict[str, Any]:
    return {"change_notification": notified, "delta_change_notification": notified}


def single_lake(p: float, hole: float = -1, steps: int = 100, notified: bool = False) -> nsjax.Env:
    """The chance of the intended move goes from 0.7 to `p` at the first step."""
    return _lake(0.7, DistributionStepWiseUpdate(DiscreteScheduler([0]), [slip(p)]), hole, steps, notified)


def continuous_lake(hole: float = -1, steps: int = 100, notified: bool = False) -> nsjax.Env:
    """That chance falls from 1 to 0.4, by 0.2 at t = 1, 2 and 3."""
    return _lake(1, DistributionDecrementUpdate(DiscreteScheduler([1, 2, 3]), 0.2), hole, steps, notified)


def _lake(start: float, update: Any, hole: float, steps: int, notified: bool) -> nsjax.Env:
    options = {"params": {"P": slip(start)}, "modified_rewards": {"H": hole}, "max_episode_steps": steps}
    return nsjax.make("FrozenLake-v1", {"P": update}, **options, **told(notified))


def continuous_bridge(notified: bool = False) -> nsjax.Env:
    """That chance falls from 1 by 0.1 at each step."""
    drift = {"P": DistributionDecrementUpdate(ContinuousScheduler(), 0.1)}
    return nsjax.make("Bridge-v0", drift, **told(notified))
