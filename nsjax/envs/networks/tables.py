"""A scenario as arrays. They are leaves, so networks of one size share compiled code, or a batch."""

from typing import Any, NamedTuple, Self

import numpy as np

from nsjax.envs.networks.scenario import SCANS, Scenario
from nsjax.numerics import on_device, real_dtype

SERVICE_SCAN, OS_SCAN, SUBNET_SCAN, PROCESS_SCAN, EXPLOIT, ESCALATION = range(6)
ANY_OS = -1


class Columns(NamedTuple):
    """Where each part of a host's row begins. The address comes first, as two one-hot vectors."""

    host: int
    compromised: int
    reachable: int
    discovered: int
    value: int
    discovery_value: int
    access: int
    os: int
    services: int
    processes: int
    end: int

    @property
    def changing(self) -> list[int]:
        """The columns that actions change. They are zero in the tables."""
        return [self.compromised, self.reachable, self.discovered, self.access]

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        widths = (
            *scenario.address_space_bounds,
            *[1] * 6,
            *map(len, (scenario.os, scenario.services, scenario.processes)),
        )
        return cls(*np.cumsum(widths).tolist())


class Tables(NamedTuple):
    """A move is one of the things that can be done to a host: a scan, an exploit or an escalation.

    Attributes:
        rows: `[host, column]`, the state at which nothing is reachable.
        subnet, sensitive: of each host.
        sizes: the hosts in each subnet.
        host_at: `[subnet, index]` gives a row. An index past a subnet's size wraps round.
        links: `[from, to]`.
        passes: `[to, service, from]`, whether traffic gets through.
        denials: `[rule]` of a host, a source, a service, and whether the rule is on.
        kind, needs, os, prob, cost, access: of each move. `needs` is a column of `rows`.
    """

    rows: Any
    subnet: Any
    sensitive: Any
    sizes: Any
    host_at: Any
    links: Any
    passes: Any
    denials: Any
    kind: Any
    needs: Any
    os: Any
    prob: Any
    cost: Any
    access: Any

    @classmethod
    def of(cls, scenario: Scenario, host_firewalls: bool) -> Self:
        at, row_of = Columns.of(scenario), {address: row for row, address in enumerate(scenario.hosts)}
        systems, services, processes = (
            {name: index for index, name in enumerate(names)}
            for names in (scenario.os, scenario.services, scenario.processes)
        )
        rows = np.zeros((len(row_of), at.end))
        for row, ((subnet, index), host) in zip(rows, scenario.hosts.items(), strict=True):
            running = (
                *(at.services + services[x] for x in host.services),
                *(at.processes + processes[x] for x in host.processes),
            )
            row[[subnet, at.host + index, at.os + systems[host.os], *running]] = 1
            row[[at.value, at.discovery_value]] = host.value, host.discovery_value

        links = np.array(scenario.topology, bool)
        passes = np.repeat(np.eye(len(links), dtype=bool)[:, None], len(services), 1)
        for (source, target), allowed in scenario.firewall.items():
            passes[target, [services[x] for x in allowed], source] |= links[source, target]
        denials = [
            (row_of[address], row_of[source], services[service], 1)
            for address, host in scenario.hosts.items()
            for source, denied in host.firewall.items()
            for service in denied * host_firewalls
        ]
        moves = [(kind, at.services, ANY_OS, 1, scenario.scan_costs[kind], 0) for kind in range(len(SCANS))]
        for kind, attacks, first, names in (
            (EXPLOIT, scenario.exploits, at.services, services),
            (ESCALATION, scenario.privescs, at.processes, processes),
        ):
            moves += [
                (kind, first + names[x.needs], systems[x.os] if x.os else ANY_OS, *x[2:])
                for x in attacks.values()
            ]
        kind, needs, os, prob, cost, access = zip(*moves, strict=True)
        sizes = scenario.subnets
        host_at = [
            [row_of[subnet, i % sizes[subnet]] for i in range(max(sizes))] for subnet in range(1, len(sizes))
        ]
        return cls(
            rows=on_device(rows, real_dtype()),
            subnet=on_device([subnet for subnet, _ in row_of], np.int32),
            sensitive=on_device([address in scenario.sensitive_hosts for address in row_of]),
            sizes=on_device([0, *sizes[1:]], np.int32),
            host_at=on_device(host_at, np.int32),
            links=on_device(links),
            passes=on_device(passes),
            denials=on_device(np.reshape(denials, (-1, 4)), np.int32),
            kind=on_device(kind, np.int32),
            needs=on_device(needs, np.int32),
            os=on_device(os, np.int32),
            prob=on_device(prob, real_dtype()),
            cost=on_device(cost, real_dtype()),
            access=on_device(access, np.int32),
        )
