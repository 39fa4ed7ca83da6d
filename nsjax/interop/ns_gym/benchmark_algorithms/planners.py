"""MCTS, PA-MCTS and RATS. Each plans from where the environment that it is given stands."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium
import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial

from nsjax import agents
from nsjax.agents.planning.planner import Plan, Planner
from nsjax.core.env import Env
from nsjax.core.make import make
from nsjax.core.state import State
from nsjax.errors import invalid
from nsjax.interop.callbacks import shelf
from nsjax.interop.gymnasium import GymnasiumEnv
from nsjax.interop.ns_gym.base import Agent
from nsjax.interop.ns_gym.benchmark_algorithms.foreign import Foreign, Simulator
from nsjax.interop.ns_gym.place import building, place
from nsjax.interop.ns_gym.utils import type_mismatch_checker
from nsjax.interop.ns_gym.wrappers.finding import wrapper_of
from nsjax.interop.ns_gym.wrappers.kernels import search_model
from nsjax.interop.packed import Packed
from nsjax.spaces import Discrete


class MCTS(Agent):
    """`m` simulations, each with a rollout of at most `d` random steps."""

    def __init__(self, env: gymnasium.Env, state: Any, d: int, m: int, c: float, gamma: float) -> None:
        self.env, self.state, self.d, self.m, self.c, self.gamma = env, state, d, m, c, gamma
        self._planner()

    def search(self) -> tuple[np.int64, list[float]]:
        """The best action, and each action's value. One that was not tried is worth -inf."""
        action, q_values = _searched(self._planner(), self.env)
        return action, q_values.tolist()

    def act(self, observation: Any, env: gymnasium.Env) -> np.int64:
        self.env, self.state = env, observation
        return self.search()[0]

    def _planner(self) -> Packed:
        return _packed(agents.MCTS, self.m, self.d, self.c, self.gamma)


class PAMCTS(Agent):
    """Mixes a search's values with learned ones: those of `q_value_fn(state, env)`, or of a `DQN`."""

    def __init__(
        self,
        alpha: float,
        mcts_iter: int,
        mcts_search_depth: int,
        mcts_discount_factor: float,
        mcts_exploration_constant: float,
        state_space_size: int,
        action_space_size: int,
        DDQN_model: Any = None,
        DDQN_model_path: str | None = None,
        q_value_fn: Callable[[Any, Any], Any] | None = None,
        seed: int = 0,
    ) -> None:
        if (q_value_fn is None) == (DDQN_model is None) or (DDQN_model_path and DDQN_model is None):
            raise ValueError("PAMCTS needs either q_value_fn, or DDQN_model with or without DDQN_model_path")
        if not (q_value_fn is None or callable(q_value_fn)):
            raise TypeError(f"q_value_fn must be a function of (state, env); got {q_value_fn!r}")
        if DDQN_model_path:
            DDQN_model.load(DDQN_model_path)
        self.alpha, self.action_space_size = alpha, action_space_size
        self.q_value_fn = q_value_fn or (lambda state, env: DDQN_model(state))
        with building():
            self._search = agents.MCTS(
                mcts_iter, mcts_search_depth, mcts_exploration_constant, mcts_discount_factor
            )
        self._planner(np.zeros(action_space_size), True)

    def search(self, state: Any, env: gymnasium.Env, normalize: bool = True) -> tuple[np.int64, np.ndarray]:
        """The best action, and each action's mixed score."""
        learned = np.ravel(self.q_value_fn(type_mismatch_checker(state)[0], env)).astype(float)
        return _searched(self._planner(learned, normalize), env)

    def act(self, state: Any, env: gymnasium.Env, normalize: bool = True) -> np.int64:
        return self.search(state, env, normalize)[0]

    def _planner(self, learned: np.ndarray, normalize: bool) -> Packed:
        with building():
            return place().pack(agents.PAMCTS(Partial(_given, learned), self.alpha, self._search, normalize))


class RATS(Agent):
    """Plans against the worst that drift of at most `L_p` and `L_r` a unit of time can do, on a grid."""

    def __init__(
        self,
        action_space: Any,
        gamma: float = 0.9,
        max_depth: int = 4,
        L_p: float = 1.0,
        L_r: float = 0.0,
        tau: float = 1.0,
    ) -> None:
        self.action_space, self.gamma, self.max_depth = action_space, gamma, max_depth
        self.L_p, self.L_r, self.tau = L_p, L_r, tau
        self._planner()

    def act(self, observation: Any = None, env: gymnasium.Env | None = None, done: bool = False) -> np.int64:
        return _searched(self._planner(), wrapper_of(env))[0]

    def _planner(self) -> Packed:
        return _packed(agents.RATS, self.gamma, self.max_depth, self.L_p, self.L_r, self.tau)


@functools.lru_cache(maxsize=64, typed=True)
def _packed(planner: type[Planner], *settings: Any) -> Packed:
    """Programs make a new agent for each decision."""
    with building():
        return place().pack(planner(*settings))


def _given(values: Array, observation: Array) -> Array:
    return values


def _searched(planner: Packed, env: Any) -> tuple[np.int64, np.ndarray]:
    if not isinstance(space := getattr(env, "action_space", None), gymnasium.spaces.Discrete):
        raise invalid("env", env, "a Gymnasium environment with discrete actions")
    if isinstance(env.unwrapped, GymnasiumEnv):
        raise ValueError(
            "Copies of a GymnasiumEnv share its future. Use nsjax.agents on its native and state"
        )
    try:
        wrapper = wrapper_of(env)
    except ValueError:
        plan = _planned_in_python(planner, env, int(space.n))
    else:
        plan = wrapper.ready().search(_plan, planner)
    return np.int64(space.start + plan.action), np.asarray(plan.q_values)


def _plan(env: Env, state: State, planner: Planner, seed: Array) -> tuple[Plan]:
    return (planner.plan(jax.random.wrap_key_data(seed, impl="threefry2x32"), search_model(env, state)),)


def _planned_in_python(planner: Packed, env: gymnasium.Env, actions: int) -> Plan:
    number = shelf.put(Simulator(env), pinned=True)
    try:
        with building():
            model = place().pack(make(Foreign(np.int32(number), Discrete(actions))))  # pyright: ignore
        seed = place().pack(np.random.randint(2**32, size=2, dtype=np.uint32))
        return place().call(_plan_from_start, model, planner, seed)[0].read()
    finally:
        shelf.unpin(number)


def _plan_from_start(env: Env, planner: Planner, seed: Array) -> tuple[Plan]:
    return _plan(env, env.reset(jax.random.key(0))[0], planner, seed)
