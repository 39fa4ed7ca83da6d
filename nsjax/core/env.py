"""The non-stationary environment: dynamics, drift, notification and the time limit."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from nsjax.core.drifting import apply_drift
from nsjax.core.monitor import Monitor
from nsjax.core.state import Observation, State, Step, Truth
from nsjax.drift import Track, Update
from nsjax.envs.dynamics import Dynamics, Params
from nsjax.envs.tabular import Tabular
from nsjax.errors import invalid
from nsjax.numerics import all_finite, computed_once, is_traced, on_device, real, select, varying_like
from nsjax.random import Rng, Words, seed_from
from nsjax.settings import Module
from nsjax.spaces import Space

Level = Literal["none", "basic", "detailed"]

# Fast when called from Python, and no boundary inside the caller's own `jit`.
_compiled = partial(jax.jit, inline=True)


class Env(Module):
    """An environment, built by `nsjax.make`. It is a pytree, and its methods are pure.

    Attributes:
        dynamics: the stationary MDP.
        drift: the update of each drifting parameter.
        params: the starting value of every parameter.
        monitors: for each parameter whose notifications are imperfect.
        frozen: whether drift is held still.
        well_formed: false if a setting was invalid but traced. Nothing drifts then.
        watched: the keys of the notifications.
    """

    dynamics: Dynamics
    drift: dict[str, Update]
    params: Params
    monitors: dict[str, Monitor]
    max_episode_steps: Array
    frozen: Array
    well_formed: Array
    watched: tuple[str, ...] = eqx.field(static=True)
    notification: Level = eqx.field(static=True)
    plan_with: Literal["initial", "current"] = eqx.field(static=True)
    in_sim_change: bool = eqx.field(static=True)
    persistent_params: bool = eqx.field(static=True)
    clock: Literal["episode", "lifetime"] = eqx.field(static=True)

    @property
    def action_space(self) -> Space:
        return self.dynamics.action_space

    @property
    def observation_space(self) -> Space:
        """The space of `obs.state`."""
        return self.dynamics.observation_space

    @property
    def keeps_values(self) -> bool:
        """Whether drift outlives episodes."""
        return self.persistent_params or self.clock == "lifetime"

    @property
    def reactive(self) -> bool:
        """Whether what the agent does can change the drift path."""
        return any(update.reactive for update in self.drift.values())

    @_compiled
    def reset(self, key: Array) -> tuple[State, Step]:
        """Begin an instance's life, with its first episode. `key` fixes all that is random in it."""
        state = self._begin(seed_from(key), episode=jnp.int32(0), params=self.params)
        return state, self._report(state, reward=0)

    @_compiled
    def next_episode(self, state: State) -> tuple[State, Step]:
        """Begin the instance's next episode, keeping what `persistent_params` and the clock say to keep."""
        self._check_state(state)
        restored = {} if self.keeps_values else {name: self.params[name] for name in self.drift}
        fresh = replace(self._begin(state.seed, state.episode + 1, state.params | restored), age=state.age)
        if self.keeps_values:
            fresh = replace(fresh, residuals=state.residuals, memories=state.memories)
            if state.reports:
                quiet = {"changed": jnp.bool(False), "delta": real(0)}
                kept = {name: report._replace(**quiet) for name, report in state.reports.items()}
                fresh = replace(fresh, reports=varying_like(kept, fresh))
        return fresh, self._report(fresh, reward=0)

    def step(self, state: State, action: Any, rng: Rng | None = None) -> tuple[State, Step]:
        """Update the parameters at `t`, make the transition under the new values, and count `t + 1`.

        It never resets. Once an episode has ended, the physical state stands still and steps pay nothing.
        The transition draws from `rng` if one is given, and else from the instance's own stream.
        """
        if isinstance(action, list | tuple):
            action = on_device(action) if is_traced(action) else np.asarray(action)
        if not isinstance(action, Array):
            given = np.asarray(action)
            if given.dtype.kind not in "biuf" or not self.action_space.accepts(given):
                raise invalid("action", action, str(self.action_space))
        return self._step(state, action, rng)

    def observe(self, state: State) -> Observation:
        """The observation that came with `state`."""
        level, reports = self.notification, state.reports or {}
        changed = state.truth.changed | {name: report.changed for name, report in reports.items()}
        delta = state.truth.delta | {name: report.delta for name, report in reports.items()}
        return Observation(
            state=self.dynamics.observe(state.physical),
            env_change={
                name: changed[name].astype(jnp.int32) if level != "none" else jnp.int32(0)
                for name in self.watched
            },
            delta_change={name: delta[name] if level == "detailed" else real(0) for name in self.watched},
            relative_time=state.t,
            action_mask=self.dynamics.action_mask(state.physical),
        )

    def random_action(self, rng: Rng, state: State) -> Array:
        """A uniform draw from the legal actions."""
        return self.dynamics.random_action(state.physical, rng)

    def tabular(self, user: str) -> Tabular:
        """The dynamics, for a `user` that needs their exact model."""
        if not isinstance(self.dynamics, Tabular):
            raise ValueError(
                f"{user} needs Tabular dynamics, such as a grid; got {type(self.dynamics).__name__}"
            )
        return self.dynamics

    def ended(self, state: State) -> Array:
        """Whether the episode has terminated or been truncated."""
        return state.terminated | (state.t >= self.max_episode_steps)

    def freeze(self, mode: ArrayLike = True) -> Self:
        """A copy that holds the parameters still while time runs on. It steps the same states."""
        if not (isinstance(mode, bool) or (getattr(mode, "dtype", None) == np.bool_ and jnp.ndim(mode) == 0)):
            raise invalid("mode", mode, "True or False")
        return replace(self, frozen=on_device(mode))

    def unfreeze(self) -> Self:
        return self.freeze(False)

    @_compiled
    def planning_model(self, state: State) -> "PlanningModel":
        """A simulator at `state` that holds only what the agent may know."""
        self._check_state(state)
        drift = self.drift if self.in_sim_change else {}
        reported = {name: report.value for name, report in (state.reports or {}).items()}
        hidden = reported if self.plan_with == "current" else self.params
        obs, blank = self.observe(state), self._quiet_truth()
        dynamics, physical = self.dynamics.for_planners(state.physical, state.params | hidden)
        known = replace(
            state,
            physical=physical,
            params=state.params | hidden,
            truth=blank._replace(
                changed={name: flag.astype(bool) for name, flag in obs.env_change.items()},
                delta=obs.delta_change,
            ),
            residuals={name: jnp.zeros_like(self.params[name]) for name in drift},
            memories={name: state.memories[name] for name in drift},
            seed=(jnp.uint32(0), jnp.uint32(0)),
            reports=None,
        )
        env = replace(
            self, dynamics=dynamics, drift=drift, monitors={}, frozen=jnp.bool(False), plan_with="current"
        )
        return PlanningModel(env, known)

    def _check_state(self, state: State) -> None:
        if not isinstance(state, State):
            raise ValueError(f"state must be the first value from reset or step; got {type(state).__name__}")
        if jnp.ndim(state.t):
            raise ValueError(
                f"state holds a batch of shape {state.t.shape}; map the call over it with jax.vmap"
            )
        if state.memories.keys() != self.drift.keys():
            raise ValueError(
                f"state drifts in {sorted(state.memories)}, but this environment in {sorted(self.drift)}"
            )
        if (state.reports or {}).keys() != self.monitors.keys():
            raise ValueError("state is of an environment with other monitors")

    def _begin(self, seed: Words, episode: Array, params: Params) -> State:
        zero = jnp.int32(0)
        law = Rng(seed, (episode, zero), "law")
        state = State(
            physical=self.dynamics.reset(params, Rng(seed, (episode, zero), "reset")),
            params=params,
            t=zero,
            age=zero,
            episode=episode,
            terminated=jnp.bool(False),
            truth=self._quiet_truth(),
            residuals={name: jnp.zeros_like(params[name]) for name in self.drift},
            memories={
                name: jax.tree.map(on_device, update.drawn_memory(params[name], law.child(name)))
                for name, update in self.drift.items()
            },
            seed=seed,
            reports={name: monitor.first(params[name]) for name, monitor in self.monitors.items()} or None,
        )
        return varying_like(state, (state, self))

    @_compiled
    def _step(self, state: State, action: ArrayLike, chance: Rng | None) -> tuple[State, Step]:
        self._check_state(state)
        # The counters leave out all that the agent can affect, so a key gives one path whatever it does.
        episode, time = (0, state.age) if self.clock == "lifetime" else (state.episode, state.t)
        rng, active = Rng(state.seed, (episode, time), "drift"), ~self.frozen & self.well_formed
        state = replace(state, truth=self._quiet_truth())
        state = apply_drift(self.drift, self.dynamics, state, time, rng, active)
        state = self._monitored(state, Rng(state.seed, (episode, time), "monitor"))

        space = self.action_space
        action = space.cast(action)
        moved, reward, terminated = self.dynamics.step(
            state.params, state.physical, space.mend(action), chance or state.stream("transition")
        )
        moved, reward = computed_once(moved), real(reward)

        running, finite = ~self.ended(state), computed_once(all_finite((moved, reward)))
        state = replace(
            state,
            physical=select(running & finite, moved, state.physical),
            t=state.t + 1,
            age=state.age + 1,
            terminated=state.terminated | (running & (terminated | ~finite)),
            truth=state.truth._replace(
                diverged=running & ~finite, invalid_input=~(space.accepts(action) & self.well_formed)
            ),
        )
        state = varying_like(state, state)
        return state, self._report(state, jnp.where(running & finite, reward, 0))

    def _monitored(self, state: State, rng: Rng) -> State:
        reports = {}
        for name, monitor in self.monitors.items():
            y, domain = Track.at(state.params[name], state.memories[name]), self.dynamics.row(name).domain
            reports[name] = monitor.next(
                state.reports[name],
                state.truth.changed[name],
                y,
                self.drift[name],
                domain,
                state.age,
                rng.child(name),
            )
        return replace(state, reports=reports or None)

    def _quiet_truth(self) -> Truth:
        no: dict[str, Any] = dict.fromkeys(self.watched, jnp.bool(False))
        return Truth(no, dict.fromkeys(self.watched, real(0)), no, jnp.bool(False), ~self.well_formed)

    def _report(self, state: State, reward: ArrayLike) -> Step:
        return Step(self.observe(state), real(reward), state.terminated, state.t >= self.max_episode_steps)


class PlanningModel(Module):
    """What a planner is given: an environment and a state, both without what the agent may not know."""

    env: Env
    state: State

    @property
    def deterministic(self) -> bool:
        return self.env.dynamics.deterministic and not self.env.drift

    @property
    def running(self) -> Array:
        """Whether there is anything left to plan."""
        return ~self.env.ended(self.state)

    def step(self, key: Array | Rng, state: State, action: Any) -> tuple[State, Step]:
        """As `Env.step`, with all that is random drawn from `key`."""
        # A child stream, so that even the key of the real run does not replay the real future.
        rng = (key if isinstance(key, Rng) else Rng(seed_from(key))).child("model")
        moved, step = self.env.step(replace(state, seed=rng.words()), action)
        return replace(moved, seed=state.seed), step
