"""`nsjax list`: the parameter tables."""

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nsjax.envs import Dynamics, registry

COLUMNS = ("Parameter", "Default", "Valid range", "Meaning")


def rows(dynamics: Dynamics) -> list[tuple[str, ...]]:
    return [
        (row.name, ", ".join(f"{x:.4g}" for x in np.ravel(row.default)), row.valid_range, row.meaning)
        for row in dynamics.all_parameters
    ]


def summary(dynamics: Dynamics) -> str:
    limit = dynamics.max_episode_steps
    return f"Action: {dynamics.action_space}. Time limit: {limit or 'none'}."


def show(ids: list[str] | None) -> None:
    console = Console()
    for id, dynamics in {id: registry.build(id, {}) for id in ids or registry.registered()}.items():
        console.print(Text.assemble((id, "bold"), "  ", summary(dynamics)))
        table = Table(*COLUMNS, box=box.SIMPLE_HEAD)
        for cells in rows(dynamics):
            table.add_row(*map(Text, cells))
        console.print(table)
