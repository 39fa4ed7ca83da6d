"""What a move does to a network."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from nsjax.envs.networks.knobs import Knob
from nsjax.envs.networks.scenario import ROOT
from nsjax.envs.networks.tables import (
    ANY_OS,
    ESCALATION,
    EXPLOIT,
    OS_SCAN,
    PROCESS_SCAN,
    SUBNET_SCAN,
    Columns,
    Tables,
)
from nsjax.envs.networks.views import (
    BASIC,
    CONNECTION_ERROR,
    NEWLY_DISCOVERED,
    NOTHING,
    PERMISSION_ERROR,
    SUCCESS,
    UNDEFINED_ERROR,
    UNFLAGGED,
    NetworkState,
)
from nsjax.numerics import computed_once, every, real


@dataclass(frozen=True)
class Rules:
    """A network as its parameters have it now.

    Attributes:
        changes: the entries of the tables that parameters stand in for. They are put in where an entry is
            read, so that a batch does not hold a copy of the tables for each instance.
        strict: whether the internet's firewalls count, and only compromised hosts can be sources.
    """

    tables: Tables
    at: Columns
    changes: dict[Knob, Array]
    strict: bool

    def read(self, table: str, *index: Any) -> Array:
        value = getattr(self.tables, table)[index]
        for knob, changed in self.changes.items():
            if knob.table == table:
                here = every(given == own for given, own in zip(index, knob.at, strict=True))
                value = jnp.where(here, changed.astype(value.dtype), value)
        return value

    def attempt(
        self, state: NetworkState, host: Array, move: Array, lucky: Array
    ) -> tuple[NetworkState, Array]:
        """The next state and the value gained. `lucky` says whether a draw, if one is needed, passes."""
        tables, at = self.tables, self.at
        kind, subnet, held = tables.kind[move], tables.subnet[host], state.access[host]
        outcome = computed_once(real(self._outcome(state, host, move, lucky))).astype(jnp.int32)
        worked = outcome == SUCCESS
        attacked, scanned = worked & (kind >= EXPLOIT), worked & (kind == SUBNET_SCAN)
        access = jnp.where(attacked & (held < ROOT), tables.access[move], held)
        neighbours = tables.links[subnet]
        found = scanned & neighbours & ~state.discovered

        hosts = jnp.arange(len(state.access))
        discoveries = jnp.where(found[tables.subnet], self.read("rows", hosts, at.discovery_value), 0).sum()
        value = jnp.where((access == ROOT) & (held < ROOT), self.read("rows", host, at.value), discoveries)
        entered = (jnp.arange(len(neighbours)) == subnet) & (held == 0) & (access > 0)
        moved = state._replace(
            access=jnp.where(hosts == host, access, state.access),
            footholds=state.footholds + entered,
            reachable=state.reachable | (worked & (kind == EXPLOIT) & neighbours),
            discovered=state.discovered | found,
            outcome=outcome,
            target=host,
            target_view=jnp.where(worked, kind, NOTHING),
            subnet_views=jnp.int32(
                jnp.where(found, NEWLY_DISCOVERED, jnp.where(scanned & neighbours, BASIC, NOTHING))
            ),
        )
        return moved, value

    def _outcome(self, state: NetworkState, host: Array, move: Array, lucky: Array) -> Array:
        """The first of NASim's conditions that holds decides."""
        tables, at = self.tables, self.at
        kind, subnet, held = tables.kind[move], tables.subnet[host], state.access[host] > 0
        exploit, public, occupied = kind == EXPLOIT, tables.links[subnet, 0], state.footholds > 0
        needs, system = tables.needs[move], tables.os[move]
        service = jnp.where(exploit, needs - at.services, 0)
        passes = self.read("passes", subnet, service, jnp.arange(len(occupied)))
        fits = (self.read("rows", host, needs) > 0) & (
            (system == ANY_OS) | (tables.rows[host, at.os + system] > 0)
        )
        conditions = (
            (~(state.reachable[subnet] & state.discovered[subnet]), CONNECTION_ERROR),
            ((kind <= OS_SCAN) & ~public & ~(occupied & tables.links[:, subnet]).any(), PERMISSION_ERROR),
            (exploit & ~public & ~(occupied & passes).any(), PERMISSION_ERROR),
            (exploit & ~self._has_source(state, host, service, passes), CONNECTION_ERROR),
            ((kind == ESCALATION) & ~held, CONNECTION_ERROR),
            (~lucky & ~(exploit & held), UNDEFINED_ERROR),
            ((kind == SUBNET_SCAN) & ~held, CONNECTION_ERROR),
            (((kind == PROCESS_SCAN) | (exploit & ~fits)) & ~held, PERMISSION_ERROR),
            ((kind >= EXPLOIT) & ~fits, UNFLAGGED),
        )
        outcome = jnp.int32(SUCCESS)
        for holds, result in reversed(conditions):
            outcome = jnp.where(holds, result, outcome)
        return outcome

    def _has_source(self, state: NetworkState, host: Array, service: Array, passes: Array) -> Array:
        """Whether some source gets through the subnets' firewalls, and the host's own."""
        tables = self.tables
        # In NASim any public host is a source, even for itself, so the internet's firewalls never count.
        open_to_all = tables.links[:, 0].at[0].set(False) & (not self.strict)
        sources = jnp.where(passes, jnp.where(open_to_all, tables.sizes, state.footholds), 0).sum()
        if len(tables.denials):
            targets, origins, services, on = tables.denials.T
            for knob, changed in self.changes.items():
                if knob.table == "denials":
                    on = jnp.where((tables.denials[:, :3] == jnp.array(knob.at)).all(1), changed, on)
            subnets = tables.subnet[origins]
            counted = passes[subnets] & (open_to_all[subnets] | (state.access[origins] > 0))
            sources -= (counted & (on > 0) & (targets == host) & (services == service)).sum()
        return (sources > 0) | (passes[0] & self.strict)
