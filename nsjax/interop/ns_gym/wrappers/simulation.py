"""A robot's compiled state in Gymnasium's `MjModel` and `MjData`, and changes to those taken back."""

import copy
import functools
from collections.abc import Callable, Collection, Iterator, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from nsjax.envs import registry
from nsjax.envs.robots.knobs import Knob
from nsjax.errors import invalid
from nsjax.interop.ns_gym.place import building
from nsjax.interop.ns_gym.wrappers import live
from nsjax.physics.model import mj

_PHYSICAL = (
    *(f"opt.{name}" for name in ("gravity", "wind", "timestep", "density", "viscosity", "integrator")),
    *(f"body_{name}" for name in ("mass", "inertia", "pos", "quat", "ipos")),
    *(f"geom_{name}" for name in ("friction", "size", "pos", "quat", "solref", "solimp", "margin")),
    *(f"dof_{name}" for name in ("damping", "armature", "frictionloss")),
    *(f"jnt_{name}" for name in ("range", "stiffness")),
    *(f"actuator_{name}" for name in ("gear", "gainprm", "biasprm", "ctrlrange", "forcerange")),
)
"""The fields of a model in which a change is noticed."""
_model_fields = attrgetter(*_PHYSICAL)
_data_fields = attrgetter("qpos", "qvel", "qfrc_applied", "xfrc_applied")


def starting_values(id: str, options: dict[str, Any], tuned: Collection[str], model: Any) -> dict[str, float]:
    robot: Any = registry.build(id, options).offering(tuned)
    return _changed(robot, {}, model)


@functools.cache
def accessors(id: str, name: str) -> tuple[Callable[[Any], float], Callable[[Any, float], None]]:
    """What reads a parameter from a base environment's model, and what writes it."""
    with building():
        robot: Any = registry.build(id, {}).offering({name})

    def read(base: Any) -> float:
        array, at, ratio = next(_places(base.model, robot.offered[name]))
        return float(array[at] / ratio)

    return read, lambda base, value: _write(robot, {name: value}, base.model)


def _knobs(robot: Any) -> dict[str, Knob]:
    """Every parameter once, under the name that the table has for it, if any."""
    offered, names = robot.offered, {}
    for name in (*offered, *(row.name for row in robot.parameters)):
        names[offered[name].entries] = name
    return {name: offered[name] for name in names.values()}


def _places(model: Any, knob: Knob) -> Iterator[tuple[np.ndarray, tuple[int, ...], float]]:
    """The array, the index and the ratio of each entry that a parameter sets."""
    for field, at, ratio in knob.entries:
        if field == "geom_friction_scale":
            field, at, ratio = "geom_friction", (*at, 0), 1.0
        yield attrgetter(field)(model), at, ratio


def _write(robot: Any, params: Mapping[str, Any], model: Any) -> None:
    offered = robot.offered
    for name, value in params.items():
        for array, at, ratio in _places(model, offered[name]):
            array[at] = value * ratio


def _changed(robot: Any, params: Mapping[str, Any], model: Any) -> dict[str, float]:
    """The parameters in which `model` differs from `params`. Raises if it differs in anything else."""
    expected, changed = copy.copy(robot.model), {}
    _write(robot, params, expected)
    for name, knob in _knobs(robot).items():
        for (given, at, ratio), (own, *_) in zip(_places(model, knob), _places(expected, knob), strict=True):
            if given[at] != own[at]:
                changed[name] = given[at] / ratio
    _write(robot, changed, expected)
    for field, given, own in zip(_PHYSICAL, _model_fields(model), _model_fields(expected), strict=True):
        if not np.allclose(given, own, rtol=1e-12, atol=0, equal_nan=True):
            raise ValueError(f"Cannot honour that change to model.{field}: make it in the file, as xml_file")
    return changed


def _publish(base: Any) -> tuple[Any, Any]:
    instance, model, data = live.instance_of(base), vars(base)["model"], vars(base)["data"]
    state, robot, masses = instance.state, instance.native.dynamics, model.body_mass.copy()
    _write(robot, state.params, model)
    if (masses != model.body_mass).any():
        mj.mj_setConst(model, data)
    data.qpos[:], data.qvel[:], data.time = state.physical.qpos, state.physical.qvel, state.t * robot.dt
    if (action := instance.last_action) is not None:
        data.ctrl[:] = action
    mj.mj_forward(model, data)
    if state.physical.cfrc_ext is not None:
        data.cfrc_ext[:] = state.physical.cfrc_ext
    return model, data


def _collect(base: Any, pair: tuple[Any, Any]) -> None:
    instance, (model, data) = live.instance_of(base), pair
    if data.qfrc_applied.any() or data.xfrc_applied.any():
        raise ValueError("Cannot honour data.qfrc_applied or data.xfrc_applied, as the step is compiled")
    if changed := _changed(instance.native.dynamics, instance.state.params, model):
        instance.set_params(changed)
    given, own = (np.concatenate([x.qpos, x.qvel]) for x in (data, instance.state.physical))
    if not np.isfinite(given).all():
        raise invalid("qpos and qvel", given, "finite")
    if (given != own).any():
        instance.put(given)


def _digest(pair: tuple[Any, Any]) -> list[bytes]:
    return [np.asarray(field).tobytes() for field in (*_model_fields(pair[0]), *_data_fields(pair[1]))]


_SIMULATION = live.Live(_publish, _collect, _digest, lasting=True)


def _published(name: str) -> property:
    def read(base: Any) -> Any:
        _SIMULATION.__get__(base)
        return vars(base)[name]

    return property(read)


ATTRIBUTES = {name: _published(name) for name in ("model", "data", "mujoco_renderer")} | {
    "frame_skip": live.fixed("frame_skip", "the step is compiled")
}
