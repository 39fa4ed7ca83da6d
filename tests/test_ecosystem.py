"""Other libraries' learners and checkers on the adapters. These need the extra `ecosystem`."""

import gymnasium
import jax
import numpy as np
import pytest
from drop_in import cartpole as wrapped_cartpole
from drop_in import stepped
from helpers import ALWAYS, DETAILED, KEY

import nsjax
from nsjax.drift import DistributionDecrementUpdate, IncrementUpdate
from nsjax.interop.gymnasium import GymnasiumEnv
from nsjax.interop.gymnax import FiveValueEnv
from nsjax.interop.ns_gym import base, evaluate


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3")


def cartpole(**options):
    return nsjax.make("CartPole-v1", {"masspole": IncrementUpdate(ALWAYS, 0.001)}, **DETAILED, **options)


def lake(**options):
    return nsjax.make(
        "FrozenLake-v1", {"P": DistributionDecrementUpdate(ALWAYS, 0.02)}, **DETAILED, **options
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["flat", "state"])
@pytest.mark.parametrize("make", [cartpole, lake, lambda: nsjax.make("MountainCarContinuous-v0")])
def test_stable_baselines3s_checker_has_no_complaint(sb3, make, observation):
    from stable_baselines3.common.env_checker import check_env

    check_env(GymnasiumEnv(make(), observation=observation))


@pytest.mark.parametrize("make", [cartpole, lake])
def test_the_vec_env_equals_a_dummy_vec_env(sb3, make):
    from nsjax.interop.sb3 import SB3VecEnv

    native = make(persistent_params=True, max_episode_steps=11)
    pair = (
        SB3VecEnv(native, 3),
        sb3.common.vec_env.DummyVecEnv([lambda: GymnasiumEnv(native, observation="flat")] * 3),
    )
    for envs in pair:
        envs.seed(5)
    np.testing.assert_allclose(*(envs.reset() for envs in pair), 1e-5, 1e-6)
    for actions in (np.random.default_rng(0).random((40, 3)) < [0.1, 0.5, 0.9]).astype(int):
        steps = [(envs.step(actions), envs.reset_infos) for envs in pair]
        jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, 1e-5, 1e-6), *steps)


def test_stable_baselines3s_ppo_learns(sb3):
    from stable_baselines3.common.evaluation import evaluate_policy

    from nsjax.interop.sb3 import SB3VecEnv

    envs = sb3.common.vec_env.VecMonitor(SB3VecEnv(cartpole(), 16))
    model = sb3.PPO("MlpPolicy", envs, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0, device="cpu")
    before = evaluate_policy(model, envs, 32, deterministic=False)[0]
    after = evaluate_policy(model.learn(60_000), envs, 32)[0]
    print(f"Stable-Baselines3: {before} to {after}")
    assert before < 40
    assert after > 400


def test_rejaxs_ppo_learns():
    rejax = pytest.importorskip("rejax")
    ppo = rejax.PPO.create(
        env=FiveValueEnv(cartpole()), total_timesteps=2**18, eval_freq=2**17, learning_rate=1e-3
    )
    _, (_, returns) = jax.jit(ppo.train)(KEY)
    print(f"rejax: {returns.mean(1)}")
    assert returns[0].mean() < 40
    assert returns[-1].mean() > 400


def test_the_drop_in_runs_pytorch_agents(sb3, tmp_path):
    import torch

    agent = base.StableBaselineWrapper(sb3.DQN("MlpPolicy", "CartPole-v1", seed=0, device="cpu"))
    obs, _ = wrapped_cartpole().reset(seed=0)
    assert agent.act(obs) == agent.q_values(obs).argmax()

    class Own:
        def act(self, state):
            return torch.nn.functional.relu(state).argmax() % 2

    config = {"results_dir": tmp_path, "logs_dir": tmp_path, "experiment_name": "a", "device": "cpu"}
    evaluate.run_experiment(config, lambda config: wrapped_cartpole(), Own())
    assert evaluate.read_experiment_results(tmp_path / "a.csv").total_reward[0] > 5


def test_the_drop_in_draws_gymnasiums_picture(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pytest.importorskip("pygame")
    env = stepped(wrapped_cartpole(base=gymnasium.make("CartPole-v1", render_mode="rgb_array")), 5)
    plain = gymnasium.make("CartPole-v1", render_mode="rgb_array").unwrapped
    env.unwrapped.length = plain.length = 0.8
    plain.state = env.unwrapped.state
    np.testing.assert_array_equal(env.render(), plain.render())
