"""Actions as objects, and the spaces that give them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import gymnasium
import numpy as np

from nsjax.envs.networks.scenario import SCANS, USER, Address, Scenario
from nsjax.errors import invalid


def _is(*kinds: str) -> Callable[["Action"], bool]:
    return lambda action: type(action).__name__ in kinds


@dataclass(frozen=True)
class Action:
    name: str
    target: Address
    cost: float
    _: KW_ONLY
    prob: float = 1.0
    req_access: int = USER

    is_exploit, is_privilege_escalation = _is("Exploit"), _is("PrivilegeEscalation")
    is_service_scan, is_os_scan = _is("ServiceScan"), _is("OSScan")
    is_subnet_scan, is_process_scan = _is("SubnetScan"), _is("ProcessScan")
    is_scan = _is("ServiceScan", "OSScan", "SubnetScan", "ProcessScan")
    is_remote, is_noop = _is("ServiceScan", "OSScan", "Exploit"), _is("NoOp")

    def __str__(self) -> str:
        more = "".join(
            f", {key}={vars(self)[key]}"
            for key in ("os", "service", "process", "access")
            if key in vars(self)
        )
        common = f"target={self.target}, cost={self.cost:.2f}, prob={self.prob:.2f}, req_access=USER"
        return f"{type(self).__name__}: {common}{more}"


@dataclass(frozen=True)
class Exploit(Action):
    service: str
    os: str | None = None
    access: int = USER


@dataclass(frozen=True)
class PrivilegeEscalation(Action):
    access: int
    process: str | None = None
    os: str | None = None


class _Scan(Action):
    def __init__(self, target: Address, cost: float, prob: float = 1.0) -> None:
        super().__init__(SCANS[_SCANS.index(type(self))], target, cost, prob=prob)


class ServiceScan(_Scan):
    pass


class OSScan(_Scan):
    pass


class SubnetScan(_Scan):
    pass


class ProcessScan(_Scan):
    pass


class NoOp(Action):
    def __init__(self) -> None:
        super().__init__("noop", (1, 0), 0)


_SCANS = (ServiceScan, OSScan, SubnetScan, ProcessScan)


def load_action_list(scenario: Scenario) -> list[Action]:
    """In the order of the flat indices."""
    actions: list[Action] = []
    for target in scenario.hosts:
        actions += [scan(target, cost) for scan, cost in zip(_SCANS, scenario.scan_costs, strict=True)]
        actions += [
            Exploit(name, target, x.cost, x.needs, x.os, x.access, prob=x.prob)
            for name, x in scenario.exploits.items()
        ]
        actions += [
            PrivilegeEscalation(name, target, x.cost, x.access, x.needs, x.os, prob=x.prob)
            for name, x in scenario.privescs.items()
        ]
    return actions


class FlatActionSpace(gymnasium.spaces.Discrete):
    def __init__(self, actions: list[Action]) -> None:
        super().__init__(len(actions))
        self.actions = actions

    def get_action(self, action_idx: Any) -> Action:
        index = action_idx[()] if isinstance(action_idx, np.ndarray) else action_idx
        if not (isinstance(index, int | np.integer) and 0 <= index < len(self.actions)):
            raise invalid("action", action_idx, f"one integer from 0 to {self.n - 1}")
        return self.actions[index]


class ParameterisedActionSpace(gymnasium.spaces.MultiDiscrete):
    """`index_of` gives a vector's place in `actions`, or `None`."""

    def __init__(
        self, actions: list[Action], nvec: Sequence[int], index_of: Callable[[tuple], int | None]
    ) -> None:
        super().__init__(list(nvec))
        self.actions, self._index_of = actions, index_of

    def get_action(self, action_vec: Any) -> Action:
        vector = np.asarray(action_vec)
        if not (
            vector.dtype.kind in "iu"
            and vector.shape == (6,)
            and ((vector >= 0) & (vector < self.nvec)).all()
        ):
            raise invalid("action", action_vec, f"six integers, each from 0 to below {self.nvec.tolist()}")
        index = self._index_of(tuple(vector.tolist()))
        return NoOp() if index is None else self.actions[index]
