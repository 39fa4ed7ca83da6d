"""What a model may have for the fused step to simulate all of it."""

from collections.abc import Iterator

import numpy as np

from nsjax.physics.fused.colliders import COLLIDERS
from nsjax.physics.fused.collision import families
from nsjax.physics.fused.mechanism import Mechanism
from nsjax.physics.model import Model, mj
from nsjax.physics.pairs import Pair, contact_pairs, mixes_by_average, touching_geoms, touching_types

# The code grows with each of these. Past them it compiles too slowly, or runs no faster than C MuJoCo.
MOST_DOFS, MOST_PAIRS, MOST_FAMILIES = 32, 500, 64

# Each of these is absent from a model in which its fields are all zero.
_FEATURES = {
    "equality constraints": ["neq"],
    "joint friction": ["dof_frictionloss"],
    "tendon forces": [
        f"tendon_{field}"
        for field in (
            "limited",
            "stiffness",
            "stiffnesspoly",
            "damping",
            "dampingpoly",
            "armature",
            "frictionloss",
        )
    ]
    + ["ncap"],
    "nonlinear springs or dampers": ["jnt_stiffnesspoly", "dof_dampingpoly"],
    "gravity compensation": ["body_gravcomp"],
    "ellipsoid fluid forces": ["geom_fluid"],
    "adhesion": ["geom_adhesion", "pair_adhesion"],
    "moving surfaces": ["geom_surfacevel"],
    "mocap bodies": ["nmocap"],
    "flexes": ["nflex"],
    "plugins": ["nplugin"],
    "actuator dynamics": ["na", "actuator_dyntype"],
    "actuator armature or damping": ["actuator_armature", "actuator_damping", "actuator_dampingpoly"],
}

# Flags that change no physics, or that are honoured.
_KNOWN_FLAGS = {
    *("CONTACT", "FILTERPARENT", "REFSAFE", "CLAMPCTRL", "EULERDAMP", "WARMSTART", "SENSOR", "MIDPHASE"),
    *("AUTORESET", "NATIVECCD", "MULTICCD", "ISLAND", "ENERGY", "FWDINV", "INVDISCRETE"),
}


def missing_features(model: Model) -> Iterator[str]:
    m = model.compiled
    yield from (name for name, fields in _FEATURES.items() if any(np.any(getattr(m, x)) for x in fields))
    yield from model.state_beyond_reach()
    yield from _options(model)
    yield from _joints(model)
    yield from _actuators(model)
    yield from (f"{'-'.join(types)} contacts" for types in touching_types(model) if types not in COLLIDERS)
    if m.nv > MOST_DOFS:
        yield f"room for more than {MOST_DOFS} degrees of freedom"
    if len(touching_geoms(model)) > MOST_PAIRS:
        yield f"room for more than {MOST_PAIRS} pairs of geoms that can touch"
        return
    yield from (feature for pair in contact_pairs(model) for feature in _contacts(model, pair))
    if len(families(Mechanism(model, {}))) > MOST_FAMILIES:
        yield f"room for more than {MOST_FAMILIES} pairs of limbs that can touch"


def _options(model: Model) -> Iterator[str]:
    opt = model.compiled.opt
    if not (model.uses_rk4 or opt.integrator == mj.mjtIntegrator.mjINT_EULER):
        yield f"the {mj.mjtIntegrator(opt.integrator).name.removeprefix('mjINT_').lower()} integrator"
    if opt.noslip_iterations:
        yield "the no-slip solver"
    if opt.disableactuator:
        yield "disabled actuator groups"
    for bits, flags in ((opt.disableflags, mj.mjtDisableBit), (opt.enableflags, mj.mjtEnableBit)):
        for name, flag in flags.__members__.items():
            _, _, name = name.partition("_")
            if name and bits & int(flag) and name not in _KNOWN_FLAGS:
                yield f"the {name.lower()} flag"


def _joints(model: Model) -> Iterator[str]:
    m = model.compiled
    limited = m.jnt_limited.astype(bool)
    if (m.jnt_type == int(mj.mjtJoint.mjJNT_BALL)).any():
        yield "ball joints"
    if m.jnt_stiffness[m.jnt_type == int(mj.mjtJoint.mjJNT_FREE)].any():
        yield "springs on free joints"
    if (np.ptp(m.jnt_range, axis=1) < 2 * m.jnt_margin)[limited].any():
        yield "joint margins that overlap"
    yield from _softness(m.jnt_solref[limited], m.jnt_solimp[limited])


def _actuators(model: Model) -> Iterator[str]:
    m = model.compiled
    scalar_joints = np.flatnonzero(m.jnt_type >= int(mj.mjtJoint.mjJNT_SLIDE))
    on_joints = m.actuator_trntype == int(mj.mjtTrn.mjTRN_JOINT)
    if not (on_joints & np.isin(m.actuator_trnid[:, 0], scalar_joints)).all():
        yield "actuators on anything but a hinge or a slide"
    if not model.affine_actuators.all():
        yield "actuators whose gain or bias is not affine"


def _contacts(model: Model, pair: Pair) -> Iterator[str]:
    if pair.condim > 3:
        yield "torsional or rolling friction"
    if pair.condim > 1 and model.compiled.opt.cone != mj.mjtCone.mjCONE_PYRAMIDAL:
        yield "elliptic friction cones"
    if pair.condim > 1 and pair.friction[0] != pair.friction[1]:
        yield "anisotropic friction"
    if pair.gap:
        yield "contact gaps"
    if not mixes_by_average(model):
        yield "solmix in series"
    yield from _softness(pair.solref, pair.solimp)


def _softness(solref: np.ndarray, solimp: np.ndarray) -> Iterator[str]:
    if not np.isin(solimp[..., 4], (1, 2)).all():
        yield "a solimp power other than 1 or 2"
    if ((solref[..., 0] > 0) != (solref[..., 1] > 0)).any():
        yield "a solref of mixed signs"
