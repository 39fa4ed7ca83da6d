"""Whole episodes recorded from NS-Gym, replayed without ever correcting the state."""

import numpy as np
import traces
from helpers import KEY, place


@traces.cases("classic_control.json")
def test_replay(case, x64):
    env = traces.build(case["spec"])
    # Gymnasium does part of the continuous-action arithmetic in float32.
    continuous = env.action_space.shape != ()
    drift_tolerance = 1e-13 if x64 else 1e-6
    state_tolerance = (1e-6 if continuous else 1e-11) if x64 else 2e-5

    state, _ = env.reset(KEY)
    for episode in case["episodes"]:
        for name, value in episode["initial_params"].items():
            np.testing.assert_allclose(state.params[name], value, rtol=drift_tolerance)
        state = place(state, episode["initial_state"])
        for action, recorded in zip(episode["actions"], episode["steps"], strict=True):
            state, step = env.step(state, np.float32(action) if continuous else action)
            traces.assert_drift_matches(state, step, recorded, drift_tolerance)
            assert any(state.truth.refused.values()) == recorded["violation"]
            assert step.terminated == recorded["terminated"]

            error = np.array(state.physical) - recorded["state"]
            if case["spec"]["env_id"] == "Pendulum-v1":
                error[0] = np.sin(error[0] / 2) * 2  # nsjax wraps the angle.
            np.testing.assert_allclose(error, 0, atol=state_tolerance)
            np.testing.assert_allclose(
                step.obs.state, recorded["observation"], atol=max(state_tolerance, 1e-6)
            )
            np.testing.assert_allclose(
                step.reward, recorded["reward"], rtol=state_tolerance, atol=state_tolerance
            )

            planned = env.planning_model(state).state.params
            for name, value in recorded["planning_params"].items():
                np.testing.assert_allclose(planned[name], value, rtol=drift_tolerance)
        state, _ = env.next_episode(state)
