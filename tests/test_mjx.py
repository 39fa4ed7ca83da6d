"""The robots on MJX against Gymnasium on C MuJoCo."""

from types import SimpleNamespace

import jax
import mujoco
import numpy as np
import pytest
from helpers import KEY
from robots import (
    FUSED,
    assert_agrees,
    assert_divergence_is_contained,
    drifting,
    errors,
    gymnasium_steps,
    step_from,
)

import nsjax

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.mark.parametrize("id", FUSED)
def test_a_drifted_step_equals_gymnasium(id):
    assert_agrees(drifting(id, backend="mjx"), gymnasium_steps(id, 300), x64=False)


def test_in_float64_it_is_exact():
    with jax.enable_x64():
        assert_agrees(drifting("Hopper-v5", backend="mjx"), gymnasium_steps("Hopper-v5", 300), x64=True)


def test_on_perfect_ice_a_humanoid_stays_finite_and_close():
    steps = gymnasium_steps("Humanoid-v5", 300, friction=(0, 0))
    state, _ = step_from(drifting("Humanoid-v5", backend="mjx"), steps.params, steps.before, steps.action)
    assert not state.truth.diverged.any()
    assert np.percentile(np.abs(state.physical.qvel - steps.after.qvel).max(1), 95) < 1e-3


def test_an_icy_floor_stays_accurate_in_float32():
    """Outliers are commoner on ice, at about one step in 100, so this holds the 95th percentile."""
    steps = gymnasium_steps("Ant-v5", 300, friction=(0.01, 0.05))
    for error in errors(drifting("Ant-v5", backend="mjx"), steps).values():
        assert np.percentile(error, 95) < 1e-3


def test_a_diverged_ant_is_ended_and_its_neighbours_are_untouched():
    assert_divergence_is_contained(drifting("Ant-v5", backend="mjx"), gymnasium_steps("Ant-v5", 300))


def test_pusher_is_as_far_off_as_the_docs_say():
    error = errors(drifting("Pusher-v5", backend="mjx"), gymnasium_steps("Pusher-v5", 100))["qvel"]
    assert np.median(error) < 1e-4
    assert error.max() < 0.05


def test_on_an_accelerator_the_default_is_mjx_over_the_whole_batch(monkeypatch):
    for module in ("nsjax.physics", "nsjax.physics.mjx_backend"):
        monkeypatch.setattr(f"{module}.default_device", lambda: SimpleNamespace(platform="gpu"))
    assert nsjax.make("Pusher-v5").dynamics.physics.name == "mujoco"
    env, steps = drifting("Reacher-v5", frame_skip=3), gymnasium_steps("Reacher-v5", 100, frame_skip=3)
    assert env.dynamics.physics.name == "mjx"
    state, _ = step_from(env, steps.params, steps.before, steps.action)
    np.testing.assert_allclose(state.physical.qvel, steps.after.qvel, rtol=0, atol=1e-3)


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
