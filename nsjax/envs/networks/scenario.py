"""A network's facts, as plain data."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from nsjax.files import replacing

Address = tuple[int, int]
"""A subnet, from 1, and a host in it, from 0. Subnet 0 is the internet."""

USER, ROOT = 1, 2
SCANS = ("service_scan", "os_scan", "subnet_scan", "process_scan")
MAX_GOAL_SUBNETS = 14


class Attack(NamedTuple):
    """An exploit of a service, or an escalation through a process. An `os` of `None` is any."""

    needs: str
    os: str | None
    prob: float
    cost: float
    access: int


class Host(NamedTuple):
    """`firewall` has the services that it denies to each source."""

    os: str
    services: tuple[str, ...]
    processes: tuple[str, ...]
    value: float
    discovery_value: float
    firewall: Mapping[Address, tuple[str, ...]]

    def admits(self, attack: Attack, running: tuple[str, ...]) -> bool:
        return attack.needs in running and attack.os in (None, self.os)


@dataclass(frozen=True)
class Scenario:
    """From `load_scenario`, `parse_scenario`, `generate_scenario` or `benchmark_scenario`, which check it.

    Attributes:
        subnets: the hosts in each. As in NASim, the internet comes first and counts as 1.
        hosts: in the order of the observation's rows.
        firewall: the services allowed from one subnet to another.
    """

    name: str = field(compare=False)
    subnets: tuple[int, ...]
    topology: tuple[tuple[int, ...], ...]
    sensitive_hosts: Mapping[Address, float]
    os: tuple[str, ...]
    services: tuple[str, ...]
    processes: tuple[str, ...]
    exploits: Mapping[str, Attack]
    privescs: Mapping[str, Attack]
    scan_costs: tuple[float, ...]
    hosts: Mapping[Address, Host]
    firewall: Mapping[tuple[int, int], tuple[str, ...]]
    step_limit: int | None
    address_space_bounds: tuple[int, int]

    address_space = property(lambda self: list(self.hosts))
    sensitive_addresses = property(lambda self: list(self.sensitive_hosts))

    def minimum_hops(self) -> int:
        """NASim's estimate: the shortest tour of the internet and the goals' subnets, with backtracking."""
        from scipy.sparse.csgraph import shortest_path

        stops = [0, *{subnet for subnet, _ in self.sensitive_hosts}]
        if len(stops) > MAX_GOAL_SUBNETS + 1:
            raise ValueError(f"Hops can be counted for goals in at most {MAX_GOAL_SUBNETS} subnets")
        apart = shortest_path(np.array(self.topology), unweighted=True, indices=stops)[:, stops]
        # Held and Karp's method: the shortest way through each set of stops, by where it ends.
        shortest, bits = np.full((2 ** len(stops), len(stops)), np.inf), 2 ** np.arange(len(stops))
        shortest[bits, np.arange(len(stops))] = 0
        for visited, end in itertools.product(range(len(shortest)), range(len(stops))):
            if visited & bits[end] and visited != bits[end]:
                shortest[visited, end] = (shortest[visited ^ bits[end]] + apart[:, end]).min()
        if np.isinf(hops := shortest[-1].min()):
            raise ValueError(f"In {self.name}, no path joins the internet and every sensitive host")
        return int(hops)

    def definition(self) -> dict[str, Any]:
        """In the layout of a scenario file."""

        def attacks(entries: Mapping[str, Attack], needs: str) -> dict[str, Any]:
            keys = (needs, *Attack._fields[1:])
            return {name: dict(zip(keys, attack, strict=True)) for name, attack in entries.items()}

        def rules(entries: Mapping[Any, tuple[str, ...]]) -> dict[str, list[str]]:
            return {str(pair): list(services) for pair, services in entries.items()}

        return {
            "subnets": list(self.subnets[1:]),
            "topology": list(map(list, self.topology)),
            "sensitive_hosts": {str(address): value for address, value in self.sensitive_hosts.items()},
            **{key: list(getattr(self, key)) for key in ("os", "services", "processes")},
            "exploits": attacks(self.exploits, "service"),
            "privilege_escalation": attacks(self.privescs, "process"),
            **{f"{scan}_cost": cost for scan, cost in zip(SCANS, self.scan_costs, strict=True)},
            "host_configurations": {
                str(address): host._asdict()
                | {
                    "services": list(host.services),
                    "processes": list(host.processes),
                    "firewall": rules(host.firewall),
                }
                for address, host in self.hosts.items()
            },
            "firewall": rules(self.firewall),
            "step_limit": self.step_limit,
            "address_space_bounds": list(self.address_space_bounds),
        }

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_bytes(
                yaml.safe_dump(self.definition(), sort_keys=False, default_flow_style=None, encoding="utf-8")
            )
