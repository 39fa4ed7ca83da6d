"""The cliff walk of Sutton and Barto's Example 6.6, with NS-Gym's slips and rewards."""

from collections.abc import Mapping
from typing import ClassVar

from nsjax.domains import Simplex
from nsjax.envs.dynamics import Parameter
from nsjax.envs.grids.grid import DOWN, LEFT, RIGHT, UP, Grid
from nsjax.errors import check_flag

MAP = ("F" * 12,) * 3 + ("S" + "H" * 10 + "G",)


class CliffWalking(Grid):
    """Go up (0), right (1), down (2) or left (3) to the goal. The cliff, `H`, leads back to the start."""

    directions = (UP, RIGHT, DOWN, LEFT)
    turns = (0, 1, -1, 2)
    default_rewards: ClassVar = {"S": -1, "F": -1, "H": -100, "G": 0}
    parameters = (
        Parameter("P", (1, 0, 0, 0), Simplex(4), "chance of taking action a, a + 1, a - 1 and a + 2"),
    )

    def __init__(
        self, modified_rewards: Mapping[str, float] | None = None, terminal_cliff: bool = False
    ) -> None:
        holes_end = check_flag("terminal_cliff", terminal_cliff)
        self._lay_out(MAP, modified_rewards, holes_end, holes_lead_to_start=True)
