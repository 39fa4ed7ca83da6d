"""The wrappers for the grid worlds."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import jax.numpy as jnp
import numpy as np

from nsjax.core.env import Env
from nsjax.core.state import State
from nsjax.envs.dynamics import Info
from nsjax.envs.grids.bridge import SIDES
from nsjax.envs.tabular import Transitions
from nsjax.errors import invalid
from nsjax.interop.ns_gym.protocols import UpdateFn
from nsjax.interop.ns_gym.tables import Table, table_of
from nsjax.interop.ns_gym.wrappers import live
from nsjax.interop.ns_gym.wrappers.wrapper import NSWrapper


class _GridWrapper(NSWrapper):
    """The slips and the rewards are the wrapper's, whatever the base environment's were."""

    parameter_shape = (3,)
    _own_keywords = ("initial_prob_dist", "modified_rewards")

    def __init__(
        self,
        env: gymnasium.Env,
        tunable_params: Mapping[str, UpdateFn],
        change_notification: bool = False,
        delta_change_notification: bool = False,
        in_sim_change: bool = False,
        initial_prob_dist: Any = (1, 0, 0),
        modified_rewards: Mapping[str, float] | None = None,
        **keywords: Any,
    ) -> None:
        self.initial_prob_dist, self.modified_rewards = initial_prob_dist, modified_rewards
        super().__init__(
            env, tunable_params, change_notification, delta_change_notification, in_sim_change, **keywords
        )

    shape = property(lambda self: self.instance.native.dynamics.shape)
    nrow = property(lambda self: self.shape[0])
    ncol = property(lambda self: self.shape[1])
    nS = property(lambda self: self.nrow * self.ncol)
    nA = 4
    P = property(lambda self: self.unwrapped.P, lambda self, value: setattr(self.unwrapped, "P", value))
    transition_prob = property(
        lambda self: _SLIP.__get__(self.unwrapped), lambda self, value: _SLIP.__set__(self.unwrapped, value)
    )

    def state_encoding(self, row: int, col: int) -> int:
        return row * self.ncol + col

    def state_decoding(self, state: int) -> tuple[int, int]:
        return divmod(state, self.ncol)

    def _options(self, base: Any) -> dict[str, Any]:
        return {"modified_rewards": self.modified_rewards, "params": {"P": self.initial_prob_dist}}

    def _position(self, base: Any) -> Any:
        return getattr(base, "s", None)

    @staticmethod
    def _attributes(plain: type) -> dict[str, Any]:
        table = live.Live(_read_table, _write_table, _copy_of)
        return {"s": _CELL, "P": table}

    @staticmethod
    def _info(env: Env, before: State, after: State, figures: Info) -> dict[str, Any]:
        return figures | {"transition_prob": list(jnp.unstack(after.params["P"]))}


class NSFrozenLakeWrapper(_GridWrapper):
    """For FrozenLake, on the base environment's map."""

    ids: ClassVar = {"FrozenLakeEnv": "FrozenLake-v1"}
    LEFT, DOWN, RIGHT, UP = range(4)

    desc = property(lambda self: self.unwrapped.desc)

    def _options(self, base: Any) -> dict[str, Any]:
        return super()._options(base) | {"desc": base.desc.copy()}

    @staticmethod
    def _like_plain(base: Any) -> dict[str, Any]:
        rows = [row for rows in base.P.values() for row in rows.values()]
        # Gymnasium lists the turns -1, 0 and 1, or the intended move alone.
        chances = [probability for probability, *_ in max(rows, key=len)]
        moves = (
            x
            for cell, rows in base.P.items()
            if base.desc.flat[cell] in b"SF"
            for row in rows.values()
            for x in row
        )
        return {
            "initial_prob_dist": np.roll(chances, -1) if len(chances) > 1 else (1, 0, 0),
            "modified_rewards": {base.desc.flat[cell].decode(): reward for _, cell, reward, _ in moves},
        }


class NSCliffWalkingWrapper(_GridWrapper):
    """For CliffWalking. With `terminal_cliff`, a fall ends the episode."""

    ids: ClassVar = {"CliffWalkingEnv": "CliffWalking-v1"}
    parameter_shape = (4,)
    _own_keywords = (*_GridWrapper._own_keywords, "terminal_cliff")

    def __init__(
        self,
        env: gymnasium.Env,
        tunable_params: Mapping[str, UpdateFn],
        change_notification: bool = False,
        delta_change_notification: bool = False,
        in_sim_change: bool = False,
        initial_prob_dist: Sequence[float] = (1, 0, 0, 0),
        modified_rewards: Mapping[str, float] | None = None,
        terminal_cliff: bool = False,
        **keywords: Any,
    ) -> None:
        self.terminal_cliff = terminal_cliff
        levels = change_notification, delta_change_notification, in_sim_change
        super().__init__(env, tunable_params, *levels, initial_prob_dist, modified_rewards, **keywords)

    def _options(self, base: Any) -> dict[str, Any]:
        if base.is_slippery:
            raise ValueError("The base CliffWalking must not be slippery; give initial_prob_dist instead")
        return super()._options(base) | {"terminal_cliff": self.terminal_cliff}

    @staticmethod
    def _like_plain(base: Any) -> dict[str, Any]:
        return {"modified_rewards": {"G": -1}}


class NSBridgeWrapper(_GridWrapper):
    """For Bridge. To split the map, tune `P_left` or `P_right`, or give `initial_prob_dist=(left, right)`."""

    ids: ClassVar = {"Bridge": "Bridge-v0"}

    transition_matrix = property(lambda self: self.unwrapped.transition_matrix)

    def _options(self, base: Any) -> dict[str, Any]:
        options, slip = super()._options(base), self.initial_prob_dist
        paired = isinstance(slip, Sequence | np.ndarray) and len(slip) == 2
        if paired or not SIDES.keys().isdisjoint(self._names):
            options["params"] = dict(zip(SIDES, slip if paired else (slip, slip), strict=True))
        return options

    @staticmethod
    def _like_plain(base: Any) -> dict[str, Any]:
        return {"initial_prob_dist": (base.P_left, base.P_right) if base.split_probs else base.P}

    @staticmethod
    def _attributes(plain: type) -> dict[str, Any]:
        return {
            "s": _CELL,
            "transition_matrix": live.Live(_read_table, _refuse_table, _copy_of),
            "split_probs": live.fixed(
                "split_probs", "the step is compiled", lambda base: "P" not in _slips(base)
            ),
            **{name: _side(name) for name in ("P", *SIDES)},
        }

    @staticmethod
    def _info(env: Env, before: State, after: State, figures: Info) -> dict[str, Any]:
        slip = env.tabular("Bridge").outcomes(after.params, before.physical, jnp.int32(0)).probability
        return {"prob": list(jnp.unstack(slip))}


def _slips(base: Any) -> dict[str, np.ndarray]:
    return live.instance_of(base).state.params


def _side(name: str) -> live.Live:
    """Unsplit, each side reads as `P`. Split, `P` reads as the side that the agent is on."""

    def read(base: Any) -> list[float]:
        slips, here = _slips(base), list(SIDES)[2 * (base.s % base.ncol) // base.ncol]
        return slips[next(key for key in (name, "P", here) if key in slips)].tolist()

    return live.Live(read, live.parameter(name).write, tuple)


def _write_cell(base: Any, cell: Any) -> None:
    if not base.observation_space.contains(cell):
        raise invalid("s", cell, f"a cell from 0 to {base.observation_space.n - 1}")
    live.instance_of(base).put(cell)


def _transitions(env: Env, state: State) -> tuple[Transitions]:
    return (env.tabular("P").transitions(state.params),)


def _read_table(base: Any) -> Table:
    return table_of(live.instance_of(base).compute(_transitions))


def _copy_of(table: Table) -> dict:
    return {
        cell: {action: list(map(tuple, row)) for action, row in rows.items()} for cell, rows in table.items()
    }


def _write_table(base: Any, value: Any) -> None:
    """Takes a slip vector, or this map's table under one."""
    if isinstance(value, Mapping):
        own = _read_table(base)
        try:
            given = _copy_of(dict(value))
            slip = next([p for p, *_ in rows[0]] for rows in given.values() if len(rows[0]) > 1)
        except (AttributeError, KeyError, StopIteration, TypeError):
            given, slip = None, []
        for row in (row for rows in own.values() for row in rows.values() if len(row) > 1):
            row[:] = [(p, *outcome[1:]) for p, outcome in zip(slip, row, strict=False)]
        if given != own:
            _refuse_table(base, value)
        value = slip
    _SLIP.write(base, value)


def _refuse_table(base: Any, value: Any) -> None:
    raise ValueError(
        "Cannot honour that table: only the slip vector can change, alike in every row. "
        "Assign the vector to P, or build any table with nsjax.Table"
    )


_CELL = live.Live(lambda base: live.instance_of(base).state.physical, _write_cell)
_SLIP = live.vector("P")
