"""Every parameter that a model offers, and the entries of the model that each one sets."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nsjax.domains import FINITE, NON_NEGATIVE, Real
from nsjax.envs.dynamics import Parameter
from nsjax.physics import Model
from nsjax.physics.model import mj
from nsjax.physics.pairs import mixes_by_average, rubbing_geoms

MASS = Real(1e-6, strict=True)


class Entry(NamedTuple):
    """An entry of the model that is `ratio` times a parameter."""

    field: str
    at: tuple[int, ...]
    ratio: float = 1.0


class Knob(NamedTuple):
    row: Parameter
    entries: tuple[Entry, ...]


@functools.lru_cache(maxsize=32)
def knobs(model: Model, scale_inertia: bool) -> dict[str, Knob]:
    row = Parameter("gravity", model.compiled.opt.gravity[2], FINITE, "vertical acceleration, m/s²")
    gravity = Knob(row, (Entry("opt.gravity", (2,)),))
    found = [
        gravity,
        *_masses(model, scale_inertia),
        *_dampings(model),
        *_strengths(model),
        *_frictions(model),
    ]
    return {knob.row.name: knob for knob in found}


def _masses(model: Model, scale_inertia: bool) -> Iterator[Knob]:
    m = model.compiled
    for body in np.flatnonzero(MASS.contains(m.body_mass) & (m.body_treeid >= 0)).tolist():
        name, mass = model.name("body", body), m.body_mass[body]
        inertias = [
            Entry("body_inertia", (body, axis), m.body_inertia[body, axis] / mass) for axis in range(3)
        ]
        row = Parameter(f"{name}_mass", mass, MASS, f"mass of {name}, kg")
        yield Knob(row, (Entry("body_mass", (body,)), *inertias * scale_inertia))


def _dampings(model: Model) -> Iterator[Knob]:
    m = model.compiled
    for joint in range(m.njnt):
        name, dofs = model.name("joint", joint), np.flatnonzero(m.dof_jntid == joint).tolist()
        row = Parameter(f"{name}_damping", m.dof_damping[dofs[0]], NON_NEGATIVE, f"damping of {name}")
        yield Knob(row, tuple(Entry("dof_damping", (dof,)) for dof in dofs))


def _strengths(model: Model) -> Iterator[Knob]:
    m = model.compiled
    for actuator in np.flatnonzero(model.affine_actuators).tolist():
        name, joint = model.name("actuator", actuator), m.actuator_trnid[actuator, 0]
        on_it = (m.actuator_trntype == int(mj.mjtTrn.mjTRN_JOINT)) & (m.actuator_trnid[:, 0] == joint)
        if not m.actuator(actuator).name and on_it[actuator] and on_it.sum() == 1:
            name = model.name("joint", joint)
        entries = tuple(
            Entry(field, (actuator, term), ratio)
            for field in ("actuator_gainprm", "actuator_biasprm")
            for term, ratio in enumerate(getattr(m, field)[actuator, :3])
            if ratio
        )
        yield Knob(
            Parameter(f"{name}_strength", 1.0, NON_NEGATIVE, f"factor on the force of {name}"), entries
        )


def _frictions(model: Model) -> Iterator[Knob]:
    for geom in rubbing_geoms(model) if mixes_by_average(model) else ():
        name, friction = model.name("geom", geom), model.compiled.geom_friction[geom, 0]
        if friction > 0:
            row = Parameter(f"{name}_friction", friction, NON_NEGATIVE, f"sliding friction of {name}")
            yield Knob(row, (Entry("geom_friction_scale", (geom,), 1 / friction),))
