"""What an agent sees of a network."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.envs.networks.tables import Columns, Tables
from nsjax.numerics import computed_once, real

SUCCESS, CONNECTION_ERROR, PERMISSION_ERROR, UNDEFINED_ERROR, UNFLAGGED = range(5)
"""How an action ended. Each but the last has its entry in the observation's last row."""
FLAGS = ("success", "connection_error", "permission_error", "undefined_error")

BASIC, NEWLY_DISCOVERED, NOTHING = 6, 7, 8
"""Views of a host. Those below them are the kinds of move, and are of its target."""

_FIELDS = (9, 11, 13, 15)
"""Where a row's word has the entries that change, two bits each."""


class NetworkState(NamedTuple):
    """Reach and discovery always hold for a whole subnet, so they are kept by subnet.

    Attributes:
        access: for each host, 0, `USER` or `ROOT`.
        footholds: for each subnet, its compromised hosts.
        outcome, target: how the last action ended, and its host.
        target_view, subnet_views: what that action showed of its target, and of each subnet's hosts.
        observed: the value of each parameter that is an entry of the rows.
    """

    access: Array
    footholds: Array
    reachable: Array
    discovered: Array
    outcome: Array
    target: Array
    target_view: Array
    subnet_views: Array
    observed: tuple[Array, ...]


def cells(
    tables: Tables, at: Columns, state: NetworkState, entries: list[tuple[int, ...]], whole: bool
) -> Array:
    """The hosts' rows, or only what the last action showed of them, then the row of flags, as one vector.

    `entries` has the row and the column of each of `state.observed`.
    """
    hosts = len(tables.rows)
    # A cell reads one word of its row's, which keeps the loop over cells simple enough to vectorise.
    words = jnp.int32(computed_once(real(_words(tables, state)))).repeat(at.end)
    shifts = np.full((hosts + 1, at.end), _FIELDS[-1] + 2, np.int32)
    shifts[:-1, at.changing] = shifts[-1, :UNFLAGGED] = _FIELDS

    fixed = jnp.pad(tables.rows.ravel(), (0, at.end))
    for (row, column), value in zip(entries, state.observed, strict=True):
        fixed = jnp.where(jnp.arange(len(fixed)) == row * at.end + column, value, fixed)
    values = fixed + real((words >> shifts.ravel()) & 3)
    return values if whole else jnp.where(words & np.tile(_shown_by(at), hosts + 1), values, 0)


def _words(tables: Tables, state: NetworkState) -> Array:
    """For each row, a bit that names its view, and above that the four entries that change."""
    compromised, reachable, discovered, access = _FIELDS
    by_subnet = jnp.int32(state.reachable) << reachable | jnp.int32(state.discovered) << discovered
    shared = (by_subnet | 1 << state.subnet_views)[tables.subnet]
    targeted = jnp.arange(len(shared)) == state.target
    words = jnp.where(targeted, shared >> compromised << compromised | 1 << state.target_view, shared)
    words |= jnp.int32(state.access > 0) << compromised | state.access << access
    flags = jnp.where(state.outcome < UNFLAGGED, 1 << (_FIELDS[0] + 2 * state.outcome), 0)
    return jnp.pad(words, (0, 1), constant_values=flags | (1 << NOTHING) - 1)


def _shown_by(at: Columns) -> np.ndarray:
    """For each column, a bit for each view that shows it."""
    basic = [*range(at.compromised), at.reachable, at.discovered]
    systems, services, processes = (
        range(at.os, at.services),
        range(at.services, at.processes),
        range(at.processes, at.end),
    )
    views = (
        services,
        systems,
        [at.compromised],
        [at.access, *processes],
        [at.compromised, at.value, at.access, *systems, *services],
        [at.compromised, at.access],
        [],
        [at.discovery_value],
    )
    bits = np.zeros(at.end, np.int32)
    for view, columns in enumerate(views):
        bits[[*basic, *columns]] |= 1 << view
    return bits
