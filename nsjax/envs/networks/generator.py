"""Random networks, from the distribution of NASim's generator. One seed gives one network."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nsjax.envs.networks.loader import MAX_HOSTS, MAX_NAMES, ScenarioError, parse_scenario
from nsjax.envs.networks.scenario import ROOT, USER, Address, Attack, Host, Scenario
from nsjax.errors import invalid

Chances = float | Sequence[float] | str | None
"""One for all, one for each, `None` for uniform draws, or "mixed" for draws from 0.3, 0.6 and 0.9."""

_FIRST_USER_SUBNET, _USER_SUBNET_SIZE = 3, 5


def generate_scenario(
    num_hosts: int,
    num_services: int,
    num_os: int = 2,
    num_processes: int = 2,
    num_exploits: int | None = None,
    num_privescs: int | None = None,
    r_sensitive: float = 10,
    r_user: float = 10,
    exploit_cost: float = 1,
    exploit_probs: Chances = 1.0,
    privesc_cost: float = 1,
    privesc_probs: Chances = 1.0,
    service_scan_cost: float = 1,
    os_scan_cost: float = 1,
    subnet_scan_cost: float = 1,
    process_scan_cost: float = 1,
    uniform: bool = False,
    alpha_H: float = 2.0,
    alpha_V: float = 2.0,
    lambda_V: float = 1.0,
    restrictiveness: int = 5,
    random_goal: bool = False,
    base_host_value: float = 1,
    host_discovery_value: float = 1,
    seed: int | None = None,
    name: str | None = None,
    step_limit: int | None = None,
    address_space_bounds: tuple[int, int] | None = None,
) -> Scenario:
    """A DMZ, a sensitive subnet and a tree of user subnets, with a way in to every goal.

    Args:
        r_sensitive, r_user: the values of the two goals.
        uniform: draw each host's software uniformly. Otherwise hosts copy one another and repeat popular
            software, less so with a larger `alpha_H` and `alpha_V`, and run about `lambda_V` of each kind.
        restrictiveness: the most services that a firewall outside the user subnets allows.
    """
    rng = np.random.default_rng(seed)
    subnets = _subnets(_count("num_hosts", num_hosts, 3, MAX_HOSTS))
    systems, services, processes = (
        tuple(f"{prefix}_{i}" for i in range(_count(f"num_{kind}", number)))
        for prefix, kind, number in (
            ("os", "os", num_os),
            ("srv", "services", num_services),
            ("proc", "processes", num_processes),
        )
    )
    for key, value in {"alpha_H": alpha_H, "alpha_V": alpha_V, "lambda_V": lambda_V}.items():
        _require(
            isinstance(value, int | float) and 0 < value <= 1000, key, value, "above 0 and at most 1,000"
        )
    targets = (*systems, None)
    num_exploits, num_privescs = (
        _count(key, len(needs) if number is None else number, 1, min(len(needs) * len(targets), MAX_NAMES))
        for key, number, needs in (
            ("num_exploits", num_exploits, services),
            ("num_privescs", num_privescs, processes),
        )
    )
    pairs = _some(rng, list(itertools.product(services, targets)), num_exploits)
    chances = _chances(rng, "exploit_probs", exploit_probs, num_exploits)
    exploits = [
        Attack(needs, os, p, exploit_cost, _one(rng, (USER, ROOT)))
        for (needs, os), p in zip(pairs, chances, strict=True)
    ]
    pairs = _escalation_pairs(rng, processes, targets, num_privescs)
    chances = _chances(rng, "privesc_probs", privesc_probs, num_privescs)
    privescs = [
        Attack(needs, os, p, privesc_cost, ROOT) for (needs, os), p in zip(pairs, chances, strict=True)
    ]

    last = _one(rng, range(_FIRST_USER_SUBNET, len(subnets))) if random_goal else len(subnets) - 1
    goals = {
        (2, 0): r_sensitive,
        (last, _one(rng, range(subnets[last])) if random_goal else subnets[last] - 1): r_user,
    }
    addresses = [(subnet, index) for subnet in range(1, len(subnets)) for index in range(subnets[subnet])]
    software = _Software(rng, systems, services, processes)
    drawn = (
        software.uniform(num_hosts) if uniform else software.correlated(num_hosts, alpha_H, alpha_V, lambda_V)
    )
    hosts = {
        address: Host(os, served, running, goals.get(address, base_host_value), host_discovery_value, {})
        for address, (os, served, running) in zip(addresses, drawn, strict=True)
    }
    _repair(rng, hosts, subnets, goals, exploits, privescs)

    links = _links(len(subnets))
    most = _count("restrictiveness", restrictiveness, 1, math.inf)
    unchecked = Scenario(
        name=name or f"gen_H{num_hosts}_E{num_exploits}_S{num_services}",
        subnets=subnets,
        topology=tuple(
            tuple(int(a == b or (a, b) in links) for b in range(len(subnets))) for a in range(len(subnets))
        ),
        sensitive_hosts=goals,
        os=systems,
        services=services,
        processes=processes,
        exploits={attack_name("e", attack): attack for attack in exploits},
        privescs={attack_name("pe", attack): attack for attack in privescs},
        scan_costs=(service_scan_cost, os_scan_cost, subnet_scan_cost, process_scan_cost),
        hosts=hosts,
        firewall={
            link: _allowed(rng, link, hosts, subnets, services, exploits, most) for link in sorted(links)
        },
        step_limit=step_limit,
        address_space_bounds=address_space_bounds or (len(subnets), max(subnets)),
    )
    return parse_scenario(unchecked.definition(), unchecked.name)


def attack_name(prefix: str, attack: Attack) -> str:
    return "_".join(filter(None, (prefix, attack.needs, attack.os)))


class _Software:
    """Draws each host's system, services and processes."""

    def __init__(self, rng: np.random.Generator, systems: Sequence[str], *kinds: Sequence[str]) -> None:
        self._rng, self._systems, self._kinds = rng, systems, kinds

    def uniform(self, count: int) -> list[tuple]:
        def subset(names: Sequence[str]) -> tuple[str, ...]:
            while not (chosen := tuple(itertools.compress(names, self._rng.integers(2, size=len(names))))):
                pass
            return chosen

        return [(_one(self._rng, self._systems), *map(subset, self._kinds)) for _ in range(count)]

    def correlated(self, count: int, alpha_H: float, alpha_V: float, lambda_V: float) -> list[tuple]:
        """Nested Chinese restaurant processes, over hosts and over each kind of software."""
        rng, hosts, histories = self._rng, [], ([], [])

        def is_new(alpha: float, index: int) -> bool:
            return index == 0 or rng.random() < alpha / (alpha + index - 1)

        def picks(names: Sequence[str], history: list[str]) -> tuple[str, ...]:
            number = max(1, rng.poisson(lambda_V))
            for index in range(number):
                history.append(_one(rng, names if is_new(alpha_V, index) else history))
            return tuple(dict.fromkeys(history[-number:]))

        for index in range(count):
            fresh = is_new(alpha_H, index)
            hosts.append(
                (_one(rng, self._systems), *map(picks, self._kinds, histories)) if fresh else _one(rng, hosts)
            )
        return hosts


def _subnets(num_hosts: int) -> tuple[int, ...]:
    exposed, sensitive = math.ceil(num_hosts / 40), math.ceil(num_hosts / 41)
    full, rest = divmod(num_hosts - exposed - sensitive, _USER_SUBNET_SIZE)
    return 1, exposed, sensitive, *[_USER_SUBNET_SIZE] * full, *[rest] * (rest > 0)


def _links(subnets: int) -> set[tuple[int, int]]:
    tree = (((child - 4) // 2 + _FIRST_USER_SUBNET, child) for child in range(4, subnets))
    return {link for a, b in ((0, 1), (1, 2), (1, 3), (2, 3), *tree) for link in ((a, b), (b, a))}


def _escalation_pairs(
    rng: np.random.Generator, processes: Sequence[str], targets: Sequence[str | None], count: int
) -> list[tuple[str, str | None]]:
    """Distinct pairs, among which every system has one that fits it."""
    for _ in range(100):
        drawn = [_one(rng, targets) for _ in range(count)]
        drawn[0] = None if count < len(targets) - 1 else drawn[0]
        shares = Counter(drawn)
        if (None in shares or len(shares) == len(targets) - 1) and max(shares.values()) <= len(processes):
            needs = {target: _some(rng, processes, share) for target, share in shares.items()}
            return [(needs[target].pop(), target) for target in drawn]
    # So many are wanted that independent targets hardly ever fit.
    first = _one(rng, processes), None
    return [first, *_some(rng, [x for x in itertools.product(processes, targets) if x != first], count - 1)]


def _chances(rng: np.random.Generator, name: str, given: Any, count: int) -> list[float]:
    if given is None:
        return rng.random(count).tolist()
    if isinstance(given, str) and given == "mixed":
        return rng.choice([0.3, 0.6, 0.9], count, p=[0.2, 0.4, 0.4] if count > 1 else [0, 0.5, 0.5]).tolist()
    chances = list(given) if isinstance(given, list | tuple | np.ndarray) else [given] * count
    valid = len(chances) == count and all(isinstance(p, int | float) and 0 < p <= 1 for p in chances)
    _require(
        valid, name, given, f'a number above 0 and at most 1, a list of {count} of them, None or "mixed"'
    )
    return list(map(float, chances))


def _repair(
    rng: np.random.Generator,
    hosts: dict[Address, Host],
    subnets: Sequence[int],
    goals: dict[Address, float],
    exploits: list[Attack],
    privescs: list[Attack],
) -> None:
    """Lets each goal be taken as root, and some host of each subnet be entered."""

    def reach(host: Host) -> int:
        access = max((x.access for x in exploits if host.admits(x, host.services)), default=0)
        return ROOT if access and any(host.admits(x, host.processes) for x in privescs) else access

    def open_up(address: Address, wanted: int) -> None:
        exploit, host = _one(rng, exploits), hosts[address]
        host = host._replace(
            os=exploit.os or host.os, services=tuple(dict.fromkeys((*host.services, exploit.needs)))
        )
        if exploit.access < wanted:
            privesc = _one(rng, [x for x in privescs if x.os in (None, host.os)])
            host = host._replace(processes=tuple(dict.fromkeys((*host.processes, privesc.needs))))
        hosts[address] = host

    for goal in goals:
        if reach(hosts[goal]) < ROOT:
            open_up(goal, ROOT)
    for subnet in range(1, len(subnets)):
        if not any(reach(hosts[subnet, index]) for index in range(subnets[subnet])):
            open_up((subnet, _one(rng, range(subnets[subnet]))), USER)


def _allowed(
    rng: np.random.Generator,
    link: tuple[int, int],
    hosts: dict[Address, Host],
    subnets: Sequence[int],
    services: tuple[str, ...],
    exploits: list[Attack],
    most: int,
) -> tuple[str, ...]:
    if min(link) >= _FIRST_USER_SUBNET:
        return services
    inside = [hosts[link[1], index] for index in range(subnets[link[1]])] if link[1] else []
    useful = list(
        dict.fromkeys(x.needs for x in exploits if any(host.admits(x, host.services) for host in inside))
    )
    return tuple(_some(rng, useful, min(most, len(useful))))


def _one(rng: np.random.Generator, options: Sequence[Any]) -> Any:
    return options[int(rng.integers(len(options)))]


def _some(rng: np.random.Generator, options: Sequence[Any], count: int) -> list[Any]:
    return [options[index] for index in rng.permutation(len(options))[:count]]


def _count(name: str, value: Any, low: int = 1, high: float = MAX_NAMES) -> int:
    valid = isinstance(value, int | np.integer) and low <= value <= high
    _require(valid, name, value, f"a whole number from {low}" + f" to {high:,}" * (high < math.inf))
    return int(value)


def _require(holds: Any, name: str, value: Any, valid: str) -> None:
    if not holds:
        raise ScenarioError(*invalid(name, value, valid).args)
