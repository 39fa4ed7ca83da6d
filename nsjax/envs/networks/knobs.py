"""The entries of a network's tables that can be named as parameters."""

import re
from typing import Any, NamedTuple

from nsjax.domains import FINITE, NON_NEGATIVE, UNIT, Domain
from nsjax.envs.networks.generator import attack_name
from nsjax.envs.networks.scenario import SCANS, Address, Scenario
from nsjax.envs.networks.tables import Columns

PATTERNS = (
    *("exploit_success", "escalation_success", "value_{s}_{i}"),
    *("discovery_value_{s}_{i}", "{service}_on_{s}_{i}", "{process}_on_{s}_{i}"),
    *("allow_{service}_from_{s}_to_{s}", "deny_{service}_from_{s}_{i}_to_{s}_{i}"),
)


class Knob(NamedTuple):
    """The entry `at` of one of the `Tables`. A `switch` is on from 0.5 up."""

    table: str
    at: tuple[int, ...]
    domain: Domain
    meaning: str
    switch: bool = False


class Labels(NamedTuple):
    """The names in a scenario. Generated networks of one size have the same."""

    hosts: tuple[Address, ...]
    services: tuple[str, ...]
    processes: tuple[str, ...]
    moves: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, scenario: Scenario) -> "Labels":
        moves = [(scan, index) for index, scan in enumerate(SCANS)]
        index = len(moves)
        for kind, prefix, attacks in (
            ("exploit", "e", scenario.exploits),
            ("escalation", "pe", scenario.privescs),
        ):
            for number, (name, attack) in enumerate(attacks.items()):
                # The generator's names differ by seed, and would keep its networks out of one batch.
                generated = name == attack_name(prefix, attack) and re.fullmatch(
                    r"(srv|proc)_\d+", attack.needs
                )
                moves += [(f"{kind}_{number}", index), *[(name, index)] * (not generated)]
                index += 1
        return cls(tuple(scenario.hosts), scenario.services, scenario.processes, tuple(moves))

    def knob(self, name: str, at: Columns) -> Knob | None:
        """What `name` stands for, if anything."""
        try:
            return self._knob(name, at)
        except (KeyError, ValueError):
            return None

    def _knob(self, name: str, at: Columns) -> Knob | None:
        def row(subnet: Any, index: Any) -> int:
            return self.hosts.index((int(subnet), int(index)))

        if match := re.fullmatch(r"(.+)_(cost|prob)", name):
            move = dict(self.moves)[match[1]]
            if match[2] == "cost":
                return Knob("cost", (move,), NON_NEGATIVE, f"cost of {match[1]}")
            return (
                Knob("prob", (move,), UNIT, f"chance that {match[1]} works") if move >= len(SCANS) else None
            )
        if match := re.fullmatch(r"(value|discovery_value)_(\d+)_(\d+)", name):
            return Knob("rows", (row(match[2], match[3]), getattr(at, match[1])), FINITE, "of that host")
        if match := re.fullmatch(r"(.+)_on_(\d+)_(\d+)", name):
            column = at.services + (*self.services, *self.processes).index(match[1])
            return Knob("rows", (row(match[2], match[3]), column), UNIT, "it runs there from 0.5 up", True)
        if match := re.fullmatch(r"allow_(.+)_from_(\d+)_to_(\d+)", name):
            source, target, last = int(match[2]), int(match[3]), max(self.hosts)[0]
            where = target, self.services.index(match[1]), source
            valid = source != target and max(source, target) <= last
            return Knob("passes", where, UNIT, "it is allowed from 0.5 up", True) if valid else None
        if match := re.fullmatch(r"deny_(.+)_from_(\d+)_(\d+)_to_(\d+)_(\d+)", name):
            where = row(match[4], match[5]), row(match[2], match[3]), self.services.index(match[1])
            return Knob("denials", where, UNIT, "it is denied from 0.5 up", True)
        return None
