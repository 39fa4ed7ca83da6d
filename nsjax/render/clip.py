"""One instance's steps, taken from a state or a trajectory, checked, and brought to the host."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np

from nsjax.core.env import Env
from nsjax.core.rollout import Trajectory
from nsjax.core.state import State
from nsjax.envs.dynamics import as_arrays
from nsjax.errors import invalid
from nsjax.numerics import is_traced

RECORD_ADVICE = 'pass record=["physical", "params"] to nsjax.rollout'


class Clip(NamedTuple):
    """NumPy arrays, `[steps, ...]`. `params` has every parameter."""

    physical: Any
    params: dict[str, np.ndarray]
    steps: int

    @classmethod
    def of_state(cls, env: Env, state: State) -> Self:
        _check("state", state, State, "the first value from reset or step", env)
        if np.ndim(state.t):
            raise ValueError(
                f"state holds a batch of shape {state.t.shape}; pick one with "
                "jax.tree.map(lambda x: x[i], state)"
            )
        physical, params = jax.tree.map(
            lambda x: np.asarray(x)[None], (state.physical, as_arrays(state.params))
        )
        return cls(physical, _every_parameter(env, params, 1), 1)

    @classmethod
    def of_run(cls, env: Env, run: Trajectory, instance: Any) -> Self:
        _check("run", run, Trajectory, "the result of nsjax.rollout", env)
        if run.physical is None:
            raise ValueError(f"run.physical was not recorded; {RECORD_ADVICE}")
        recorded = run.params or {}
        if missing := [name for name in env.drift if name not in recorded]:
            raise ValueError(f"run.params was not recorded for {', '.join(missing)}; {RECORD_ADVICE}")
        shape = np.shape(jax.tree.leaves(run.physical)[0])
        if len(shape) < 2 or not shape[0]:
            raise invalid(
                "The shape of run.physical", shape, "[num_steps, num_envs, ...], with a step or more"
            )
        steps, num_envs = shape[:2]
        if isinstance(instance, jax.Array | np.ndarray | np.generic) and not is_traced(instance):
            instance = instance.tolist()
        if type(instance) is not int or not 0 <= instance < num_envs:
            raise invalid("instance", instance, f"a whole number from 0 to {num_envs - 1}")
        physical, params = jax.tree.map(lambda x: np.asarray(x[:, instance]), (run.physical, recorded))
        return cls(physical, _every_parameter(env, params, steps), steps)

    def at(self, step: int) -> tuple[dict[str, Any], Any]:
        """The parameters and the physical state."""
        return jax.tree.map(lambda x: x[step], (self.params, self.physical))


def _check(name: str, value: Any, kind: type, valid: str, env: Env) -> None:
    if not isinstance(env, Env):
        raise ValueError(f"env must be the result of nsjax.make; got {type(env).__name__}")
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be {valid}; got {type(value).__name__}")
    if is_traced(value):
        raise ValueError(f"{name} is traced; render outside jit and vmap")


def _every_parameter(env: Env, recorded: dict[str, np.ndarray], steps: int) -> dict[str, np.ndarray]:
    """What was not recorded does not drift, so it stands at its starting value."""
    constant = {name: np.broadcast_to(value, (steps, *value.shape)) for name, value in env.params.items()}
    for name, values in recorded.items():
        if name not in constant:
            raise ValueError(f"{type(env.dynamics).__name__} has no {name!r}; is env the one that was run?")
        if values.shape != constant[name].shape:
            raise invalid(f"The shape of one instance's {name}", values.shape, str(constant[name].shape))
    return constant | recorded
