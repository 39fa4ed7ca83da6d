"""States and observations as objects around their matrices."""

from typing import Any, Self

import numpy as np

from nsjax.envs.networks import Scenario
from nsjax.envs.networks.scenario import Address
from nsjax.envs.networks.tables import Columns
from nsjax.envs.networks.views import FLAGS


class _Matrix:
    def __init__(self, tensor: np.ndarray, scenario: Scenario, columns: Columns) -> None:
        self.tensor, self._scenario, self._at = tensor, scenario, columns

    def numpy(self) -> np.ndarray:
        return self.tensor

    def numpy_flat(self) -> np.ndarray:
        return self.tensor.flatten()

    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape

    def shape_flat(self) -> tuple[int]:
        return (self.tensor.size,)

    def copy(self) -> Self:
        return type(self)(self.tensor.copy(), self._scenario, self._at)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Matrix) and np.array_equal(self.tensor, other.tensor)

    def __hash__(self) -> int:
        return hash((self.tensor + 0).tobytes())

    def __str__(self) -> str:
        return str(self.tensor)

    def _hosts(self) -> list[dict[str, Any]]:
        at, scenario = self._at, self._scenario
        software = (*scenario.os, *scenario.services, *scenario.processes)
        return [
            {
                "Address": (int(row[: at.host].argmax()), int(row[at.host : at.compromised].argmax())),
                **{
                    key.title(): bool(row[getattr(at, key)])
                    for key in ("compromised", "reachable", "discovered")
                },
                **{
                    _title(key): float(row[getattr(at, key)])
                    for key in ("value", "discovery_value", "access")
                },
                **dict(zip(software, map(bool, row[at.os :]), strict=True)),
            }
            for row in self.tensor[: len(scenario.hosts)]
        ]


class State(_Matrix):
    """A row for each host."""

    def get_readable(self) -> list[dict[str, Any]]:
        return self._hosts()

    def get_host_idx(self, host_addr: Address) -> int:
        return self._scenario.address_space.index(host_addr)

    def host_compromised(self, host_addr: Address) -> bool:
        return bool(self.tensor[self.get_host_idx(host_addr), self._at.compromised])

    def host_reachable(self, host_addr: Address) -> bool:
        return bool(self.tensor[self.get_host_idx(host_addr), self._at.reachable])

    def host_discovered(self, host_addr: Address) -> bool:
        return bool(self.tensor[self.get_host_idx(host_addr), self._at.discovered])

    def host_has_access(self, host_addr: Address, access_level: int) -> bool:
        return bool(self.tensor[self.get_host_idx(host_addr), self._at.access] >= access_level)


class Observation(_Matrix):
    """The hosts' rows as they are shown, and a last row of flags."""

    success = property(lambda self: bool(self.tensor[-1, 0]))
    connection_error = property(lambda self: bool(self.tensor[-1, 1]))
    permission_error = property(lambda self: bool(self.tensor[-1, 2]))
    undefined_error = property(lambda self: bool(self.tensor[-1, 3]))

    def get_readable(self) -> tuple[list[dict[str, Any]], dict[str, bool]]:
        return self._hosts(), {_title(flag): getattr(self, flag) for flag in FLAGS}


def _title(key: str) -> str:
    return key.replace("_", " ").title()
