"""Gymnasium's FrozenLake, on any rectangular map."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from nsjax.domains import Simplex
from nsjax.envs.dynamics import Parameter
from nsjax.envs.grids.grid import LETTERS, Grid
from nsjax.errors import check_choice, invalid
from nsjax.settings import flag

MAPS = {
    "4x4": "SFFF FHFH FFFH HFFG",
    "8x8": "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG",
}


class FrozenLake(Grid):
    """Go left (0), down (1), right (2) or up (3) to reach the goal without falling into a hole."""

    is_slippery: bool = flag(False)

    max_episode_steps = 100
    default_rewards: ClassVar = {"S": 0, "F": 0, "H": 0, "G": 1}

    def __init__(
        self,
        map_name: str | None = None,
        desc: Sequence[Sequence[str]] | np.ndarray | None = None,
        modified_rewards: Mapping[str, float] | None = None,
        is_slippery: bool = False,
    ) -> None:
        if desc is None:
            desc = MAPS[check_choice("map_name", map_name or "4x4", MAPS)].split()
        elif map_name is not None:
            raise ValueError(f"Give map_name or desc, not both; got map_name={map_name!r} and a desc")
        self.is_slippery = is_slippery
        self._lay_out(_read_map(desc), modified_rewards)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        default = (1 / 3,) * 3 if self.is_slippery else (1, 0, 0)
        return (Parameter("P", default, Simplex(3), "chance of taking action a, a + 1 and a - 1"),)


def _read_map(desc: Any) -> list[str]:
    """Rows from a list of strings, of lists of letters, or Gymnasium's array of bytes."""
    if not isinstance(desc, list | tuple | np.ndarray):
        raise invalid("desc", desc, "a list of rows, such as ['SFF', 'FHG']")
    rows = ["".join(np.asarray(row, str).ravel()) for row in desc]
    for number, row in enumerate(rows):
        if set(row) - set(LETTERS):
            raise invalid(f"Row {number} of desc", row, f"made of the letters {', '.join(LETTERS)}")
        if len(row) != len(rows[0]):
            raise invalid(f"Row {number} of desc", row, f"as long as row 0, which has {len(rows[0])} cells")
    if not any("S" in row for row in rows):
        raise invalid("desc", desc, "a map with at least one start, S")
    return rows
