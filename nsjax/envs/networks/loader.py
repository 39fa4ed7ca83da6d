"""Reading NASim's scenario files. Every error names the file, the key and the cause."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from nsjax.envs.networks.scenario import ROOT, SCANS, USER, Address, Attack, Host, Scenario
from nsjax.errors import invalid, unknown
from nsjax.numerics import NEVER
from nsjax.yaml_files import read_yaml, unquoted

MAX_HOSTS, MAX_SUBNETS, MAX_NAMES = 2048, 512, 256
"""`MAX_NAMES` holds for each of the lists of systems, services, processes, exploits and escalations."""

_REQUIRED = (
    *(
        "subnets",
        "topology",
        "sensitive_hosts",
        "os",
        "services",
        "processes",
        "exploits",
        "privilege_escalation",
    ),
    *(f"{scan}_cost" for scan in SCANS),
    *("host_configurations", "firewall"),
)
_KEYS = (*_REQUIRED, "step_limit", "address_space_bounds")
_PAIR = re.compile(r"\s*\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)\s*")


class ScenarioError(ValueError, AssertionError):
    """nsjax raises the first of these for bad input, and NASim the second."""


class _Entry(NamedTuple):
    """A value, and where it stands."""

    value: Any
    where: str

    def refuse(self, valid: str) -> NoReturn:
        raise ScenarioError(*invalid(self.where, self.value, valid).args)

    def fail(self, cause: Any) -> NoReturn:
        raise ScenarioError(f"{self.where}: {cause}")

    def mapping(self) -> Mapping:
        return (
            self.value if isinstance(self.value, Mapping) else self.refuse("lines of the form `key: value`")
        )

    def at(self, key: Any) -> "_Entry":
        return (
            _Entry(self.value[key], f"{self.where}: {key}")
            if key in self.mapping()
            else self.fail(f"{key} is missing")
        )

    def optional(self, key: str, default: Any) -> "_Entry":
        given = self.mapping().get(key)
        return _Entry(default if given is None else given, f"{self.where}: {key}")

    def items(self, least: int = 0, most: int = NEVER) -> list["_Entry"]:
        if not (isinstance(self.value, list | tuple) and least <= len(self.value) <= most):
            self.refuse(
                f"a list of {least} entries" if least == most else f"a list of {least} to {most:,} entries"
            )
        return [_Entry(item, f"{self.where}[{i}]") for i, item in enumerate(self.value)]

    def number(self, low: float = -math.inf, high: float = math.inf, strict: bool = False) -> float:
        value = unquoted(self.value)
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e38:
            self.refuse("a finite number")
        if not low <= value <= high or (strict and value == low):
            self.refuse(
                f"{'above' if strict else 'at least'} {low:g}" + f" and at most {high:,}" * (high < math.inf)
            )
        return value

    def whole(self, low: int, high: int = NEVER) -> int:
        return int(value) if (value := self.number(low, high)) % 1 == 0 else self.refuse("a whole number")

    def name(self, known: Collection[str] | None = None) -> str:
        if isinstance(self.value, bool) or not isinstance(self.value, str | int):
            self.refuse("a name. Put quotes around one such as no or on")
        if known is not None and str(self.value) not in known:
            self.fail(unknown("name", self.value, known))
        return str(self.value)

    def names(self, known: Collection[str] | None = None) -> tuple[str, ...]:
        """Some of the `known` names, or else a list that declares them."""
        names = tuple(item.name(known) for item in self.items(int(known is None), MAX_NAMES))
        return names if len(set(names)) == len(names) else self.refuse("a list with no repeats")

    def pairs(self, valid: Collection[Address], kind: str = "host") -> Iterator[tuple[Address, "_Entry"]]:
        """The entries of a mapping whose keys are such as (1, 0)."""
        seen = set()
        for key in self.mapping():
            if not (match := _PAIR.fullmatch(str(key))):
                self.fail(f"{key!r} is not two whole numbers in brackets, such as (1, 0)")
            pair = int(match[1]), int(match[2])
            if pair not in valid or pair in seen:
                self.fail(f"{pair} stands twice" if pair in seen else f"there is no {kind} {pair}")
            seen.add(pair)
            yield pair, self.at(key)


def load_scenario(path: str | PathLike[str], name: str | None = None) -> Scenario:
    """`name` is by default the file's, up to its first dot."""
    try:
        definition = read_yaml(path)
    except ValueError as error:
        raise ScenarioError(*error.args) from None
    return _scenario(_Entry(definition, str(path)), name or Path(path).name.partition(".")[0])


def parse_scenario(definition: Mapping[str, Any], name: str = "scenario") -> Scenario:
    """From a dictionary in the layout of a file."""
    return _scenario(_Entry(definition, name), name)


def _scenario(file: _Entry, name: str) -> Scenario:
    for key in file.mapping().keys() - _KEYS:
        file.fail(unknown("key", key, _KEYS))
    subnets = (1, *(size.whole(1, MAX_HOSTS) for size in file.at("subnets").items(1, MAX_SUBNETS)))
    if sum(subnets[1:]) > MAX_HOSTS:
        file.at("subnets").fail(f"there are {sum(subnets[1:]):,} hosts, and the most is {MAX_HOSTS:,}")
    addresses = {(subnet, index) for subnet in range(1, len(subnets)) for index in range(subnets[subnet])}
    side = len(subnets)
    topology = tuple(
        tuple(link.whole(0, 1) for link in row.items(side, side))
        for row in file.at("topology").items(side, side)
    )
    systems, services, processes = (file.at(key).names() for key in ("os", "services", "processes"))
    goals = file.at("sensitive_hosts")
    sensitive = {address: value.number(0, strict=True) for address, value in goals.pairs(addresses)}
    if not sensitive:
        goals.fail("there must be at least one")

    configurations = file.at("host_configurations")
    hosts = {
        address: _host(entry, sensitive.get(address), addresses, systems, services, processes)
        for address, entry in configurations.pairs(addresses)
    }
    if missing := addresses - hosts.keys():
        configurations.fail(f"{min(missing)} is missing")
    least, limit = (side, max(subnets)), file.optional("step_limit", None)
    bounds = file.optional("address_space_bounds", least).items(2, 2)
    return Scenario(
        name=name,
        subnets=subnets,
        topology=topology,
        sensitive_hosts=sensitive,
        os=systems,
        services=services,
        processes=processes,
        exploits=_attacks(file.at("exploits"), "service", services, systems),
        privescs=_attacks(file.at("privilege_escalation"), "process", processes, systems),
        scan_costs=tuple(file.at(f"{scan}_cost").number(0) for scan in SCANS),
        hosts=hosts,
        firewall=_firewall(file.at("firewall"), topology, services),
        step_limit=None if limit.value is None else limit.whole(1),
        address_space_bounds=(bounds[0].whole(least[0], MAX_HOSTS), bounds[1].whole(least[1], MAX_HOSTS)),
    )


def _attacks(
    section: _Entry, needs: str, known: Collection[str], systems: Collection[str]
) -> dict[str, Attack]:
    def attack(entry: _Entry) -> Attack:
        system, access = entry.at("os"), entry.at("access")
        levels = {"user": USER, "root": ROOT, "1": USER, "2": ROOT}
        return Attack(
            entry.at(needs).name(known),
            None if system.value is None or system.name().lower() == "none" else system.name(systems),
            entry.at("prob").number(0, 1),
            entry.at("cost").number(0, strict=True),
            levels.get(access.name().lower()) or access.refuse("user, root, 1 or 2"),
        )

    if section.value is not None and len(section.mapping()) > MAX_NAMES:
        section.fail(f"there are {len(section.value):,}, and the most is {MAX_NAMES}")
    return {str(name): attack(section.at(name)) for name in section.value or ()}


def _host(
    entry: _Entry,
    goal: float | None,
    addresses: Collection[Address],
    systems: Collection[str],
    services: Collection[str],
    processes: Collection[str],
) -> Host:
    value = entry.optional("value", goal or 0)
    if goal not in (None, value.number()):
        value.refuse(f"{goal:g}, as in sensitive_hosts")
    return Host(
        entry.at("os").name(systems),
        entry.at("services").names(services),
        entry.at("processes").names(processes),
        value.number(),
        entry.optional("discovery_value", 0).number(),
        {source: rule.names(services) for source, rule in entry.optional("firewall", {}).pairs(addresses)},
    )


def _firewall(
    section: _Entry, topology: tuple[tuple[int, ...], ...], services: Collection[str]
) -> dict[tuple[int, int], tuple[str, ...]]:
    pairs = {(a, b) for a in range(len(topology)) for b in range(len(topology))}
    rules = {pair: rule.names(services) for pair, rule in section.pairs(pairs, "pair of subnets")}
    if missing := [
        (a, b) for a, b in pairs if a != b and (topology[a][b] or topology[b][a]) and (a, b) not in rules
    ]:
        section.fail(f"{min(missing)} is missing, and the topology links those subnets")
    return rules
