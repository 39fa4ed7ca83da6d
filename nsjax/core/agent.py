"""The protocol that agents implement, and the loop's one step of asking an agent."""

import abc
from collections.abc import Callable

from jax import Array
from jax.typing import ArrayLike

from nsjax.core.env import Env, PlanningModel
from nsjax.core.state import Observation, State
from nsjax.errors import invalid
from nsjax.settings import Settings


class Agent(Settings):
    """Subclass this for an agent that plans. One that does not can be a plain `policy(key, obs)`."""

    @abc.abstractmethod
    def act(self, key: Array, obs: Observation, model: PlanningModel) -> ArrayLike:
        """The action for one instance. A model that goes unused costs nothing."""


AnyAgent = Agent | Callable[[Array, Observation], ArrayLike] | None


def choose(env: Env, agent: AnyAgent, state: State) -> ArrayLike:
    """The agent's action, from a stream of its own. `None` acts uniformly at random."""
    rng = state.stream("agent")
    if agent is None:
        return env.action_space.sample(rng)
    if isinstance(agent, Agent):
        return agent.act(rng.key(), env.observe(state), env.planning_model(state))
    if isinstance(agent, type) or not callable(agent):
        raise invalid("agent", agent, "an Agent, a function policy(key, obs), or None for random actions")
    return agent(rng.key(), env.observe(state))
