"""Building an environment, and refusing bad input while that can still raise."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, get_args

import equinox as eqx
import jax
import jax.numpy as jnp

from nsjax.core.drifting import allowed
from nsjax.core.env import Env, Level
from nsjax.core.monitor import Monitor
from nsjax.domains import Whole
from nsjax.drift import Situation, Track, Update
from nsjax.envs import registry
from nsjax.envs.dynamics import Dynamics, Fixed, Parameter, Params
from nsjax.errors import check_choice, check_flag, check_mapping, invalid
from nsjax.numerics import every, is_traced, on_device, on_host, select
from nsjax.random import Rng
from nsjax.settings import well_formed


def make(
    id: str | Dynamics,
    drift: Mapping[str, Update] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    change_notification: bool = False,
    delta_change_notification: bool = False,
    monitor: Monitor | Mapping[str, Monitor] | None = None,
    in_sim_change: bool = False,
    persistent_params: bool = False,
    clock: Literal["episode", "lifetime"] = "episode",
    plan_with: Literal["initial", "current"] | None = None,
    max_episode_steps: Any = None,
    **options: Any,
) -> Env:
    """Build a non-stationary environment. Numbers may be traced, so `vmap` over `make` sweeps them.

    Args:
        id: a registered id such as "CartPole-v1", or your own `Dynamics`.
        drift: an update for each parameter that changes.
        params: starting values, in place of the defaults.
        change_notification: tell the agent which parameters changed (level basic).
        delta_change_notification: tell it by how much, too (level detailed).
        monitor: makes notifications imperfect, for all drifting parameters or by name.
        in_sim_change: let planning models drift by the true law.
        persistent_params: keep values from one episode to the next, while `t` restarts.
        clock: "lifetime" keeps the values and the schedulers' clock.
        plan_with: the values in a planning model. By default "current" at level detailed, else "initial".
        max_episode_steps: the time limit, in place of the environment's own. `math.inf` lifts it.
        **options: the environment's own, such as `map_name` or `backend`.
    """
    by_name = "a dictionary whose keys are parameter names"
    drift, params = check_mapping("drift", drift, by_name), check_mapping("params", params, by_name)
    dynamics = _dynamics(id, options).offering({*drift, *params})
    named = {row.name: row.default for row in dynamics.reward_parameters if row.name in drift}
    start, start_is_valid = _starting_values(dynamics, named | params)
    drift = {name: _checked_update(dynamics, dynamics.row(name), drift[name], start[name]) for name in drift}
    level, monitors = _level(change_notification, delta_change_notification), _monitors(monitor, drift)
    if plan_with is None:
        plan_with = "current" if level == "detailed" else "initial"
    if max_episode_steps is None:
        max_episode_steps = dynamics.max_episode_steps or math.inf
    limit = Whole(1, endless=True).parse("max_episode_steps", max_episode_steps)
    return Env(
        dynamics=dynamics,
        drift=drift,
        params=start,
        monitors=monitors,
        max_episode_steps=limit,
        frozen=on_device(False),
        well_formed=on_device(
            every([start_is_valid, on_host(limit) > 0, well_formed((dynamics, drift, monitors))])
        ),
        watched=tuple(sorted(drift)),
        notification=level,
        plan_with=check_choice("plan_with", plan_with, ("initial", "current")),
        in_sim_change=check_flag("in_sim_change", in_sim_change),
        persistent_params=check_flag("persistent_params", persistent_params),
        clock=check_choice("clock", clock, ("episode", "lifetime")),
    )


def with_drift(env: Env, drift: Mapping[str, Update]) -> Env:
    """`env` made again, with these updates beside its own or in their place."""
    return make(
        env.dynamics,
        env.drift | dict(drift),
        params={name: value for name, value in env.params.items() if not isinstance(value, Fixed)},
        **notified(env.notification),
        monitor=env.monitors,
        in_sim_change=env.in_sim_change,
        persistent_params=env.persistent_params,
        clock=env.clock,
        plan_with=env.plan_with,
        max_episode_steps=env.max_episode_steps,
    )


def notified(level: str) -> dict[str, Any]:
    """The keywords of `make` for a notification level."""
    check_choice("notification", level, get_args(Level))
    return {"change_notification": level != "none", "delta_change_notification": level == "detailed"}


def _dynamics(id: str | Dynamics, options: dict[str, Any]) -> Dynamics:
    if not isinstance(id, Dynamics):
        keywords = [name for name in inspect.signature(make).parameters if name not in ("id", "options")]
        id = registry.build(id, options, keywords)
    elif options:
        raise ValueError(
            f"Unknown keywords {', '.join(options)}; give a Dynamics its options when you build it"
        )
    return _with_array_leaves(id)


def _monitors(given: Any, drift: Mapping[str, Update]) -> dict[str, Monitor]:
    valid = "a Monitor, or a dictionary of them by parameter"
    monitors = (
        dict.fromkeys(drift, given) if isinstance(given, Monitor) else check_mapping("monitor", given, valid)
    )
    for name, monitor in monitors.items():
        check_choice("drifting parameter in monitor", name, drift)
        if not isinstance(monitor, Monitor):
            raise invalid("monitor", given, valid)
    return monitors


def _level(change_notification: bool, delta_change_notification: bool) -> Level:
    basic = check_flag("change_notification", change_notification)
    detailed = check_flag("delta_change_notification", delta_change_notification)
    if detailed and not basic:
        raise ValueError("delta_change_notification=True needs change_notification=True")
    return "detailed" if detailed else "basic" if basic else "none"


def _starting_values(dynamics: Dynamics, given: dict[str, Any]) -> tuple[Params, Any]:
    """The values, and whether they are valid. Traced ones that are not give way to the defaults."""
    start = dynamics.parse(given)
    values = on_host(start)
    verdicts = allowed(dynamics.all_parameters, values, values)
    for row in dynamics.parameters:
        if row.at_most and not is_traced(verdicts[row.name]) and not verdicts[row.name]:
            raise invalid(
                row.name, values[row.name], f"at most {row.at_most}, which is {values[row.at_most]:g}"
            )
    valid = every(verdicts.values())
    rewards = {row.name: row.default for row in dynamics.reward_parameters if row.name in given}
    return select(valid, start, dynamics.parse(rewards)) if is_traced(valid) else start, valid


def _checked_update(dynamics: Dynamics, row: Parameter, update: Any, start: jax.Array) -> Update:
    name = f"drift[{row.name!r}]"
    if not isinstance(update, Update):
        raise invalid(name, update, "an update, such as IncrementUpdate(ContinuousScheduler(), k=0.1)")
    mismatch = f"{name}: {type(update).__name__} does not fit {row.name}, which is {row.domain}"
    if update.ndim != start.ndim:
        raise ValueError(f"{mismatch}; use a {'distribution' if start.ndim else 'scalar'} update")
    update = _with_array_leaves(update)

    def trial(update: Update, value: jax.Array) -> tuple[jax.Array, jax.Array]:
        track = Track.at(value, jax.tree.map(jnp.asarray, update.initial_memory(value)))
        space = dynamics.observation_space
        situation = Situation(jnp.zeros(space.shape, space.dtype), jnp.int32(0), jnp.int32(0))
        proposed, fired = update(replace(track, situation=situation), jnp.int32(0), Rng.fixed())
        return proposed.value, fired

    try:
        value, fired = jax.eval_shape(trial, update, start)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{mismatch}: {error}") from error
    if value.shape != start.shape or fired.shape != ():
        raise ValueError(f"{mismatch}: it gives shape {value.shape}, and its scheduler {fired.shape}")
    return update


def _with_array_leaves(module: Any) -> Any:
    """Python numbers in a user's class become arrays, so that changing one compiles nothing."""
    return jax.tree.map(
        lambda leaf: on_device(leaf) if eqx.is_array_like(leaf) and not isinstance(leaf, jax.Array) else leaf,
        module,
    )
