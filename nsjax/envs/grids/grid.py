"""What the grid worlds share: a map and slippery moves."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.domains import FINITE
from nsjax.envs.dynamics import Info, Parameter, Params, reward_parameter
from nsjax.envs.tabular import Tabular, Transitions
from nsjax.errors import check_choice, check_mapping
from nsjax.numerics import computed_once, is_traced, on_device, on_host, real, real_dtype
from nsjax.random import Rng
from nsjax.spaces import Discrete
from nsjax.spreads import pick

LETTERS = "SFHG"
"""Start, frozen (ordinary ground), hole and goal."""

LEFT, DOWN, RIGHT, UP = (0, -1), (1, 0), (0, 1), (-1, 0)


class Grid(Tabular):
    """The state is the cell `row * columns + column`. Slip entry `i` turns the action by `turns[i]`.

    The map is data, so maps of one size and one number of starts share compiled code.
    """

    shape: tuple[int, int] = eqx.field(static=True)
    starts: Array
    # For each cell, its place in `LETTERS`.
    kinds: Array
    payments: Array
    # One entry for each cell and direction, at `4 * cell + direction`. `paid_for` is a kind, or -1.
    paid_for: Array
    next_cell: Array
    reward: Array
    terminated: Array

    action_space = Discrete(4)
    directions: ClassVar[tuple[tuple[int, int], ...]] = (LEFT, DOWN, RIGHT, UP)
    turns: ClassVar[tuple[int, ...]] = (0, 1, -1)
    default_rewards: ClassVar[Mapping[str, float]]

    def _lay_out(
        self,
        rows: Sequence[str],
        modified_rewards: Mapping[str, float] | None,
        holes_end: bool = True,
        holes_lead_to_start: bool = False,
    ) -> None:
        letters = np.array([list(row) for row in rows])
        self.shape = height, width = letters.shape
        row, column = np.indices(self.shape).reshape(2, -1, 1)
        down, right = np.transpose(self.directions)
        entered = np.clip(row + down, 0, height - 1) * width + np.clip(column + right, 0, width - 1)

        kind = np.argmax(letters.reshape(-1, 1) == np.array(list(LETTERS)), axis=1)
        start, _, hole, goal = kind == np.arange(len(LETTERS))[:, None]
        ends = goal | (hole & holes_end)
        starts = np.flatnonzero(start)
        arrived = np.where(hole[entered] & holes_lead_to_start, starts[0], entered)

        # A cell that ends the episode leads to itself and pays nothing.
        over = ends[:, None]
        payments = self._payments(modified_rewards)
        self.starts, self.kinds = on_device(starts, np.int32), on_device(kind, np.int32)
        self.next_cell = on_device(np.where(over, row * width + column, arrived).ravel(), np.int32)
        self.reward = on_device((payments[kind[entered]] * ~over).ravel(), real_dtype())
        self.payments, self.paid_for = (
            on_device(payments, real_dtype()),
            on_device(np.where(over, -1, kind[entered]).ravel(), np.int32),
        )
        self.terminated = on_device((over | ends[entered]).ravel())

    def _payments(self, modified_rewards: Mapping[str, float] | None) -> Array | np.ndarray:
        """The reward for entering each kind of cell, in the order of `LETTERS`."""
        modified = check_mapping("modified_rewards", modified_rewards, "a dictionary such as {'H': -1}")
        rewards = {**self.default_rewards, **modified}
        for letter in rewards:
            check_choice("cell in modified_rewards", letter, list(LETTERS))
        parsed = [FINITE.parse(f"modified_rewards[{letter!r}]", rewards[letter]) for letter in LETTERS]
        return jnp.array(parsed) if is_traced(parsed) else np.array(parsed)

    @property
    def observation_space(self) -> Discrete:
        return Discrete(self.shape[0] * self.shape[1])

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        payments = on_host(self.payments)
        return tuple(
            reward_parameter(f"reward_{x}", payments[i], f"for entering {x}") for i, x in enumerate(LETTERS)
        )

    def slip(self, params: Params, cell: Array) -> Array:
        """The slip vector for a move out of `cell`."""
        return params["P"]

    def reset(self, params: Params, rng: Rng) -> Array:
        return self.starts[Discrete(len(self.starts)).sample(rng) if len(self.starts) > 1 else 0]

    def step(self, params: Params, physical: Array, action: Array, rng: Rng) -> tuple[Array, Array, Array]:
        turn = pick(tuple(map(jnp.int32, self.turns)), rng.choice(self.slip(params, physical)))
        return self._outcome(params, physical, computed_once(real(action + turn)).astype(jnp.int32))

    def info(self, params: Params, before: Array, action: Array, after: Array, rng: Rng) -> Info:
        slip = self.slip(params, before)
        return {"prob": slip[rng.choice(slip)]}

    def start(self, params: Params) -> Array:
        return real(self.kinds == LETTERS.index("S")) / len(self.starts)

    def outcomes(self, params: Params, state: Array, action: Array) -> Transitions:
        return Transitions(
            self.slip(params, state), *self._outcome(params, state, action + jnp.array(self.turns))
        )

    def distances(self, state: Array, action: Array, count: int) -> Array:
        """Steps between the cells entered. A fall from the cliff is where it happens, not where it leads."""
        moves = jnp.array(self.directions)[(action + jnp.array(self.turns)) & 3]
        entered = jnp.clip(jnp.stack(divmod(state, self.shape[1])) + moves, 0, jnp.array(self.shape) - 1)
        return real(abs(entered[:, None] - entered).sum(-1))

    def _outcome(self, params: Params, cell: Array, direction: Array) -> tuple[Array, Array, Array]:
        move = 4 * cell + (direction & 3)
        next_cell, reward, terminated = (
            table.at[move].get(mode="clip", wrap_negative_indices=False)
            for table in (self.next_cell, self.reward, self.terminated)
        )
        for kind, letter in enumerate(LETTERS):
            if (named := params.get(f"reward_{letter}")) is not None:
                reward = jnp.where(self.paid_for[move] == kind, named, reward)
        return next_cell, reward, terminated
