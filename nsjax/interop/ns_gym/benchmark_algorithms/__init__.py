"""nsjax's planners and learners under NS-Gym's signatures. Their networks are JAX's."""

from nsjax.interop.ns_gym.benchmark_algorithms.actor_critic import DDPG, PPO
from nsjax.interop.ns_gym.benchmark_algorithms.networks import DQN, AlphaZeroNetwork, PPOActor, PPOCritic
from nsjax.interop.ns_gym.benchmark_algorithms.planners import MCTS, PAMCTS, RATS
from nsjax.interop.ns_gym.benchmark_algorithms.q_learning import DQNAgent, train_ddqn
from nsjax.interop.ns_gym.benchmark_algorithms.self_play import AlphaZeroAgent

__all__ = [
    "DDPG",
    "DQN",
    "MCTS",
    "PAMCTS",
    "PPO",
    "RATS",
    "AlphaZeroAgent",
    "AlphaZeroNetwork",
    "DQNAgent",
    "PPOActor",
    "PPOCritic",
    "train_ddqn",
]
