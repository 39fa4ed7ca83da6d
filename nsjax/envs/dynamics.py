"""The protocol that an environment's dynamics implement."""

import abc
import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from nsjax.domains import FINITE, Domain
from nsjax.errors import check_choice
from nsjax.numerics import real
from nsjax.random import Rng
from nsjax.settings import Settings
from nsjax.spaces import Discrete, Space

Params = dict[str, Array]
Info = dict[str, Array]


@jax.tree_util.register_static
class Fixed(np.float64):
    """A parameter's value that is compiled in as a constant. Put an array in its place, and it is not."""


def as_arrays(params: Params) -> Params:
    return {name: real(value) if isinstance(value, Fixed) else value for name, value in params.items()}


@dataclass(frozen=True)
class Parameter:
    """A row of the table that validation, `nsjax list` and the docs all read.

    `at_most` names another parameter that this one must not exceed.
    """

    name: str
    default: Any
    domain: Domain
    meaning: str
    at_most: str | None = None

    @property
    def valid_range(self) -> str:
        return str(self.domain) + (f", at most {self.at_most}" if self.at_most else "")


def reward_parameter(name: str, default: Any, meaning: str) -> Parameter:
    return Parameter(name, default, FINITE, meaning)


class Dynamics(Settings):
    """One instance of a stationary MDP, as pure functions of its parameters. Its fields are its options.

    The physical state is any pytree of arrays. Compute derived quantities in `step`, so that they follow
    the parameters.
    """

    # Give each of these as a class attribute, or as a property if it depends on the options.
    parameters: eqx.AbstractVar[tuple[Parameter, ...]]
    action_space: eqx.AbstractVar[Space]
    observation_space: eqx.AbstractVar[Space]

    max_episode_steps: ClassVar[int | None] = None
    deterministic: ClassVar[bool] = False
    """Set this if `step` draws nothing. Planners then keep one outcome for each action."""
    costly_reset: ClassVar[bool] = False
    """Set this to have rollouts skip `reset` at the steps where no instance of the batch needs it."""

    @property
    def reward_parameters(self) -> tuple[Parameter, ...]:
        """Parameters that are in `params` only once they are named. `reward_values` reads them."""
        return ()

    @abc.abstractmethod
    def reset(self, params: Params, rng: Rng) -> Any:
        """A physical state drawn from the start distribution."""

    @abc.abstractmethod
    def step(
        self, params: Params, physical: Any, action: Array, rng: Rng
    ) -> tuple[Any, ArrayLike, ArrayLike]:
        """The next physical state, the reward, and whether the episode has terminated."""

    @abc.abstractmethod
    def observe(self, physical: Any) -> Array: ...

    def action_mask(self, physical: Any) -> Array | None:
        """Which discrete actions are legal, as booleans, or `None` if all always are."""
        return None

    def random_action(self, physical: Any, rng: Rng) -> Array:
        """A uniform draw from the legal actions."""
        space = self.action_space
        return (
            space.sample(rng, self.action_mask(physical))
            if isinstance(space, Discrete)
            else space.sample(rng)
        )

    def info(self, params: Params, before: Any, action: Array, after: Any, rng: Rng) -> Info:
        """Figures about a step, for an adapter's `info`. `rng` is the one that `step` was given."""
        return {}

    def for_planners(self, physical: Any, params: Params) -> tuple[Self, Any]:
        """The dynamics and state of a planning model that knows `params`, less anything it may not know."""
        return self, physical

    def allows(self, physical: Any) -> Array:
        """The actions that an agent chooses among: the legal ones, or all where none is."""
        assert isinstance(self.action_space, Discrete)
        return self.action_space.among(self.action_mask(physical))

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Every parameter as an array: the given value, checked against its row, or else the default."""
        values = {row.name: row.default for row in self.parameters} | dict(given)
        return {
            name: self.row(name).domain.parse(f"params[{name!r}]", value) for name, value in values.items()
        }

    def reward_values(self, params: Params) -> dict[str, Any]:
        return {row.name: params.get(row.name, row.default) for row in self.reward_parameters}

    @property
    def all_parameters(self) -> tuple[Parameter, ...]:
        return *self.parameters, *self.reward_parameters

    def row(self, name: str) -> Parameter:
        table = {row.name: row for row in self.all_parameters}
        return table[check_choice(f"{type(self).__name__} parameter", name, table)]

    def offering(self, names: Collection[str]) -> Self:
        """The variant that has the parameters `names`, for dynamics with more than one table."""
        return self

    def variant(self, **fields: Any) -> Self:
        """A copy with other static fields, which is not built or checked again."""
        copied = copy.copy(self)
        for name, value in fields.items():
            object.__setattr__(copied, name, value)
        return copied
