"""The agents that a file or a command can name."""

from nsjax.agents import (
    ADAMCTS,
    DDPG,
    MCTS,
    MPPI,
    PAMCTS,
    PPO,
    RATS,
    SAC,
    AlphaZero,
    DoubleDQN,
    ProOLS,
    RecurrentPPO,
)
from nsjax.analysis import ClairvoyantOracle, CurrentOracle, StaleOracle

LEARNERS = {kind.__name__: kind for kind in (PPO, RecurrentPPO, DoubleDQN, DDPG, SAC, ProOLS)}
_PLAYERS = (MCTS, PAMCTS, AlphaZero, ADAMCTS, RATS, MPPI, ClairvoyantOracle, CurrentOracle, StaleOracle)
AGENTS = {kind.__name__: kind for kind in _PLAYERS} | LEARNERS
