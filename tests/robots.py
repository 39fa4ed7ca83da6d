"""Gymnasium's robots on C MuJoCo, with parameters set by hand, as the reference for nsjax's."""

import functools
import warnings
from dataclasses import replace
from typing import NamedTuple

import gymnasium
import jax
import mujoco
import numpy as np
from helpers import ALWAYS, KEY

import nsjax
from nsjax.drift import IncrementUpdate
from nsjax.physics import READINGS, RobotState

_HUMANOID = """gravity=-9.81 torso_mass=8.907 lwaist_mass=2.262 pelvis_mass=6.616 right_thigh_mass=4.752
    left_thigh_mass=4.752 right_shin_mass=2.756 left_shin_mass=2.756 right_foot_mass=1.767
    left_foot_mass=1.767 right_upper_arm_mass=1.661 left_upper_arm_mass=1.661 right_lower_arm_mass=1.23
    left_lower_arm_mass=1.23 floor_friction=1 right_knee_damping=1 left_knee_damping=1
    right_elbow_damping=1 left_elbow_damping=1"""
_TABLES = {
    "Ant-v5": "gravity=-9.81 torso_mass=0.3272 floor_friction=1",
    "HalfCheetah-v5": """gravity=-9.81 torso_mass=6.25 bthigh_mass=1.544 bshin_mass=1.587 bfoot_mass=1.095
        fthigh_mass=1.438 fshin_mass=1.201 ffeet_mass=0.8845 floor_friction=0.4 bthigh_damping=6
        bshin_damping=4.5 bfoot_damping=3 fthigh_damping=4.5 fshin_damping=3 ffeet_damping=1.5""",
    "Hopper-v5": """gravity=-9.81 torso_mass=3.665 thigh_mass=4.058 leg_mass=2.781 foot_mass=5.316
        floor_friction=1 thigh_joint_damping=1 leg_joint_damping=1 foot_joint_damping=1""",
    "Humanoid-v5": _HUMANOID,
    "HumanoidStandup-v5": _HUMANOID,
    "InvertedPendulum-v5": "gravity=-9.81 pole_mass=5.019 cart_mass=10.47",
    "InvertedDoublePendulum-v5": """gravity=-9.81 cart_mass=10.47 pole1_mass=4.199 pole2_mass=4.199
        slider_damping=0.05 hinge1_damping=0.05 hinge2_damping=0.05""",
    "Reacher-v5": "body0_mass=0.0356 body1_mass=0.0356 joint0_damping=1 joint1_damping=1",
    "Swimmer-v5": "body_mid_mass=35.6",
    "Pusher-v5": """gravity=0 r_shoulder_pan_link_mass=7.294 r_shoulder_lift_link_mass=3.142
        r_upper_arm_link_mass=1.629 r_forearm_link_mass=0.8427 r_shoulder_pan_joint_damping=1
        r_shoulder_lift_joint_damping=1 r_elbow_flex_joint_damping=0.1""",
}
DEFAULTS = {
    id: {name: float(value) for name, value in (entry.split("=") for entry in table.split())}
    for id, table in _TABLES.items()
}
"""NS-Gym's parameters, and floor friction where it has none."""

ROBOTS = list(DEFAULTS)
FUSED = [id for id in ROBOTS if id != "Pusher-v5"]
MJCF_NAMES = {"ffeet": "ffoot", "pole1": "pole", "hinge1": "hinge", "body_mid": "mid"}
NUDGE = 0.0078125


class Steps(NamedTuple):
    """Arrays over recorded steps. `touching` and `limited` say whether a contact or a limit took part."""

    params: dict
    before: RobotState
    action: np.ndarray
    after: RobotState
    obs: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    touching: np.ndarray
    limited: np.ndarray


def reference(id, newton=True, **options):
    """Gymnasium's environment, with `newton` on Newton's method run to convergence."""
    with warnings.catch_warnings(action="ignore"):
        env = gymnasium.make(id, **options).unwrapped
    if newton:
        converge(env.model)
    return env


def converge(model):
    model.opt.solver, model.opt.iterations, model.opt.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 100, 1e-15


def set_parameters(model, nominal, params, scale_inertia=False):
    for name, value in params.items():
        part, _, kind = name.rpartition("_")
        part = MJCF_NAMES.get(part, part)
        if kind == "gravity":
            model.opt.gravity[2] = value
        elif kind == "mass":
            model.body(part).mass = value
            if scale_inertia:
                model.body(part).inertia = nominal.body(part).inertia * value / nominal.body(part).mass
        elif kind == "damping":
            model.joint(part).damping = value
        elif kind == "strength":
            model.actuator(part).gainprm = nominal.actuator(part).gainprm * value
            model.actuator(part).biasprm = nominal.actuator(part).biasprm * value
        else:
            # In Gymnasium's robots only the floor's contacts have friction.
            model.geom_friction[:, 0] = nominal.geom_friction[:, 0] * value / nominal.geom(part).friction[0]
    mujoco.mj_setConst(model, mujoco.MjData(model))


def snapshot(data):
    fields = {name: getattr(data, name).copy() for name in RobotState._fields}
    return RobotState(**fields)._replace(act=fields["act"] if data.act.size else None)


def only(state, reads):
    return state._replace(**{name: None for name in READINGS if name not in reads})


def stacked(records):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *records)


def factors(rng, names, low=0.3, high=5):
    return dict(zip(names, np.exp(rng.uniform(np.log(low), np.log(high), len(names))), strict=True))


@functools.cache
def gymnasium_steps(id, count, friction=None, scale_inertia=False, floor=True, **options):
    """Steps under actions that persist, with each parameter at 0.3 to 5 times its default."""
    env, nominal = reference(id, **options), reference(id, **options).model
    rng, steps = np.random.default_rng(0), []
    defaults = {name: value for name, value in DEFAULTS[id].items() if floor or name != "floor_friction"}
    while len(steps) < count:
        params = {name: defaults[name] * factor for name, factor in factors(rng, defaults).items()}
        params |= {"floor_friction": rng.uniform(*friction)} if friction else {}
        set_parameters(env.model, nominal, params, scale_inertia)
        env.reset(seed=len(steps))
        if id == "Pusher-v5":
            reach_for_the_cylinder(env, rng)
        for t in range(80):
            if t % 8 == 0:
                action = 1.2 * rng.uniform(env.action_space.low, env.action_space.high)
            before = snapshot(env.data)
            obs, reward, terminated, *_ = env.step(action)
            if t % 7 == 0:
                limited = (env.data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT)).any()
                outcome = obs, float(reward), terminated, env.data.ncon > 0, limited
                steps.append(Steps(params, before, action, snapshot(env.data), *outcome))
    return stacked(steps[:count])


def reach_for_the_cylinder(env, rng):
    """Random actions seldom bring the hand to it."""
    for _ in range(10_000):
        qpos = env.data.qpos.copy()
        qpos[:7] = rng.uniform(*env.model.jnt_range[:7].T)
        env.set_state(qpos, env.data.qvel)
        contact = env.data.contact
        on_arm = env.model.geom_type[contact.geom1] == int(mujoco.mjtGeom.mjGEOM_CAPSULE)
        if on_arm.any() and contact.dist.min() > -0.005:
            return


def drifting(id, names=None, **options):
    return nsjax.make(id, {name: IncrementUpdate(ALWAYS, NUDGE) for name in names or DEFAULTS[id]}, **options)


# XLA's older code generator compiles MJX sooner. Later releases of JAX have dropped it.
QUICK = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}


@functools.partial(jax.jit, compiler_options=QUICK)
def step_from(env, params, physical, actions):
    """Starts short of `params`, so that it is the drift that brings them there."""

    def one(params, physical, action):
        state = env.reset(KEY)[0]
        start = state.params | {name: value - NUDGE for name, value in params.items()}
        return env.step(replace(state, params=start, physical=only(physical, env.dynamics.reads)), action)

    return jax.vmap(one)(params, physical, actions)


def step_program(env, state):
    """What the fused back end traced for a step from `state`."""
    action = np.zeros(env.action_space.shape)
    traced = jax.make_jaxpr(env.dynamics.step)(state.params, state.physical, action, None)
    (program,) = (eqn.params["program"] for eqn in traced.eqns if "program" in eqn.params)
    return program


def assert_agrees(env, steps, x64, tolerance=1e-8):
    """Contact is discontinuous, so in float32 a rare step falls on the other side of a touch."""
    for name, error in errors(env, steps).items():
        assert error.max() < tolerance if x64 else np.percentile(error, 99) < 1e-3, name


def errors(env, steps):
    """For each step, the largest error in `qvel`, in the observation and in the reward.

    The last two are relative to the largest entry where that is above one, since forces reach thousands.
    """
    state, step = step_from(env, steps.params, steps.before, steps.action)
    np.testing.assert_array_equal(step.terminated, steps.terminated)
    return {
        "qvel": np.abs(state.physical.qvel - steps.after.qvel).max(1),
        "obs": np.abs(step.obs.state - steps.obs).max(1) / np.maximum(np.abs(steps.obs).max(1), 1),
        "reward": np.abs(step.reward - steps.reward) / np.maximum(np.abs(steps.reward), 1),
    }


def assert_divergence_is_contained(env, steps):
    wild = steps.before.qvel.copy()
    wild[3], wild[7], wild[8] = 1e12, 1e4, np.nan
    state, step = step_from(env, steps.params, steps.before._replace(qvel=wild), steps.action)
    _, calm = step_from(env, steps.params, steps.before, steps.action)

    assert np.flatnonzero(state.truth.diverged).tolist() == [3, 7, 8]
    assert step.terminated[np.array([3, 7, 8])].all()
    assert np.isfinite(step.obs.state[:8]).all()
    others = ~np.asarray(state.truth.diverged)
    np.testing.assert_array_equal(step.obs.state[others], calm.obs.state[others])
