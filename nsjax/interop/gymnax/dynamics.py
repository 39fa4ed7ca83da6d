"""A gymnax environment as nsjax's dynamics."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from gymnax.environments import spaces
from gymnax.environments.classic_control.cartpole import CartPole
from gymnax.environments.environment import Environment
from gymnax.environments.misc.bernoulli_bandit import BernoulliBandit
from gymnax.environments.misc.gaussian_bandit import GaussianBandit
from jax import Array

from nsjax.domains import FINITE, UNIT
from nsjax.envs.dynamics import Dynamics, Parameter, Params
from nsjax.errors import check_choice, check_mapping, invalid
from nsjax.numerics import on_device, real
from nsjax.random import Rng
from nsjax.spaces import Box, Discrete, Space

_LIMIT = "max_steps_in_episode"
_LONGEST = 64
"""Of a vector whose entries are parameters."""

_DERIVED = {
    CartPole: {
        "total_mass": lambda params: params.masscart + params.masspole,
        "polemass_length": lambda params: params.masspole * params.length,
    }
}
_REDRAWN = {BernoulliBandit: ("reward_probs", "exp_reward_best"), GaussianBandit: ("mu",)}


class GymnaxState(NamedTuple):
    """gymnax's own `state`, the observation that came with it, and the key that its episode began with."""

    state: Any
    observation: Array
    start: Array


class GymnaxDynamics(Dynamics):
    """Give this to `nsjax.make`. Each number in the `EnvParams` is a parameter, as is `field[i]` of a short
    vector. Those of integers and flags are rounded where they are used. Observations are flattened.

    Args:
        env: an id of `gymnax.make`, or an `Environment`.
        params: its `EnvParams`, in place of the defaults.
        derived: for each field that follows from others, a function of the `EnvParams` that gives it.
        redrawn: the fields of the state that a reset works out from the parameters. Each step sees them as
            its episode's reset would give them now. gymnax's own CartPole and bandits need neither option.
    """

    env: Environment = eqx.field(static=True)
    given: Any
    derived: tuple[tuple[str, Callable[[Any], Any]], ...] = eqx.field(static=True)
    redrawn: tuple[str, ...] = eqx.field(static=True)
    action_space: Space = eqx.field(static=True)
    observation_space: Space = eqx.field(static=True)
    action_shape: tuple[int, ...] = eqx.field(static=True)
    limit: int = eqx.field(static=True)

    def __init__(
        self,
        env: str | Environment,
        params: Any = None,
        *,
        derived: Mapping[str, Callable[[Any], Any]] | None = None,
        redrawn: Sequence[str] | None = None,
    ) -> None:
        env = _made(env) if isinstance(env, str) else env
        if not isinstance(env, Environment):
            raise invalid("env", env, "an id of gymnax.make, or a gymnax Environment with no wrapper")
        params = env.default_params if params is None else params
        if not isinstance(params, type(env.default_params)):
            raise invalid("params", params, f"the EnvParams of {env.name}")
        self.env, self.given, self.limit = env, jax.tree.map(on_device, params), int(getattr(params, _LIMIT))
        rules = _known(_DERIVED, env, {}) | check_mapping("derived", derived, "a dictionary of functions")
        self.derived = tuple((check_choice("field", name, vars(params)), f) for name, f in rules.items())
        self.redrawn = (*_known(_REDRAWN, env, ()), *(redrawn or ()))
        actions = env.action_space(params)
        if not isinstance(actions, spaces.Discrete | spaces.Box):
            raise invalid(f"The action space of {env.name}", actions, "Discrete or Box")
        self.action_space, self.action_shape = _converted(actions), tuple(actions.shape)
        self.observation_space = _converted(env.observation_space(params))

    @property
    def max_episode_steps(self) -> int:
        return self.limit

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(name, real(value), UNIT if value.dtype == bool else FINITE, f"of {self.env.name}")
            for path, leaf in jax.tree.leaves_with_path(self.given)
            for name, value in self._entries(path, leaf)
        )

    def reset(self, params: Params, rng: Rng) -> GymnaxState:
        key = rng.key()
        observation, state = self.env.reset_env(key, self._env_params(params))
        # `reset_env` may give Python's numbers, and a state must keep its types from step to step.
        return GymnaxState(jax.tree.map(_typed, state), self._flat(observation), jax.random.key_data(key))

    def step(
        self, params: Params, physical: GymnaxState, action: Array, rng: Rng
    ) -> tuple[GymnaxState, Array, Array]:
        env_params, state = self._env_params(params), physical.state
        if self.redrawn:
            _, now = self.env.reset_env(
                jax.random.wrap_key_data(physical.start, impl="threefry2x32"), env_params
            )
            state = self._with_redrawn(state, now)
        observation, moved, reward, terminated, _ = self.env.step_env(
            rng.key(), state, action.reshape(self.action_shape), env_params
        )
        # A planner sees the state, so it must not hold what the drift has made of those fields.
        moved = jax.tree.map(_typed, self._with_redrawn(moved, physical.state), physical.state)
        moved = physical._replace(state=moved, observation=self._flat(observation))
        return moved, jnp.squeeze(reward), jnp.bool(terminated).squeeze()

    def observe(self, physical: GymnaxState) -> Array:
        return physical.observation

    def _entries(self, path: Any, leaf: Array) -> Iterator[tuple[str, Any]]:
        """The parameters in one leaf of the `EnvParams`."""
        name = jax.tree_util.keystr(path).removeprefix(".")
        if name != _LIMIT and name not in dict(self.derived) and leaf.ndim <= 1 and leaf.size <= _LONGEST:
            for index in np.ndindex(leaf.shape):
                yield name + "".join(f"[{i}]" for i in index), leaf[index]

    def _env_params(self, params: Params) -> Any:
        def current(path: Any, leaf: Array) -> Array:
            if not (values := [params[name] for name, _ in self._entries(path, leaf)]):
                return leaf
            value = jnp.stack(values).reshape(leaf.shape)
            return (value if leaf.dtype.kind == "f" else jnp.round(value)).astype(leaf.dtype)

        env_params = jax.tree.map_with_path(current, self.given)
        for name, function in self.derived:
            env_params = env_params.replace(**{name: function(env_params)})
        return env_params

    def _with_redrawn(self, state: Any, source: Any) -> Any:
        names = [check_choice("field of the state", name, vars(source)) for name in self.redrawn]
        return state.replace(**{name: getattr(source, name) for name in names}) if names else state

    def _flat(self, observation: Any) -> Array:
        if isinstance(self.observation_space, Discrete):
            return jnp.int32(observation).squeeze()
        return jnp.concatenate([real(part).ravel() for part in jax.tree.leaves(observation)])


@functools.cache
def _made(id: str) -> Environment:
    """One object for each id, as gymnax compiles again for every new one."""
    return gymnax.make(check_choice("gymnax environment", id, gymnax.registered_envs))[0]


def _known(table: dict[Any, Any], env: Environment, default: Any) -> Any:
    return next((entry for cls, entry in table.items() if isinstance(env, cls)), default)


def _typed(value: Any, like: Any = None) -> Array:
    value = jnp.asarray(value)
    return value.astype((value if like is None else like).dtype)


def _converted(space: Any) -> Space:
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n))
    low, high = _bounds(space)
    far = np.finfo(np.float32).max
    return Box(*(tuple(np.where(abs(x) >= far, np.copysign(np.inf, x), x).tolist()) for x in (low, high)))


def _bounds(space: Any) -> np.ndarray:
    """The lowest and the highest value of each number in a member, in the order of its leaves."""
    if isinstance(space, spaces.Discrete):
        return np.array([[0.0], [space.n - 1]])
    if isinstance(space, spaces.Box):
        return np.array([np.broadcast_to(x, space.shape).ravel() for x in (space.low, space.high)], float)
    return np.hstack([_bounds(part) for part in jax.tree.leaves(space.spaces)])
