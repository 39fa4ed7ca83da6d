"""What all of NS-Gym's wrappers share."""

import copy
import functools
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NoReturn, Self

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from nsjax.core.env import Env
from nsjax.core.make import make
from nsjax.core.state import State
from nsjax.domains import count
from nsjax.envs import registry
from nsjax.envs.dynamics import Dynamics, Info
from nsjax.interop.gymnasium.spaces import with_notifications
from nsjax.interop.ns_gym.place import building
from nsjax.interop.ns_gym.protocols import UpdateFn
from nsjax.interop.ns_gym.reward import Reward
from nsjax.interop.ns_gym.wrappers import inner, kernels, live
from nsjax.interop.ns_gym.wrappers.instance import Instance
from nsjax.interop.ns_gym.wrappers.updates import Updates
from nsjax.interop.reports import TRUE_CHANGE, TRUE_DELTA


class ConstraintViolationWarning(Warning):
    """An update proposed a value outside its parameter's range, so the old value stays."""


class _NotReset(ResetNeeded, AssertionError):
    """Gymnasium raises the first of these, and NS-Gym the second."""


class NSWrapper(gymnasium.Wrapper, RecordConstructorArgs):
    """One native instance behind NS-Gym's interface. Gymnasium's own `reset` still draws each start.

    Args:
        env: from `gymnasium.make`. Its options, map, parameters and time limit are honoured.
        scalar_reward: changes nothing, as a `Reward` is both a number and a record.
        plan_with: "current" gives planning copies the current values at any level, as ns-gym 1.0.3 did at
            level basic.
    """

    ids: ClassVar[dict[str, str]] = {}
    """For the name of each base class that it takes, the id in `nsjax.make`."""
    parameter_shape: ClassVar[tuple[int, ...]] = ()
    _own_keywords: ClassVar[tuple[str, ...]] = ()
    """A family's further arguments, which it keeps as attributes."""

    def __init__(
        self,
        env: gymnasium.Env,
        tunable_params: Mapping[str, UpdateFn],
        change_notification: bool = False,
        delta_change_notification: bool = False,
        in_sim_change: bool = False,
        scalar_reward: bool = True,
        persistent_params: bool = False,
        *,
        plan_with: str | None = None,
    ) -> None:
        earlier = set(vars(self))
        super().__init__(env)
        with building():
            base, limit = inner.peeled(env)
            self._id, updates = self._id_of(base), Updates(tunable_params, self.parameter_shape)
            self._names, self._dtype = tuple(updates.first), base.observation_space.dtype
            keywords = {
                "change_notification": _flag(change_notification),
                "delta_change_notification": _flag(delta_change_notification),
                "in_sim_change": _flag(in_sim_change),
                "persistent_params": _flag(persistent_params),
                "plan_with": plan_with,
            }
            self._settings: dict[str, Any] = keywords | {"max_episode_steps": limit} | self._options(base)
        keywords |= {name: getattr(self, name) for name in self._own_keywords}
        RecordConstructorArgs.__init__(self, tunable_params=dict(tunable_params or {}), **keywords)
        advance = kernels.Advance(self._names, self._info, self._dtype)
        self.instance = Instance(functools.partial(self._built, updates), updates, advance)
        self.scalar_reward, self.has_reset = scalar_reward, False
        self._is_sim_env, self._on_screen = False, base.render_mode == "human"

        scalar = functools.partial(gymnasium.spaces.Box, shape=())
        entries = with_notifications(base.observation_space, self._names, scalar)
        self.observation_space, self.action_space = gymnasium.spaces.Dict(entries), base.action_space
        self._given = env
        if hasattr(base, "ns_wrapper"):
            del self.env  # Another wrapper has that base, so this one will make its own.
        else:
            live.adopt(base, self, self._attributes)
        # Copies share these. Any others are a subclass's, and are copied deeply.
        self._shared = {*vars(self), "_shared"} - earlier

    change_notification = property(lambda self: self._settings["change_notification"])
    delta_change_notification = property(lambda self: self._settings["delta_change_notification"])
    in_sim_change = property(lambda self: self._settings["in_sim_change"])
    persistent_params = property(lambda self: self._settings["persistent_params"])
    is_sim_env = property(lambda self: self._is_sim_env)
    tunable_params = property(lambda self: self.instance.updates.shown)
    frozen = property(lambda self: self.instance.frozen, lambda self, mode: self.freeze(mode))
    t = property(
        lambda self: self.instance.state.t, lambda self, t: self.instance.edit(t=np.int32(count("t", t, 0)))
    )

    @property
    def initial_params(self) -> dict[str, Any]:
        return {name: np.asarray(self.instance.native.params[name]).tolist() for name in self._names}

    @functools.cached_property
    def env(self) -> gymnasium.Env:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Most planning copies are never asked for their base, so theirs is made only then."""
        base = self._blank_base(self._given.unwrapped)
        base.np_random = np.random.default_rng(self.instance.entropy)
        if base.render_mode == "human" and not self._on_screen:
            base.render_mode = None
        live.adopt(base, self, self._attributes)
        return inner.around(self._given, base)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        self.instance.loans.settle()
        base, names = self.env.unwrapped, self._names
        shown, base.__class__ = type(base), live.plain_class(base)
        try:
            _, info = self.env.reset(seed=seed, options=options)
            start = self._position(base)
        finally:
            base.__class__ = shown
        self.has_reset = True
        state = self.instance.restart(seed, start)
        obs = {
            "state": state.astype(self._dtype) if isinstance(state, np.ndarray) else state,
            "env_change": dict.fromkeys(names, 0),
            "delta_change": dict.fromkeys(names, 0.0),
            "relative_time": 0,
        }
        return obs, info | {TRUE_CHANGE: dict.fromkeys(names, 0), TRUE_DELTA: dict.fromkeys(names, 0.0)}

    def step(self, action: Any) -> tuple[dict, Reward, bool, bool, dict]:
        names = self._names
        state, t, reward, terminated, truncated, trouble, info, changes = self.ready().step(action)
        if trouble:
            self._warn()
        if self._on_screen:
            self.render()
        flags, deltas, info[TRUE_CHANGE], info[TRUE_DELTA] = [dict(zip(names, x)) for x in changes]  # noqa: B905
        obs = {"state": state, "env_change": flags, "delta_change": deltas, "relative_time": t}
        return obs, Reward(reward, flags, deltas, t), terminated, truncated, info

    def render(self) -> Any:
        """Gymnasium's own picture, which also shows the last action."""
        last = self.instance.last_action
        vars(self.unwrapped).update(lastaction=last, last_u=last if last is None else np.ravel(last)[0])
        return self.env.render()

    def freeze(self, mode: bool = True) -> Self:
        """Hold the parameters still while time runs on."""
        if not isinstance(mode, bool):
            raise TypeError(f"mode must be True or False; got {mode!r}")
        self.instance.freeze(mode)
        return self

    def unfreeze(self) -> Self:
        return self.freeze(False)

    def get_default_params(self) -> dict[str, Any]:
        return default_params(self._id)

    def get_planning_env(self) -> Self:
        """A copy that holds only what the agent may know."""
        self.ready()
        return self._copy(kernels.planning_copy, {})

    def __deepcopy__(self, memo: dict) -> Self:
        return self._copy(kernels.deep_copy, memo)

    def __getstate__(self) -> NoReturn:
        raise TypeError("A wrapper holds compiled code, and cannot be pickled. Make it where it is used")

    def to_native(self, **overrides: Any) -> Env:
        """What `nsjax.make` gives for this wrapper, in JAX's own precision and on its default device.

        Args:
            overrides: keywords of `nsjax.make`, such as `clock`, in place of the wrapper's.
        """
        instance = self.instance
        instance.loans.settle()
        # Drifting parameters start afresh, but a planning copy's start where they are.
        assigned = {
            name: value
            for name, value in instance.state.params.items()
            if (self._is_sim_env or name not in self._names)
            and not np.array_equal(value, instance.native.params.get(name, np.nan))
        }
        params = self._settings["params"] | assigned | overrides.pop("params", {})
        updates = instance.updates.native(0 if instance.salted else None, lasting=True)
        env = make(self._id, updates, **self._settings | {"params": params} | overrides)
        return env.freeze(instance.frozen or (self._is_sim_env and not self.in_sim_change))

    def ready(self) -> Instance:
        if not self.has_reset:
            raise _NotReset("The environment must be reset first")
        return self.instance

    @classmethod
    def stationary(cls, env: gymnasium.Env) -> Self:
        """A wrapper that steps as a plain environment does, from where that stands, and leaves it be."""
        base: Any = env.unwrapped
        wrapper = cls(copy.deepcopy(env), {}, **cls._like_plain(base))
        elapsed = env.has_wrapper_attr("_elapsed_steps") and env.get_wrapper_attr("_elapsed_steps")
        if (position := wrapper._position(base)) is not None:
            wrapper.instance.put(position)
            wrapper.t, wrapper.has_reset = elapsed or 0, True
        return wrapper

    @staticmethod
    def _like_plain(base: Any) -> dict[str, Any]:
        """The keywords that give a wrapper the plain environment's slips and rewards."""
        return {}

    def _options(self, base: Any) -> dict[str, Any]:
        """The keywords of `nsjax.make` that describe `base`, its `params` among them."""
        raise NotImplementedError

    def _position(self, base: Any) -> Any:
        """The numbers that say where `base` is, or `None` before its first reset."""
        raise NotImplementedError

    @staticmethod
    def _attributes(plain: type) -> dict[str, Any]:
        """The live attributes of a base class."""
        raise NotImplementedError

    @staticmethod
    def _info(env: Env, before: State, after: State, figures: Info) -> dict[str, Any]:
        """A step's `info`, but for the ground truth."""
        return figures

    def _as_in_gymnasium(self, dynamics: Dynamics) -> Dynamics:
        """For dynamics that keep their state otherwise than Gymnasium does."""
        return dynamics

    def _blank_base(self, base: Any) -> Any:
        """A plain object like `base`, with no window of its own."""
        twin = object.__new__(live.plain_class(base))
        vars(twin).update(vars(base), screen=None, window_surface=None, clock=None)
        return twin

    def _id_of(self, base: Any) -> str:
        kind = live.plain_class(base)
        if kind.__name__ not in self.ids or not kind.__module__.startswith(("gymnasium.envs.", "nsjax.")):
            takes = ", ".join(self.ids.values()) or "nothing. Write your own environment as an nsjax.Dynamics"
            given = f"{kind.__module__}.{kind.__name__}"
            raise ValueError(f"{type(self).__name__} cannot wrap {given}; it takes {takes}")
        return self.ids[kind.__name__]

    def _built(self, updates: Updates, salt: int | None) -> Env:
        env = make(self._id, updates.native(salt), **self._settings)
        return replace(env, dynamics=self._as_in_gymnasium(env.dynamics))

    def _warn(self) -> None:
        truth = self.instance.state.truth
        for name in filter(truth.refused.get, self._names):
            valid = self.instance.native.dynamics.row(name).valid_range
            message = f"An update of {name} was refused, as it must be {valid}. It keeps its value"
            warnings.warn(message, ConstraintViolationWarning, stacklevel=3)
        if truth.diverged:
            warnings.warn(
                "A transition was not finite, which ended the episode", RuntimeWarning, stacklevel=3
            )

    def _copy(self, kernel: Any, memo: dict) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        own = vars(twin)
        own.update(vars(self), instance=self.instance.forked(kernel), _is_sim_env=True, _on_screen=False)
        own.pop("env", None)
        for name in own.keys() - self._shared:
            own[name] = copy.deepcopy(own[name], memo)
        return twin


def default_params(id: str) -> dict[str, Any]:
    with building():
        dynamics = registry.build(id, {})
        tables = [dynamics, dynamics.offering({"P_left"})] if id == "Bridge-v0" else [dynamics]
        return {row.name: np.asarray(row.default, float).tolist() for x in tables for row in x.parameters}


def _flag(value: Any) -> Any:
    return bool(value) if isinstance(value, int | np.integer | np.bool_) else value
