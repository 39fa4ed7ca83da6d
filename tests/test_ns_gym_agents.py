"""The drop-in's planners and learners."""

import gymnasium
import numpy as np
import pytest
from drop_in import ALWAYS, cartpole, lake, stepped
from gymnasium.wrappers import TransformReward
from helpers import compiles_nothing

from nsjax.interop.ns_gym import benchmark_algorithms as agents
from nsjax.interop.ns_gym import update_functions as updates
from nsjax.interop.ns_gym import wrappers
from nsjax.interop.ns_gym.evaluate import episodes
from nsjax.interop.ns_gym.wrappers.finding import wrapper_of


@pytest.fixture(autouse=True)
def seeded_and_elsewhere(tmp_path, monkeypatch):
    np.random.seed(0)
    monkeypatch.chdir(tmp_path)


def still_lake(**keywords):
    return lake(updates.DistributionNoUpdate(ALWAYS), **keywords)


def corridor():
    """The goal is three steps to the right."""
    return still_lake(base=gymnasium.make("FrozenLake-v1", desc=["SFFG", "HHHH"], max_episode_steps=20))


def mean_return(env, agent, count=5):
    env.reset(seed=0)
    return np.mean(episodes.returns(env, agent, count))


def test_the_quickstart_balances_and_compiles_once():
    def play(seed):
        env = cartpole(base=gymnasium.make("CartPole-v1", max_episode_steps=60), change_notification=True)
        obs, _ = env.reset(seed=seed)
        agent = agents.MCTS(env.get_planning_env(), state=obs["state"], d=50, m=100, c=1.4 + seed, gamma=0.99)
        total, ended = 0, False
        while not ended:
            obs, reward, terminated, truncated, _ = env.step(agent.act(obs, env.get_planning_env()))
            total, ended = total + reward, terminated or truncated
        return total

    assert play(0) == 60
    with compiles_nothing():
        assert play(1) == 60


def test_a_seeded_search_repeats_and_sees_a_notified_slip():
    def values(slip):
        update = updates.DistributionStepWiseUpdate(ALWAYS, [slip])
        env = stepped(lake(update, change_notification=True, delta_change_notification=True), 1)
        env.unwrapped.s = 14
        return agents.MCTS(env.get_planning_env(), 14, d=20, m=200, c=1.4, gamma=0.9).search()

    assert values([0.6, 0.2, 0.2]) == values([0.6, 0.2, 0.2])
    assert (values([1, 0, 0])[0], values([0, 1, 0])[0]) == (2, 1)


class Fork(gymnasium.Env):
    """Action 0 pays 10 and then 0. Action 1 pays 0 and then a coin's 0 or 2."""

    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(3)
    where = 0

    def step(self, action):
        if self.where:
            return 0, (self.where == 2) * 2 * self.np_random.integers(2), True, False, {}
        self.where = action + 1
        return self.where, 10 * (action == 0), False, False, {}


def test_a_search_steps_any_gymnasium_environment():
    env = Fork()
    env.reset(seed=0)
    action, values = agents.MCTS(env, 0, d=5, m=300, c=100, gamma=1).search()
    assert (action, values[0], env.where) == (0, 10, 0)
    assert values[1] == pytest.approx(1, abs=0.3)
    negated = TransformReward(stepped(corridor(), 2, action=2), lambda reward: -reward)
    assert agents.MCTS(negated, 2, d=0, m=4, c=1, gamma=1).search()[1] == [0, 0, -1, 0]


@pytest.mark.parametrize(
    ("id", "options"),
    [("FrozenLake-v1", {"success_rate": 0.5, "reward_schedule": (5, -2, -1)}), ("CliffWalking-v1", {})],
)
def test_a_plain_grid_is_planned_on_as_it_is(id, options):
    plain = gymnasium.make(id, **options)
    plain.reset(seed=0)
    plain.step(0)
    wrapper = wrapper_of(plain)
    assert (wrapper.unwrapped.s, type(plain.unwrapped).__bases__) == (plain.unwrapped.s, (gymnasium.Env,))
    for cell, action in np.ndindex(plain.observation_space.n - 1, 4):
        ours, theirs = (sorted(x for x in env.unwrapped.P[cell][action] if x[0]) for env in (wrapper, plain))
        np.testing.assert_allclose(ours, theirs)


def test_pamcts_mixes_a_function_or_a_saved_network():
    env = stepped(corridor(), 2, action=2)
    sizes = (40, 5, 0.9, 1.4, 8, 4)
    for alpha, best in ((0.2, 2), (0.8, 1)):
        agent = agents.PAMCTS(alpha, *sizes, q_value_fn=lambda state, env: np.eye(4)[state - 1])
        action, scores = agent.search({"state": 2}, env)
        assert (action, scores[2]) == (best, pytest.approx(1 - alpha))
    agents.DQN(8, 4, 1, 16, 0).save("q.npz")
    agent = agents.PAMCTS(0.5, *sizes, DDQN_model=agents.DQN(8, 4, 1, 16, 1), DDQN_model_path="q.npz")
    assert agent.act(2, env) == 2
    with pytest.raises(ValueError, match=r"sizes \[8, 16, 4\].*\[8, 32, 4\]"):
        agents.DQN(8, 4, 1, 32, 0).load("q.npz")


def test_rats_crosses_the_bridge():
    env = wrappers.NSBridgeWrapper(gymnasium.make("ns_gym/Bridge-v0"), {})
    assert mean_return(env, agents.RATS(env.action_space, L_p=0)) == 1


def test_train_ddqn_learns_and_scores_each_episode():
    model = agents.DQN(8, 4, 1, 16, 0)
    agent, scores = agents.train_ddqn(corridor(), model, n_episodes=1500, eps_decay=0.997, seed=1)
    assert (len(scores), set(scores), model(0).shape) == (1500, {0, 1}, (4,))
    assert np.mean(scores[:100]) < 0.5 < np.mean(scores[-100:])
    assert mean_return(corridor(), agent) == 1


def test_a_dqn_agent_learns_from_a_programs_own_loop():
    agent = agents.DQNAgent(2, 2, 0, batch_size=8, lr=0.01, update_every=1, do_update=True)
    for step in range(300):
        state, action = divmod(step % 4, 2)
        agent.step(state, action, 3 * (state == action), 0, True)
    np.testing.assert_allclose([agent.search(state)[1] for state in (0, 1)], 3 * np.eye(2), atol=0.1)


CONFIG = {
    "max_episodes": 250,
    "max_steps": 200,
    "gamma": 0.99,
    "lamb": 0.95,
    "save_path": "out/",
    "env_name": "pole",
}


def test_ppo_learns_and_saves():
    agent = agents.PPO(agents.PPOActor(4, 2, is_discrete=True), agents.PPOCritic(4))
    assert 100 < agent.train_ppo(cartpole({}), CONFIG) <= 200
    fresh = agents.PPO(agents.PPOActor(4, 2, is_discrete=True), agents.PPOCritic(4), lr_policy=1e-30)
    fresh.actor.load("out/pole_actor_weights.npz")
    before = fresh.actor(np.ones(4))
    # With no rate to speak of, the actor stays as it was loaded while the critic learns.
    fresh.train_ppo(cartpole({}), CONFIG)
    np.testing.assert_array_equal(fresh.actor(np.ones(4)), before)
    assert fresh.critic(np.zeros(4)) > 0.1
    assert mean_return(cartpole({}), fresh) > 150


def test_ddpg_learns_on_a_plain_environment():
    agent = agents.DDPG(3, 1, hidden_size=32)
    agent.train(gymnasium.make("Pendulum-v1"), num_episodes=100, warmup_episodes=5, save_path="out/")
    assert mean_return(gymnasium.make("Pendulum-v1"), agent) > -400
    assert abs(agent.act(np.ones(3), clip=True)) <= 1


def test_alphazero_learns_on_a_grid():
    def made(**keywords):
        return agents.AlphaZeroAgent(4, 8, 1, 16, 0.9, 1.25, 8, 10, epsilon=0.25, **keywords)

    returns = made().train(corridor(), 300, 20, 0.01, 32, 4, "runs/lake")
    assert len(returns) == 300
    loaded = made(model_checkpoint_path="runs/lake_final_model_checkpoint.npz")
    assert loaded.model(0)[0].argmax() == 2
    assert mean_return(corridor(), loaded) == 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: agents.MCTS(None, 0, 5, 0, 1, 0.9), "num_simulations"),
        (lambda: agents.MCTS(gymnasium.make("Pendulum-v1"), 0, 5, 5, 1, 0.9).search(), "discrete actions"),
        (lambda: agents.train_ddqn(cartpole(), agents.DQN(3, 2, 1, 8, 0)), r"\(3, 2\).*\(4, 2\)"),
        (
            lambda: agents.MCTS(gymnasium.make("nsjax/Bridge-v0"), 0, 5, 5, 1, 0.9).search(),
            "share its future",
        ),
        (lambda: agents.train_ddqn(cartpole(), object()), "PyTorch's cannot be compiled"),
        (lambda: agents.train_ddqn(Fork(), agents.DQN(3, 2, 1, 8, 0)), "Cannot compile the step of Fork"),
        (
            lambda: agents.PPO(agents.PPOActor(4, 2), agents.PPOCritic(4)).train_ppo(cartpole(), CONFIG),
            "head",
        ),
        (lambda: agents.DQN(4, 2, 1, 8, 0)([1, 2]), "4 numbers"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
