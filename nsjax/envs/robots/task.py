"""Tasks whose reward is a sum of named terms, as Gymnasium's are."""

import abc
from typing import Any

from jax import Array
from jax.typing import ArrayLike

from nsjax.envs.dynamics import Info, Params, as_arrays
from nsjax.envs.robots.robot import Outcome, Robot
from nsjax.numerics import real
from nsjax.physics import RobotState
from nsjax.random import Rng


class Task(Robot):
    """The terms and the measurements are in `info`, under Gymnasium's names."""

    @abc.abstractmethod
    def terms(self, params: Params, before: RobotState, action: Array, after: RobotState) -> dict[str, Any]:
        """The parts of the reward."""

    def fails(self, after: RobotState) -> ArrayLike:
        return False

    def measurements(self, params: Params, before: RobotState, after: RobotState) -> Info:
        return {}

    def outcome(self, params: Params, before: RobotState, action: Array, after: RobotState) -> Outcome:
        return sum(self.terms(params, before, action, after).values()), self.fails(after)

    def info(self, params: Params, before: RobotState, action: Array, after: RobotState, rng: Rng) -> Info:
        params = as_arrays(params)
        figures = self.measurements(params, before, after) | self.priced(params).terms(
            params, before, action, after
        )
        return {name: real(figure) for name, figure in figures.items()}
