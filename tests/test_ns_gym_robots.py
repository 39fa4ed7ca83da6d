"""The drop-in's MuJoCo wrapper, against Gymnasium's own robots."""

import copy

import gymnasium
import mujoco
import numpy as np
import pytest
from drop_in import ALWAYS, stepped

from nsjax.interop.ns_gym import base, wrappers
from nsjax.interop.ns_gym import update_functions as updates

pytestmark = [pytest.mark.usefixtures("quick_compile"), pytest.mark.filterwarnings("ignore:.*settotalmass")]

STILL = np.zeros(3)


def hopper(made=None, **keywords):
    drift = {"torso_mass": updates.IncrementUpdate(ALWAYS, 1)}
    return wrappers.MujocoWrapper(made or gymnasium.make("Hopper-v5"), drift, **keywords)


def assert_same_step(env, reference, action):
    (obs, *ours, info), (state, *theirs, their_info) = env.step(action), reference.step(action)
    np.testing.assert_allclose(obs["state"], state, 1e-4, 1e-4)
    np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5)
    for key in their_info.keys() - {"tendon_length", "tendon_velocity"}:
        assert info[key] == pytest.approx(their_info[key], 1e-5, 1e-5), key


@pytest.mark.parametrize("id", base.SUPPORTED_MUJOCO_ENV_IDS)
def test_without_drift_a_seed_gives_gymnasiums_episode(id):
    # C MuJoCo compiles at once. The other tests here, and the robots' own, cover the fused step.
    env, reference = wrappers.MujocoWrapper(gymnasium.make(id), {}, backend="mujoco"), gymnasium.make(id)
    np.testing.assert_allclose(env.reset(seed=1)[0]["state"], reference.reset(seed=1)[0], atol=1e-6)
    reference.action_space.seed(0)
    for _ in range(3):
        assert_same_step(env, reference, reference.action_space.sample())


def test_model_and_data_are_live_and_can_be_changed():
    env, reference = stepped(hopper(), 0), gymnasium.make("Hopper-v5").unwrapped
    model, data, mass = env.unwrapped.model, env.unwrapped.data, reference.model.body_mass[1]
    obs = env.step(STILL)[0]
    assert model.body_mass[1] == mass + 1
    np.testing.assert_array_equal(data.qpos[1:], obs["state"][:5])

    ((read, write),) = wrappers.mujoco_env.param_look_up("HopperEnv", "thigh_joint_damping")
    write(env.unwrapped, 3)
    model.opt.gravity[2], reference.model.opt.gravity[2], reference.model.dof_damping[3] = -4, -4, 3
    assert read(reference) == 3
    reference.model.body_mass[1] = mass + 2
    mujoco.mj_setConst(reference.model, reference.data)
    for robot in (env.unwrapped, reference):
        robot.set_state(robot.init_qpos, robot.init_qvel + 0.1)
    assert_same_step(env, reference, STILL + 0.3)

    model.geom_size[1] *= 2
    with pytest.raises(ValueError, match=r"model\.geom_size"):
        env.step(STILL)


def test_options_and_an_edited_model_are_honoured_in_copies_too():
    options = {
        "exclude_current_positions_from_observation": False,
        "healthy_reward": 7,
        "max_episode_steps": 2,
    }
    made = gymnasium.make("Hopper-v5", **options)
    made.unwrapped.model.body_mass[1] = 2
    env = stepped(hopper(made), 1, action=STILL)
    twin = copy.deepcopy(env.get_planning_env())
    np.testing.assert_array_equal(twin.unwrapped.data.qpos, env.unwrapped.data.qpos)
    obs, _, _, truncated, info = twin.step(STILL)
    assert (len(obs["state"]), truncated, info["reward_survive"]) == (12, True, 7)
    assert (twin.unwrapped.model.body_mass[1], env.unwrapped.model.body_mass[1]) == (2, 3)
    assert env.to_native().params["torso_mass"] == 2
