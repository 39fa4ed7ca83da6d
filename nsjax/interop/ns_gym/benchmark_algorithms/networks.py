"""NS-Gym's networks, as holders of nsjax's policies. Training changes them in place."""

import math
from dataclasses import replace
from os import PathLike
from typing import Any

import jax
import numpy as np
from jax import Array

from nsjax import checkpoints
from nsjax.agents.learning.blueprint import Blueprint
from nsjax.agents.learning.policy import Policy
from nsjax.agents.networks import ACTIVATIONS, widths
from nsjax.domains import count
from nsjax.errors import check_choice, invalid
from nsjax.interop.ns_gym.utils import type_mismatch_checker
from nsjax.numerics import real_dtype
from nsjax.spaces import Box, Discrete


def new_key(seed: int | None = None) -> Array:
    """With no seed it follows NumPy's global generator, which NS-Gym's programs seed."""
    return jax.random.key(np.random.randint(2**31) if seed is None else seed)


class Network:
    """Call it with an observation, a cell or a batch of vectors. A cell is read as one-hot."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: tuple[int, ...],
        head: str,
        key: Array,
        activation: str = "relu",
    ) -> None:
        self.inputs, self.outputs = (
            count("The size of a state", inputs),
            count("The size of an action", outputs),
        )
        discrete = head in ("values", "categorical")
        blueprint = Blueprint(
            observations=Box.symmetric(*[math.inf] * self.inputs),
            actions=Discrete(self.outputs) if discrete else Box.symmetric(*[1.0] * self.outputs),
            head=head,
            hidden=widths(hidden),
            activation=check_choice("activation", activation, ACTIVATIONS),
            normalize=False,
            recurrent=0,
            notified=(),
            timed=False,
            lifelong=False,
        )
        self.policy = Policy.untrained(blueprint, key)

    def __call__(self, state: Any) -> Any:
        return np.asarray(_outputs(self.policy.network, self.features(state).T)).T

    def forward(self, state: Any) -> Any:
        return self(state)

    def best_action(self, state: Any) -> Any:
        features = self.features(state)
        if features.size != self.inputs:
            raise invalid("The state", state, "one state, not a batch")
        return np.array(_best_action(self.policy, features.ravel()))[()]

    def features(self, observation: Any) -> np.ndarray:
        state = np.asarray(type_mismatch_checker(observation)[0], real_dtype())
        if state.size == 1 and self.inputs > 1 and state.item() in range(self.inputs):
            return (np.arange(self.inputs) == state.item()).astype(state.dtype)
        if (state := np.atleast_1d(state)).ndim > 2 or state.shape[-1] != self.inputs:
            raise invalid("The state", state, f"{self.inputs} numbers, or a cell below {self.inputs}")
        return state

    def save(self, path: str | PathLike[str]) -> None:
        """As a checkpoint of nsjax's."""
        checkpoints.save(path, self.policy)

    def load(self, path: str | PathLike[str]) -> None:
        policy = checkpoints.load_policy(path)
        found, own = (_form(x) for x in (policy, self.policy))
        if found != own:
            raise ValueError(f"{path} holds a network of {found}, and this one is of {own}")
        self.policy = policy

    def adopt(self, network: Any) -> None:
        self.policy = replace(self.policy, network=network)


class DQN(Network):
    """Gives each action's value."""

    def __init__(
        self, state_size: int, action_size: int, num_layers: int, num_hidden_units: int, seed: int
    ) -> None:
        hidden = (num_hidden_units,) * count("num_layers", num_layers, 0)
        super().__init__(state_size, action_size, hidden, "values", new_key(seed))


class PPOActor(Network):
    """Gives the logits, or the means and then the logarithms of the standard deviations."""

    def __init__(self, s_dim: int, a_dim: int, hidden_size: int = 64, is_discrete: bool = False) -> None:
        super().__init__(
            s_dim, a_dim, (hidden_size,) * 2, "categorical" if is_discrete else "gaussian", new_key()
        )


class PPOCritic(Network):
    def __init__(self, s_dim: int, hidden_size: int = 64) -> None:
        super().__init__(s_dim, 1, (hidden_size,) * 2, "values", new_key())

    def __call__(self, state: Any) -> Any:
        return super().__call__(state)[..., 0]


class AlphaZeroNetwork(Network):
    """Gives the prior and the value."""

    def __init__(
        self,
        action_space_dim: int,
        observation_space_dim: int,
        n_hidden_layers: int,
        n_hidden_units: int,
        activation: str = "relu",
    ) -> None:
        hidden = (n_hidden_units,) * count("n_hidden_layers", n_hidden_layers, 0)
        outputs = count("action_space_dim", action_space_dim) + 1
        super().__init__(observation_space_dim, outputs, hidden, "values", new_key(), activation)

    def __call__(self, state: Any) -> Any:
        outputs = super().__call__(state)
        return np.asarray(jax.nn.softmax(outputs[..., :-1])), np.sinh(outputs[..., -1])


def check_network(name: str, network: Any) -> Any:
    if not isinstance(network, Network):
        raise invalid(
            name, network, "a network of this package, such as DQN(...). PyTorch's cannot be compiled"
        )
    return network


def _form(policy: Policy) -> str:
    plan, layers = policy.blueprint, policy.network.mlp.layers
    sizes = [layers[0].weight.shape[-1], *(layer.bias.shape[-1] for layer in layers)]
    return f"sizes {sizes} with a {plan.head} head" + " and normalised inputs" * plan.normalize


@jax.jit
def _outputs(network: Any, features: Array) -> Array:
    return network(features)


@jax.jit
def _best_action(policy: Policy, features: Array) -> Array:
    return policy.in_bounds(policy.head.mode(policy.network(features), None))
