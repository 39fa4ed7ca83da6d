"""NS-Gym's Bridge: a near goal over a narrow bridge, and a far one over safer ground."""

from collections.abc import Collection, Mapping
from typing import ClassVar, Self

import jax.numpy as jnp
from jax import Array

from nsjax.domains import Simplex
from nsjax.envs.dynamics import Parameter, Params
from nsjax.envs.grids.grid import Grid
from nsjax.settings import flag

MAP = ("HHHHHHHH", "FFFFFHHH", "GFHFSFFG", "FFFFFHHH", "HHHHHHHH")
SIDES = {"P_left": "in columns 0 to 3", "P_right": "in columns 4 to 7"}


class Bridge(Grid):
    """Go left (0), down (1), right (2) or up (3) to either goal. Naming a side's vector splits the map."""

    split_probs: bool = flag(False)

    max_episode_steps = 100
    default_rewards: ClassVar = {"S": 0, "F": 0, "H": -1, "G": 1}

    def __init__(
        self, modified_rewards: Mapping[str, float] | None = None, split_probs: bool = False
    ) -> None:
        self.split_probs = split_probs
        self._lay_out(MAP, modified_rewards)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        places = SIDES if self.split_probs else {"P": "everywhere; or P_left and P_right, for each half"}
        return tuple(
            Parameter(name, (1, 0, 0), Simplex(3), f"chance of taking action a, a + 1 and a - 1 {where}")
            for name, where in places.items()
        )

    def offering(self, names: Collection[str]) -> Self:
        if SIDES.keys().isdisjoint(names):
            return self
        if "P" in names:
            raise ValueError("Bridge has either P or the pair P_left and P_right; drift and params name both")
        return self.variant(split_probs=True)

    def slip(self, params: Params, cell: Array) -> Array:
        if not self.split_probs:
            return params["P"]
        width = self.shape[1]
        return jnp.where(cell % width < width // 2, params["P_left"], params["P_right"])
