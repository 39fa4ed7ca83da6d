"""NS-Gym's own environment, under Gymnasium's interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from nsjax.envs.grids import bridge
from nsjax.errors import check_choice
from nsjax.interop.ns_gym.place import building
from nsjax.interop.ns_gym.tables import Table, table_of


class Bridge(gymnasium.Env):
    """Stationary. `P` is the slip vector; with `split_probs`, `P_left` and `P_right` are."""

    def __init__(
        self,
        global_init_probs: Sequence[float] = (1, 0, 0),
        map_name: str = "bridge",
        epsilon: float = 0.5,
        split_probs: bool = False,
    ) -> None:
        check_choice("map_name", map_name, ["bridge"])
        self.map = np.asarray(bridge.MAP, "c")
        self.nrow, self.ncol = self.map.shape
        self.nS, self.nA, self.epsilon, self.split_probs = self.map.size, 4, epsilon, split_probs
        self.observation_space = gymnasium.spaces.Discrete(self.nS)
        self.action_space = gymnasium.spaces.Discrete(self.nA)
        self.P, self.P_left, self.P_right = (list(global_init_probs) for _ in range(3))
        self.s = self._start = int(np.argmax(self.map == b"S"))
        self._table: tuple[Any, Table] = None, {}

    @property
    def transition_matrix(self) -> Table:
        slips = {name: list(getattr(self, name)) for name in (bridge.SIDES if self.split_probs else ["P"])}
        if slips != self._table[0]:
            with building():
                self._table = slips, table_of(bridge.Bridge(split_probs=self.split_probs).transitions(slips))
        return self._table[1]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.s = self._start
        return self.s, {"prob": 1}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        row = self.transition_matrix[self.s][int(action)]
        slip = [probability for probability, *_ in row]
        _, self.s, reward, terminated = row[self.np_random.choice(len(row), p=np.divide(slip, sum(slip)))]
        return self.s, reward, terminated, False, {"prob": slip}

    def render(self) -> None:
        """Prints the map, with X for the agent."""
        letters = self.map.astype(str)
        letters.flat[self.s] = "X"
        print("\n".join(map(" ".join, letters)))
