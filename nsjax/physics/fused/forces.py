"""The smooth forces: `mj_fwdActuation`, `mj_passive` and `mj_rne`."""

import math

import numpy as np

from nsjax import lanes
from nsjax.lanes import Real, Vector, concatenate, is_zero
from nsjax.physics.fused.kinematics import Kinematics, Motion
from nsjax.physics.fused.mechanism import WORLD, Mechanism
from nsjax.physics.fused.spatial import Inertia, Pose, cross_wrench, velocity_at, wrench_at
from nsjax.physics.model import mj


def actuation(mechanism: Mechanism, qpos: Vector, qvel: Vector, ctrl: Vector) -> Vector:
    m = mechanism.nominal
    qfrc = np.zeros(m.nv, object)
    for i, joint in enumerate(m.actuator_trnid[:, 0]):
        dof, gear = m.jnt_dofadr[joint], m.actuator_gear[i, 0]
        terms = np.array([1.0, gear * qpos[m.jnt_qposadr[joint]], gear * qvel[dof]])
        gain, bias = mechanism.actuator_gainprm[i, :3], mechanism.actuator_biasprm[i, :3]
        clamps = m.actuator_ctrllimited[i] and not mechanism.model.disables("CLAMPCTRL")
        control = _limited(ctrl[i], clamps, m.actuator_ctrlrange[i])
        force = control * (gain @ terms if m.actuator_gaintype[i] else gain[0])
        force += bias @ terms if m.actuator_biastype[i] else 0
        qfrc[dof] += gear * _limited(force, m.actuator_forcelimited[i], m.actuator_forcerange[i])
    for joint, dof in enumerate(m.jnt_dofadr):
        qfrc[dof] = _limited(qfrc[dof], m.jnt_actfrclimited[joint], m.jnt_actfrcrange[joint])
    return qfrc


def springs_and_dampers(mechanism: Mechanism, qpos: Vector, qvel: Vector) -> Vector:
    m = mechanism.nominal
    qfrc = -mechanism.dof_damping * qvel
    qfrc[m.jnt_dofadr] -= m.jnt_stiffness * (qpos - m.qpos_spring)[m.jnt_qposadr]
    return qfrc


def body_forces(
    mechanism: Mechanism, kinematics: Kinematics, motion: Motion, inertias: dict[int, Inertia]
) -> Vector:
    """Gravity, Coriolis, centrifugal and fluid forces, by the recursive Newton-Euler algorithm."""
    wrenches = {}
    for link, inertia in inertias.items():
        velocity = motion.velocities[link]
        wrenches[link] = -(
            inertia @ motion.bias_accelerations[link] + cross_wrench(velocity, inertia @ velocity)
        )
    if mechanism.nominal.opt.density > 0 or mechanism.nominal.opt.viscosity > 0:
        for body, centre in enumerate(mechanism.centres):
            if centre.link != WORLD and not is_zero(mechanism.body_mass[body]):
                drag = _fluid(mechanism, body, kinematics.locate(centre), motion.velocities[centre.link])
                wrenches[centre.link] = wrenches[centre.link] + drag

    qfrc = np.zeros(mechanism.nominal.nv, object)
    for link in reversed(mechanism.links):
        dofs = mechanism.dofs(link)
        qfrc[dofs] = kinematics.cdof[dofs] @ wrenches[link]
        if (parent := mechanism.parent(link)) != WORLD:
            wrenches[parent] = wrenches[parent] + wrenches[link]
    return qfrc


def _fluid(mechanism: Mechanism, body: int, centre: Pose, velocity: Vector) -> Vector:
    """MuJoCo's inertia-based model: the drag on a box with the body's mass and inertia."""
    opt, inertia = mechanism.nominal.opt, mechanism.body_inertia[body]
    sides = lanes.sqrt(
        6 * lanes.maximum(inertia.sum() - 2 * inertia, mj.mjMINVAL) / mechanism.body_mass[body]
    )
    second, third, diameter = np.roll(sides, 1), np.roll(sides, 2), sides.sum() / 3
    spin = velocity[:3] @ centre.rotation
    speed = (velocity_at(velocity, centre.position) - opt.wind) @ centre.rotation

    viscous = math.pi * opt.viscosity
    torque = -spin * (viscous * diameter**3 + opt.density / 64 * sides * (second**4 + third**4) * abs(spin))
    force = -speed * (3 * viscous * diameter + opt.density / 2 * second * third * abs(speed))
    return wrench_at(centre.rotation @ force, centre.position) + concatenate(
        [centre.rotation @ torque, np.zeros(3)]
    )


def _limited(x: Real, is_limited: bool, bounds: Vector) -> Real:
    return lanes.clip(x, *bounds) if is_limited else x
