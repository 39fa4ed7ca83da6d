"""A scenario as dynamics."""

import math
from collections.abc import Collection
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.domains import UNIT
from nsjax.envs.dynamics import Dynamics, Info, Parameter, Params
from nsjax.envs.networks import views
from nsjax.envs.networks.knobs import PATTERNS, Knob, Labels
from nsjax.envs.networks.rules import Rules
from nsjax.envs.networks.scenario import ROOT, SCANS, Scenario
from nsjax.envs.networks.tables import ESCALATION, EXPLOIT, Columns, Tables
from nsjax.envs.networks.views import BASIC, NOTHING, SUCCESS, UNFLAGGED, NetworkState
from nsjax.errors import check_flag, invalid, unknown
from nsjax.numerics import on_device, on_host, real, select
from nsjax.random import Rng
from nsjax.settings import flag
from nsjax.spaces import Box, Discrete, Matrix, MultiDiscrete

_FACTORS = (
    Parameter("exploit_success", 1.0, UNIT, "factor on the chance of every exploit"),
    Parameter("escalation_success", 1.0, UNIT, "factor on the chance of every escalation"),
)
_KINDS = (EXPLOIT, ESCALATION, *range(len(SCANS)))
"""In the order of a parameterised action's first entry."""


class Network(Dynamics):
    """Scan, exploit and escalate until every sensitive host is held as root.

    Args:
        fully_obs: show the whole state, and not only what the last action revealed.
        flat_actions: an index, and not `[type, subnet - 1, host, os, service, process]`.
        flat_obs: a vector, and not a row for each host.
        host_firewalls: enforce them. NASim reads them and then overlooks them.
        strict_firewalls: enforce the internet's, and let only compromised hosts be sources.
        reveal_network: give planners the network though the agent cannot see it.
    """

    tables: Tables
    columns: Columns = eqx.field(static=True)
    labels: Labels = eqx.field(static=True, repr=False)
    knobs: tuple[tuple[str, Knob], ...] = eqx.field(static=True, repr=False)
    bounds: tuple[float, float] = eqx.field(static=True)
    step_limit: int | None = eqx.field(static=True)
    fully_obs: bool = flag(False)
    flat_actions: bool = flag(True)
    flat_obs: bool = flag(True)
    strict_firewalls: bool = flag(False)
    reveal_network: bool = flag(False)
    blanked: bool = flag(False)

    def __init__(
        self,
        scenario: Scenario,
        fully_obs: bool = False,
        flat_actions: bool = True,
        flat_obs: bool = True,
        host_firewalls: bool = True,
        strict_firewalls: bool = False,
        reveal_network: bool = False,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise invalid("scenario", scenario, "a Scenario, such as load_scenario(path)")
        self.tables = Tables.of(scenario, check_flag("host_firewalls", host_firewalls))
        self.columns, self.labels, self.step_limit = (
            Columns.of(scenario),
            Labels.of(scenario),
            scenario.step_limit,
        )
        values = [x for host in scenario.hosts.values() for x in (host.value, host.discovery_value)]
        self.bounds = min(0, *values), max(ROOT, *values, *scenario.address_space_bounds)
        self.fully_obs, self.flat_actions, self.flat_obs = fully_obs, flat_actions, flat_obs
        self.strict_firewalls, self.reveal_network, self.blanked = strict_firewalls, reveal_network, False
        self.knobs = self._knobs(())

    @property
    def max_episode_steps(self) -> int | None:
        return self.step_limit

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        def default(knob: Knob) -> Any:
            table = on_host(getattr(self.tables, knob.table))
            if knob.table == "denials":
                return (table[:, 3] * (table[:, :3] == np.array(knob.at)).all(1)).sum()
            return table[knob.at] * 1.0

        return (*_FACTORS, *(Parameter(name, default(x), x.domain, x.meaning) for name, x in self.knobs))

    @property
    def action_space(self) -> Discrete | MultiDiscrete:
        at, tables = self.columns, self.tables
        if self.flat_actions:
            return Discrete(tables.rows.shape[-2] * tables.kind.shape[-1])
        software = at.services - at.os + 1, at.processes - at.services, at.end - at.processes
        return MultiDiscrete.of(len(_KINDS), *tables.host_at.shape[-2:], *software)

    @property
    def observation_space(self) -> Box:
        drifts = any(knob.table == "rows" and not knob.switch for _, knob in self.knobs)
        rows = self.tables.rows.shape[-2] + 1
        low, high = (
            (x,) * rows * self.columns.end for x in ((-math.inf, math.inf) if drifts else self.bounds)
        )
        return Box(low, high) if self.flat_obs else Matrix(low, high, rows)

    def offering(self, names: Collection[str]) -> Self:
        knobs, (links, denials) = self._knobs(names), on_host((self.tables.links, self.tables.denials))
        for name, knob in knobs:
            if knob.table == "passes" and not links[knob.at[2], knob.at[0]]:
                raise ValueError(f"{name} names two subnets that have no link")
            if knob.table == "denials" and knob.at not in map(tuple, denials[:, :3].tolist()):
                denials = np.vstack([denials, [*knob.at, 0]])
        return self.variant(knobs=knobs, tables=self.tables._replace(denials=on_device(denials, np.int32)))

    def for_planners(self, physical: NetworkState, params: Params) -> tuple[Self, NetworkState]:
        if self.fully_obs or self.reveal_network:
            return self, physical
        # The agent has been told which hosts it holds and has found, and a policy needs those for its mask.
        tables = jax.tree.map(jnp.zeros_like, self.tables)._replace(subnet=self.tables.subnet)
        hidden = jax.tree.map(jnp.zeros_like, (physical.reachable, physical.observed))
        return self.variant(tables=tables, blanked=True), physical._replace(
            reachable=hidden[0], observed=hidden[1]
        )

    def reset(self, params: Params, rng: Rng) -> NetworkState:
        public = self.tables.links[:, 0]
        return NetworkState(
            access=jnp.zeros_like(self.tables.subnet),
            footholds=jnp.zeros(len(public), jnp.int32),
            reachable=public,
            discovered=public,
            outcome=jnp.int32(UNFLAGGED),
            target=jnp.int32(-1),
            target_view=jnp.int32(NOTHING),
            subnet_views=jnp.int32(jnp.where(public, BASIC, NOTHING)),
            observed=self._observed(self._rules(params)),
        )

    def step(
        self, params: Params, physical: NetworkState, action: Array, rng: Rng
    ) -> tuple[NetworkState, Array, Array]:
        moved, value, cost = self.attempt(params, physical, self.decoded(action), rng.uniform())
        return moved, value - cost, self.goal_reached(moved)

    def attempt(
        self, params: Params, physical: NetworkState, decoded: tuple[Array, Array, Any], draw: Array
    ) -> tuple[NetworkState, Array, Array]:
        """The next state, the value gained and the cost, given a uniform `draw`."""
        if self.blanked:
            raise ValueError(
                "Under partial observation a planning model would show the hidden network. "
                "Make the environment with fully_obs=True, or with reveal_network=True"
            )
        rules, (host, move, defined) = self._rules(params), decoded
        kind = self.tables.kind[move]
        factor = jnp.where(
            kind == EXPLOIT,
            params["exploit_success"],
            jnp.where(kind == ESCALATION, params["escalation_success"], 1),
        )
        physical = physical._replace(observed=self._observed(rules))
        moved, value = rules.attempt(physical, host, move, draw <= factor * rules.read("prob", move))
        idle = physical._replace(
            outcome=jnp.int32(SUCCESS),
            target_view=jnp.int32(NOTHING),
            subnet_views=jnp.full_like(physical.subnet_views, NOTHING),
        )
        result = moved, value, rules.read("cost", move)
        return result if defined is True else select(defined, result, (idle, real(0), real(0)))

    def decoded(self, action: Array) -> tuple[Array, Array, Any]:
        """An action's host and move, and whether it has one. A vector that matches no attack has none."""
        tables, at = self.tables, self.columns
        if self.flat_actions:
            return *divmod(action, len(tables.kind)), True
        type_, subnet, index, system, service, process = action
        kind = jnp.array(_KINDS)[type_]
        needs = jnp.where(kind == EXPLOIT, at.services + service, at.processes + process)
        matches = (tables.kind == kind) & (
            (kind < EXPLOIT) | ((tables.needs == needs) & (tables.os == system - 1))
        )
        return tables.host_at[subnet, index], jnp.int32(matches.argmax()), matches.any()

    def goal_reached(self, physical: NetworkState) -> Array:
        return (~self.tables.sensitive | (physical.access == ROOT)).all()

    def observe(self, physical: NetworkState) -> Array:
        cells = self.cells(physical, self.fully_obs)
        return cells if self.flat_obs else cells.reshape(-1, self.columns.end)

    def cells(self, physical: NetworkState, whole: bool) -> Array:
        entries = [knob.at for _, knob in self.knobs if knob.table == "rows"]
        return views.cells(self.tables, self.columns, physical, entries, whole)

    def action_mask(self, physical: NetworkState) -> Array | None:
        """The actions on discovered hosts."""
        return (
            jnp.repeat(physical.discovered[self.tables.subnet], len(self.tables.kind))
            if self.flat_actions
            else None
        )

    def random_action(self, physical: NetworkState, rng: Rng) -> Array:
        """A subnet and then a place in it, which is far less work than reading the mask."""
        tables, moves = self.tables, len(self.tables.kind)
        if not self.flat_actions:
            return super().random_action(physical, rng)
        subnet = rng.choice(real(tables.sizes * physical.discovered)[1:])
        index, move = (rng.child(name).uniform() for name in ("host", "move"))
        host = tables.host_at[subnet, jnp.int32(index * tables.sizes[subnet + 1])]
        return host * moves + jnp.int32(move * moves)

    def info(
        self, params: Params, before: NetworkState, action: Array, after: NetworkState, rng: Rng
    ) -> Info:
        return {name: after.outcome == outcome for outcome, name in enumerate(views.FLAGS)}

    def _knobs(self, names: Collection[str]) -> tuple[tuple[str, Knob], ...]:
        found: dict[Any, tuple[str, Knob]] = {}
        listed = [f"{scan}_cost" for scan in SCANS]
        for name in (*listed, *sorted({*names} - {*listed, *(row.name for row in _FACTORS)})):
            if not (knob := self.labels.knob(name, self.columns)):
                attacks = (
                    f"{move}_{part}"
                    for move, _ in self.labels.moves[len(SCANS) :]
                    for part in ("prob", "cost")
                )
                raise unknown("Network parameter", name, [*listed, *attacks, *PATTERNS])
            if (other := found.setdefault(knob[:2], (name, knob))[0]) != name:
                raise ValueError(f"{other} and {name} are one parameter; name it once")
        return tuple(found.values())

    def _rules(self, params: Params) -> Rules:
        changes = {
            knob: real(params[name] >= 0.5) if knob.switch else params[name] for name, knob in self.knobs
        }
        return Rules(self.tables, self.columns, changes, self.strict_firewalls)

    def _observed(self, rules: Rules) -> tuple[Array, ...]:
        return tuple(value for knob, value in rules.changes.items() if knob.table == "rows")
