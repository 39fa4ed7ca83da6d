"""How hard an environment is, and how far apart two are."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import jax
import numpy as np

from nsjax import agents
from nsjax.core.env import Env
from nsjax.core.evaluate import evaluate
from nsjax.domains import count
from nsjax.errors import check_mapping, invalid
from nsjax.interop.ns_gym.base import Evaluator
from nsjax.interop.ns_gym.benchmark_algorithms.networks import new_key
from nsjax.interop.ns_gym.evaluate import episodes
from nsjax.interop.ns_gym.wrappers.finding import wrapper_of
from nsjax.spaces import Discrete

TRAINING_STEPS = 200_000
"""For each learner of the default ensemble."""


class EnsembleMetric(Evaluator):
    """The mean return of some `agents`, by name. By default they are nsjax's, trained without drift."""

    def __init__(self, agents: Mapping[str, Any] | None = None) -> None:
        self.agents = check_mapping("agents", agents, "a dictionary of agents by name")

    def evaluate(
        self,
        env: gymnasium.Env,
        M: int = 100,
        include_MCTS: bool = False,
        include_RL: bool = True,
        include_AlphaZero: bool = False,
        verbose: bool = True,
    ) -> tuple[float, dict[str, float]]:
        """The mean over the agents, and each one's over `M` episodes. The flags pick the default ensemble."""
        M = count("M", M)
        if self.agents:
            returns = {name: episodes.returns(env, agent, M) for name, agent in self.agents.items()}
        else:
            native, key = wrapper_of(env).to_native(), new_key()
            # As in a program's own loop, the episodes follow one another where drift outlives them.
            in_a_row = M if native.keeps_values else 1
            returns = {
                name: evaluate(native, agent, key, M, episodes_per_lifetime=in_a_row).returns
                for name, agent in _ensemble(native.freeze(), include_MCTS, include_RL, include_AlphaZero)
            }
        if not returns:
            raise ValueError("There is no agent to evaluate: give some, or set one of the include flags")
        means = {name: float(np.mean(values)) for name, values in returns.items()}
        overall = float(np.mean(list(means.values())))
        if verbose:
            print(
                *(f"{name}: mean return {mean:.6g}" for name, mean in (means | {"All": overall}).items()),
                sep="\n",
            )
        return overall, means


class PAMCTS_Bound(Evaluator):
    """The largest difference between two grids in the chance of a next state (Pettet et al., 2024)."""

    def evaluate(self, env_1: gymnasium.Env, env_2: gymnasium.Env, verbose: bool = True) -> float:
        first, second = _chances(env_1), _chances(env_2)
        if {key[:2] for key in first} != {key[:2] for key in second}:
            raise ValueError("The two environments must have the same states and actions")
        bound = float(max(abs(first[key] - second[key]) for key in first.keys() | second.keys()))
        if verbose:
            print(f"Largest difference in a transition probability: {bound:.6g}")
        return bound


def _ensemble(still: Env, search: bool, learners: bool, alphazero: bool) -> Iterator[tuple[str, Any]]:
    if search:
        yield "MCTS", agents.MCTS()
    off_policy = agents.DoubleDQN if isinstance(still.action_space, Discrete) else agents.SAC
    for learner in (agents.PPO, off_policy) if learners else ():
        yield learner.__name__, learner(continual=False).train(still, new_key(), TRAINING_STEPS).policy
    if alphazero:
        first, second = jax.random.split(new_key())
        yield "AlphaZero", agents.SelfPlay().train(still, agents.AlphaZero.untrained(still, first), second)[0]


def _chances(env: gymnasium.Env) -> Counter:
    """By state, action and next state."""
    table = getattr(env.unwrapped, "transition_matrix", None) or getattr(env.unwrapped, "P", None)
    if not isinstance(table, Mapping):
        raise invalid(
            "An environment of PAMCTS_Bound", env, "one with a table of transitions, such as a grid"
        )
    chances: Any = Counter()
    for state, rows in table.items():
        for action, row in rows.items():
            for probability, next_state, *_ in row:
                chances[state, action, next_state] += probability
    return chances
