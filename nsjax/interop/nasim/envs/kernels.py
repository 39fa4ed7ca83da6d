"""The native network, on NASim's state: a matrix that also holds each host's software and values."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.envs.networks import Network
from nsjax.envs.networks.views import NetworkState
from nsjax.numerics import real
from nsjax.random import Rng


def first(network: Network) -> tuple[tuple[Array, Array]]:
    """The state and the observation of a reset."""
    return (_matrices(network, network.reset(network.parse({}), Rng.fixed())),)


def advance(network: Network, tensor: Array, order: Array) -> tuple[tuple]:
    """`order` is twice a flat index, and 1 more if the draw passes. The index past the last does nothing."""
    tables, at, params = network.tables, network.columns, network.parse({})
    fixed = np.isin(range(at.end), at.changing, invert=True)
    network = network.variant(tables=tables._replace(rows=tensor * fixed))
    # By subnet, after one for the internet.
    members = jnp.pad(tables.host_at, ((1, 0), (0, 0)))
    inside = jnp.arange(members.shape[1]) < tables.sizes[:, None]
    before = network.reset(params, Rng.fixed())._replace(
        access=jnp.int32(tensor[:, at.access]),
        footholds=(inside & (tensor[members, at.access] > 0)).sum(1, dtype=jnp.int32),
        reachable=inside[:, 0] & (tensor[members[:, 0], at.reachable] > 0),
        discovered=inside[:, 0] & (tensor[members[:, 0], at.discovered] > 0),
    )
    host, move = divmod(order >> 1, len(tables.kind))
    decoded = jnp.minimum(host, len(tensor) - 1), move, host < len(tensor)
    after, value, _ = network.attempt(params, before, decoded, real(jnp.where(order & 1, 0, 2)))
    return ((*_matrices(network, after), value, network.goal_reached(after), after.outcome),)


def flat_index(network: Network, vector: Array) -> tuple[Array]:
    """Or -1, for a vector that does nothing."""
    host, move, defined = network.variant(flat_actions=False).decoded(vector)
    return (jnp.where(defined, host * len(network.tables.kind) + move, -1),)


def _matrices(network: Network, physical: NetworkState) -> tuple[Array, Array]:
    whole, shown = (
        network.cells(physical, x).reshape(-1, network.columns.end) for x in (True, network.fully_obs)
    )
    return whole[:-1], shown
