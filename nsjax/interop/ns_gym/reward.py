"""The reward of a step."""

from typing import Any, Self

import numpy as np


class Reward(float):
    """A float that also has the fields of NS-Gym's `Reward`, so that programs for either kind run."""

    __slots__ = ("delta_change", "env_change", "relative_time")

    # NumPy, and so Gymnasium's checks, know a subclass of float by this.
    dtype = np.dtype(float)

    def __new__(
        cls, reward: float, env_change: Any = None, delta_change: Any = None, relative_time: int = 0
    ) -> Self:
        self = float.__new__(cls, reward)
        self.env_change, self.delta_change, self.relative_time = env_change, delta_change, relative_time
        return self

    @property
    def reward(self) -> float:
        return float(self)
