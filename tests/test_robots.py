"""The robots' tasks and parameters against Gymnasium on C MuJoCo."""

from dataclasses import replace

import gymnasium
import jax
import numpy as np
import pytest
from helpers import ALWAYS, KEY
from robots import (
    DEFAULTS,
    FUSED,
    ROBOTS,
    assert_agrees,
    drifting,
    gymnasium_steps,
    reference,
    set_parameters,
    step_from,
    step_program,
)
from scipy import stats

import nsjax
from nsjax.drift import IncrementUpdate, StepWiseUpdate

SHARED_OPTIONS = {"ctrl_cost_weight": 0.3, "exclude_current_positions_from_observation": False}


@pytest.mark.parametrize("id", ROBOTS)
def test_the_table_and_the_spaces_are_those_of_ns_gym_and_gymnasium(id):
    env, theirs = nsjax.make(id), reference(id)
    assert env.params == pytest.approx(DEFAULTS[id], rel=1e-3)
    assert env.observation_space.shape == theirs.observation_space.shape
    np.testing.assert_allclose(env.action_space.low, theirs.action_space.low)
    np.testing.assert_allclose(env.action_space.high, theirs.action_space.high)
    assert env.max_episode_steps == gymnasium.spec(id).max_episode_steps
    assert env.dynamics.dt == theirs.dt
    assert env.dynamics.physics.name == ("fused" if id in FUSED else "mujoco")


@pytest.mark.parametrize("id", FUSED)
def test_a_drifted_fused_step_equals_gymnasium(id, x64):
    steps = gymnasium_steps(id, 600)
    assert steps.limited.sum() > 100
    assert "floor_friction" not in DEFAULTS[id] or steps.touching.sum() > 300
    assert_agrees(drifting(id, backend="fused"), steps, x64)


@pytest.mark.parametrize("id", ROBOTS)
def test_a_drifted_step_on_c_mujoco_equals_gymnasium(id):
    """Each robot keeps its file's solver. The humanoids' stops early, so the order of contacts matters."""
    floor = "Humanoid" not in id
    steps = gymnasium_steps(id, 300, floor=floor, newton=False)
    assert id != "Pusher-v5" or steps.touching.sum() > 100
    with jax.enable_x64():
        assert_agrees(drifting(id, steps.params, backend="mujoco"), steps, x64=True, tolerance=1e-5)


@pytest.mark.parametrize("id", ["Ant-v5", "Hopper-v5", "Humanoid-v5"])
def test_an_icy_floor_stays_accurate_in_float32(id):
    """Contacts stiffen as 1 / friction**2, which the solver must carry."""
    assert_agrees(drifting(id), gymnasium_steps(id, 400, friction=(0.01, 0.05)), x64=False)
    steps = gymnasium_steps(id, 600, friction=(0, 0))
    state, _ = step_from(drifting(id), steps.params, steps.before, steps.action)
    assert np.percentile(np.abs(state.physical.qvel - steps.after.qvel).max(1), 95) < 1e-3
    assert not state.truth.diverged.any()


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("Ant-v5", {"forward_reward_weight": 2, "contact_cost_weight": 0.01, "healthy_reward": 3}),
        ("Ant-v5", {"healthy_z_range": (0.45, 0.7), "contact_force_range": (-5, 2), "main_body": "aux_1"}),
        (
            "Ant-v5",
            {"terminate_when_unhealthy": False, "include_cfrc_ext_in_observation": False, "main_body": 4},
        ),
        ("Ant-v5", {"scale_inertia": True, "frame_skip": 1, **SHARED_OPTIONS}),
        ("HalfCheetah-v5", {"forward_reward_weight": 2, **SHARED_OPTIONS}),
        (
            "Hopper-v5",
            {"healthy_state_range": (-4, 3), "healthy_angle_range": (-1, 0.5), "healthy_reward": 2},
        ),
        ("Hopper-v5", {"terminate_when_unhealthy": False, "healthy_z_range": (1, 1.22), **SHARED_OPTIONS}),
        ("Swimmer-v5", {"scale_inertia": True, **SHARED_OPTIONS}),
        (
            "Humanoid-v5",
            {"include_cinert_in_observation": False, "include_cfrc_ext_in_observation": False}
            | {"contact_cost_range": (0.1, 0.5), "healthy_z_range": (0.5, 1.3), **SHARED_OPTIONS},
        ),
        (
            "HumanoidStandup-v5",
            {"include_cvel_in_observation": False, "include_qfrc_actuator_in_observation": False}
            | {"impact_cost_weight": 1e-5, "impact_cost_range": (0.1, 3), **SHARED_OPTIONS},
        ),
        ("InvertedDoublePendulum-v5", {"healthy_reward": 4}),
        ("Reacher-v5", {"reward_dist_weight": 2, "reward_control_weight": 0.3}),
        ("Pusher-v5", {"reward_dist_weight": 2, "reward_control_weight": 0.3, "reward_near_weight": 3}),
    ],
)
def test_options_take_effect(id, options):
    with jax.enable_x64():
        env, steps = drifting(id, **options), gymnasium_steps(id, 60, **options)
        assert env.observation_space.shape == steps.obs.shape[1:]
        assert_agrees(env, steps, x64=True, tolerance=1e-6)


@pytest.mark.parametrize("id", ROBOTS)
def test_without_drift_an_episode_from_reset_is_gymnasiums(id):
    theirs, rng = reference(id), np.random.default_rng(0)
    with jax.enable_x64():
        env = nsjax.make(id)
        state, step = env.reset(KEY)
        theirs.set_state(np.asarray(state.physical.qpos), np.asarray(state.physical.qvel))
        np.testing.assert_allclose(step.obs.state, theirs._get_obs(), atol=1e-10)
        while state.t < 20 and not step.terminated:
            action = 0.5 * rng.uniform(theirs.action_space.low, theirs.action_space.high)
            state, step = env.step(state, action)
            obs, reward, terminated, *_ = theirs.step(action)
            np.testing.assert_allclose(step.obs.state, obs, atol=1e-6)
            assert (step.reward, step.terminated) == (pytest.approx(reward, abs=1e-6), terminated)


@pytest.mark.parametrize("id", ROBOTS)
def test_the_start_distribution_is_gymnasiums(id):
    robot, theirs, starts = nsjax.make(id).dynamics, reference(id), []
    for seed in range(2000):
        theirs.reset(seed=seed)
        starts.append(theirs.state_vector())
    rng = nsjax.random.Rng(nsjax.random.seed_from(KEY))
    ours = np.hstack(jax.jit(jax.vmap(lambda i: robot.start(rng.at(i))))(np.arange(2000)))
    for mine, wanted in zip(ours.T, np.transpose(starts), strict=True):
        assert stats.ks_2samp(mine, wanted.astype(mine.dtype), method="asymp").pvalue > 1e-4


def test_any_body_joint_actuator_or_geom_can_be_named():
    names = ["body_4_mass", "ankle_2_damping", "hip_3_strength", "torso_geom_friction", "root_damping"]
    env = nsjax.make("Ant-v5", params=dict.fromkeys(names, 0.5))
    assert env.params.keys() == {*DEFAULTS["Ant-v5"], *names}
    assert nsjax.make("HalfCheetah-v5", params={"ffoot_mass": 2}).params.keys() >= {"ffoot_mass"}
    assert "ffeet_mass" not in nsjax.make("HalfCheetah-v5", params={"ffoot_mass": 2}).params


def test_what_is_not_named_is_folded_and_can_still_be_changed():
    env, theirs, action = nsjax.make("Hopper-v5"), reference("Hopper-v5"), np.full(3, 0.5)
    state, changed = env.reset(KEY)[0], {"gravity": -3.0, "leg_mass": 9.0}
    heavy = replace(state, params=state.params | changed)
    assert [step_program(env, x).inputs for x in (state, heavy)] == [3 * 6 + 3, 3 * 6 + 3 + 2]

    set_parameters(theirs.model, None, changed)
    theirs.set_state(np.asarray(state.physical.qpos), np.asarray(state.physical.qvel))
    np.testing.assert_allclose(env.step(heavy, action)[1].obs.state, theirs.step(action)[0], atol=1e-5)


def test_a_new_episode_shows_the_restored_mass_and_a_frozen_one_holds_it():
    env = nsjax.make("Humanoid-v5", {"torso_mass": IncrementUpdate(ALWAYS, 1)})
    torso_mass, action = 22 + 23 + 9, np.zeros(17)
    state, step = env.step(env.reset(KEY)[0], action)
    assert step.obs.state[torso_mass] == pytest.approx(9.907, abs=1e-3)
    assert env.freeze().step(state, action)[1].obs.state[torso_mass] == step.obs.state[torso_mass]
    assert env.next_episode(state)[1].obs.state[torso_mass] == pytest.approx(8.907, abs=1e-3)


def test_a_mass_that_is_not_observed_is_not_in_the_planning_model():
    env = nsjax.make("Humanoid-v5", params={"torso_mass": 12.5}, include_cinert_in_observation=False)
    assert 12.5 not in np.concatenate([np.ravel(x) for x in jax.tree.leaves(env.reset(KEY)[0].physical)])


def test_a_planning_model_keeps_the_options_and_hides_the_drift():
    options = {"exclude_current_positions_from_observation": False, "max_episode_steps": 2}
    env = nsjax.make("Hopper-v5", {"gravity": IncrementUpdate(ALWAYS, 5)}, **options)
    action = np.zeros(3)
    state, _ = env.step(env.reset(KEY)[0], action)
    model = env.planning_model(state)
    _, imagined = model.step(KEY, model.state, action)
    assert imagined.obs.state.shape == (12,)
    assert imagined.truncated
    # In free fall, the two differ by what gravity has gained.
    real = env.step(state, action)[1]
    assert real.obs.state[7] - imagined.obs.state[7] == pytest.approx(10 * env.dynamics.dt, rel=1e-3)


def test_bad_values_are_refused():
    bad = {"torso_mass": 1e-7, "floor_friction": -0.1, "leg_joint_damping": -1, "leg_joint_strength": -1}
    env = nsjax.make("Hopper-v5", {name: StepWiseUpdate(ALWAYS, [value]) for name, value in bad.items()})
    state, _ = env.step(env.reset(KEY)[0], np.zeros(3))
    assert all(state.truth.refused.values())
    assert state.params == pytest.approx(DEFAULTS["Hopper-v5"] | {"leg_joint_strength": 1}, rel=1e-3)


@pytest.mark.parametrize(
    ("id", "options", "message"),
    [
        ("Ant-v5", {"backend": "mjxx"}, "Did you mean 'mjx'"),
        ("Ant-v5", {"xml_file": "no_such.xml"}, "xml_file must be an MJCF file"),
        ("Ant-v5", {"main_body": "tors"}, "Unknown body 'tors'. Did you mean 'torso'"),
        ("Ant-v5", {"main_body": 14}, "Unknown body '14'"),
        ("Ant-v5", {"healthy_z_range": (1, 0.2)}, r"healthy_z_range must be \(low, high\)"),
        ("Ant-v5", {"frame_skip": 0}, "frame_skip must be a whole number from 1"),
        ("Ant-v5", {"params": {"hip_1_dampng": 2}}, "Did you mean 'hip_1_damping'"),
        ("InvertedPendulum-v5", {"params": {"rail_friction": 2}}, "Unknown InvertedPendulum parameter"),
        ("Swimmer-v5", {"params": {"mid_mass": 2, "body_mid_mass": 3}}, "are one parameter"),
        ("Pusher-v5", {"backend": "fused"}, "lacks plane-cylinder contacts, capsule-cylinder contacts"),
        ("Reacher-v5", {"xml_file": "hopper.xml"}, "Unknown body 'fingertip'"),
    ],
)
def test_bad_options(id, options, message):
    with pytest.raises(ValueError, match=message):
        nsjax.make(id, **options)
