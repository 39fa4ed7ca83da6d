"""Ant against Gymnasium on C MuJoCo."""

import functools
from dataclasses import replace

import gymnasium
import jax
import mujoco
import numpy as np
import pytest
from helpers import ALWAYS, KEY

import nsjax
from nsjax.drift import IncrementUpdate, StepWiseUpdate
from nsjax.physics import Model, RobotState, with_masses

DRIFT = {name: IncrementUpdate(ALWAYS, 0.05) for name in ("gravity", "torso_mass", "floor_friction")}


def snapshot(data):
    return RobotState(*(getattr(data, name).copy() for name in RobotState._fields))


def set_parameters(model, nominal, gravity, torso_mass, floor_friction, scale_inertia=False):
    model.opt.gravity[2] = gravity
    model.body_mass[1] = torso_mass
    model.geom_friction[:, 0] = floor_friction * nominal.geom_friction[:, 0]
    if scale_inertia:
        model.body_inertia[1] = nominal.body_inertia[1] * torso_mass / nominal.body_mass[1]
    mujoco.mj_setConst(model, mujoco.MjData(model))


@functools.cache
def gymnasium_steps(count, frictions=(0.3, 2), scale_inertia=False, **options):
    """Steps from states in contact, each with its own parameters, as arrays over the steps."""
    env, nominal = (gymnasium.make("Ant-v5", **options).unwrapped for _ in range(2))
    rng, steps = np.random.default_rng(0), []
    while len(steps) < count:
        params = {
            "gravity": rng.uniform(-20, -3),
            "torso_mass": 0.3272 * rng.uniform(0.3, 5),
            "floor_friction": rng.uniform(*frictions),
        }
        set_parameters(env.model, nominal.model, **params, scale_inertia=scale_inertia)
        env.reset(seed=len(steps))
        for t in range(60):
            before, touching, action = snapshot(env.data), env.data.ncon > 0, rng.uniform(-1.2, 1.2, 8)
            obs, reward, terminated, *_ = env.step(action)
            if touching and t % 5 == 0:
                steps.append((params, before, action, snapshot(env.data), obs, reward, terminated))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *steps[:count])


@jax.jit
def step_from(env, params, physical, actions):
    """Starts 0.05 short of `params`, so that it is the drift that brings them there."""

    def one(params, physical, action):
        state = env.reset(KEY)[0]
        start = {name: value - 0.05 for name, value in params.items()}
        return env.step(replace(state, params=start, physical=physical), action)

    return jax.vmap(one)(params, physical, actions)


@pytest.mark.parametrize("backend", ["mujoco", "mjx"])
def test_a_drifted_step_in_contact_equals_gymnasium(backend, x64):
    params, before, actions, after, obs, reward, terminated = gymnasium_steps(200)
    state, step = step_from(nsjax.make("Ant-v5", DRIFT, backend=backend), params, before, actions)

    assert obs.shape == (200, 105)
    assert (np.abs(obs[:, 27:]).max(1) > 0).sum() > 50
    np.testing.assert_allclose(state.physical.qvel, after.qvel, rtol=0, atol=1e-7 if x64 else 1e-3)
    np.testing.assert_allclose(state.physical.qpos, after.qpos, rtol=0, atol=1e-8 if x64 else 1e-4)
    np.testing.assert_allclose(step.obs.state, obs, rtol=0, atol=1e-5 if x64 else 1e-3)
    np.testing.assert_allclose(step.reward, reward, rtol=0, atol=1e-7 if x64 else 1e-3)
    np.testing.assert_array_equal(step.terminated, terminated)


@pytest.mark.parametrize("backend", ["mujoco", "mjx"])
def test_an_icy_floor_stays_accurate_in_float32(backend):
    """Contacts stiffen as 1 / friction**2, which the solver must carry."""
    params, before, actions, after, *_ = gymnasium_steps(200, frictions=(0.005, 0.05))
    state, _ = step_from(nsjax.make("Ant-v5", DRIFT, backend=backend), params, before, actions)
    np.testing.assert_allclose(state.physical.qvel, after.qvel, rtol=0, atol=1e-3)


def test_on_an_accelerator_the_default_is_mjx_over_the_whole_batch(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    params, before, actions, after, *_ = gymnasium_steps(30, frame_skip=2)
    env = nsjax.make("Ant-v5", DRIFT, frame_skip=2)
    traced = step_from.trace(env, params, before, actions)
    assert "callback" not in str(traced.jaxpr)
    state, _ = traced.lower().compile()(env, params, before, actions)
    np.testing.assert_allclose(state.physical.qvel, after.qvel, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {
            "forward_reward_weight": 2,
            "ctrl_cost_weight": 0.1,
            "contact_cost_weight": 0.01,
            "healthy_reward": 3,
        },
        {
            "healthy_z_range": (0.45, 0.7),
            "contact_force_range": (-5, 2),
            "main_body": "aux_1",
            "frame_skip": 1,
        },
        {"terminate_when_unhealthy": False, "healthy_z_range": (0.45, 0.7), "main_body": 4, "frame_skip": 3},
        {"exclude_current_positions_from_observation": False, "include_cfrc_ext_in_observation": False},
        {"scale_inertia": True},
    ],
)
def test_options_take_effect(options):
    params, before, actions, _, obs, reward, terminated = gymnasium_steps(30, **options)
    with jax.enable_x64():
        env = nsjax.make("Ant-v5", DRIFT, **options)
        _, step = step_from(env, params, before, actions)
    assert env.observation_space.shape == obs.shape[1:]
    np.testing.assert_allclose(step.obs.state, obs, atol=1e-7)
    np.testing.assert_allclose(step.reward, reward, atol=1e-7)
    np.testing.assert_array_equal(step.terminated, terminated)


def test_without_drift_an_episode_from_reset_is_gymnasiums():
    reference = gymnasium.make("Ant-v5", main_body="aux_1").unwrapped
    with jax.enable_x64():
        env = nsjax.make("Ant-v5", main_body="aux_1")
        state, step = env.reset(KEY)
        reference.reset(seed=0)
        reference.set_state(np.asarray(state.physical.qpos), np.asarray(state.physical.qvel))
        np.testing.assert_allclose(step.obs.state, reference._get_obs())
        for action in np.random.default_rng(0).uniform(-0.5, 0.5, (25, 8)):
            state, step = env.step(state, action)
            obs, reward, *_ = reference.step(action)
            np.testing.assert_allclose(step.obs.state, obs, atol=1e-6)
            np.testing.assert_allclose(step.reward, reward, atol=1e-6)


def test_the_start_distribution_is_gymnasiums():
    env = nsjax.make("Ant-v5", reset_noise_scale=0.2)
    start = jax.vmap(env.reset)(jax.random.split(KEY, 1000))[0].physical
    noise = start.qpos - gymnasium.make("Ant-v5").unwrapped.init_qpos
    assert 0.199 < np.abs(noise).max() <= 0.20001
    assert np.std(noise) == pytest.approx(0.2 / 3**0.5, rel=0.02)
    assert np.std(start.qvel) == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize("backend", ["mujoco", "mjx"])
def test_a_model_with_another_integrator_and_joint_friction(backend, tmp_path):
    path = tmp_path / "euler ant.xml"
    with open(gymnasium.make("Ant-v5").unwrapped.fullpath) as original:
        xml = original.read().replace('integrator="RK4"', 'integrator="Euler"')
    path.write_text(xml.replace('name="hip_1"', 'name="hip_1" frictionloss="20"'))
    params, before, actions, after, _, reward, _ = gymnasium_steps(20, xml_file=str(path))
    state, step = step_from(
        nsjax.make("Ant-v5", DRIFT, xml_file=path, backend=backend), params, before, actions
    )
    np.testing.assert_allclose(state.physical.qvel, after.qvel, atol=1e-3)
    np.testing.assert_allclose(step.reward, reward, atol=1e-3)


@pytest.mark.parametrize("xml_file", ["ant.xml", "humanoid.xml", "hopper.xml", "pusher_v5.xml"])
def test_what_follows_from_the_masses_equals_mj_set_const(xml_file):
    changed, model = Model.load(xml_file).compiled, Model.load(xml_file)
    bodies = [1, changed.nbody - 2]
    changed.body_mass[bodies] *= [0.3, 5]
    changed.body_inertia[bodies] *= [[0.3], [5]]
    mujoco.mj_setConst(changed, mujoco.MjData(changed))
    with jax.enable_x64():
        for name, value in with_masses(model, {b: changed.body_mass[b] for b in bodies}, True).items():
            assert not np.array_equal(value, getattr(model.compiled, name))
            np.testing.assert_allclose(value, getattr(changed, name), 1e-9, 1e-12, err_msg=name)


def test_mjx_is_left_as_it_was():
    """Stock MJX still aligns an almost upright capsule's friction with the world's y axis."""
    nsjax.make("Ant-v5", backend="mjx").reset(KEY)
    from mujoco import mjx

    xml = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
        <body pos="0 0 0.2" euler="0 10 0"><freejoint/><geom type="capsule" size="0.1 0.2"/></body>
        </worldbody></mujoco>"""
    model = mjx.put_model(mujoco.MjModel.from_xml_string(xml))
    data = jax.jit(lambda data: mjx.collision(model, mjx.kinematics(model, data)))(mjx.make_data(model))
    np.testing.assert_array_equal(data._impl.contact.frame[0, 1], [0, 1, 0])


@pytest.mark.parametrize("backend", ["mujoco", "mjx"])
def test_a_diverged_ant_is_ended_and_its_neighbours_are_untouched(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # C MuJoCo logs its warning to a file.
    params, before, actions, *_ = gymnasium_steps(200)
    env = nsjax.make("Ant-v5", DRIFT, backend=backend)
    wild = before.qvel.copy()
    wild[3], wild[7] = 1e12, 1e4
    state, step = step_from(env, params, before._replace(qvel=wild), actions)
    _, calm = step_from(env, params, before, actions)

    assert np.flatnonzero(state.truth.diverged).tolist() == [3, 7]
    assert step.terminated[3]
    assert np.isfinite(step.obs.state).all()
    others = ~np.asarray(state.truth.diverged)
    np.testing.assert_array_equal(step.obs.state[others], calm.obs.state[others])


def test_bad_masses_and_frictions_are_refused():
    drift = {"torso_mass": StepWiseUpdate(ALWAYS, [1e-7]), "floor_friction": StepWiseUpdate(ALWAYS, [-0.1])}
    env = nsjax.make("Ant-v5", drift)
    state, _ = env.step(env.reset(KEY)[0], np.zeros(8))
    assert all(state.truth.refused.values())
    assert state.params == pytest.approx(
        {"gravity": -9.81, "torso_mass": 0.32725, "floor_friction": 1}, rel=1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "mjxx"}, "Did you mean 'mjx'"),
        ({"xml_file": "no_such.xml"}, "xml_file must be an MJCF file"),
        ({"main_body": "head"}, "main_body must be below 14"),
        ({"healthy_z_range": (1, 0.2)}, r"healthy_z_range must be \(low, high\)"),
        ({"frame_skip": 0}, "frame_skip must be a whole number from 1"),
        ({"xml_file": "humanoid.xml", "backend": "mjx"}, "MJX cannot run this model"),
        ({"xml_file": "humanoid.xml", "params": {"floor_friction": 2}}, "Unknown Ant parameter"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        nsjax.make("Ant-v5", **options)
