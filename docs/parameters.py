"""Writes the parameter tables in environments.md from the code: python docs/parameters.py"""

from pathlib import Path

import nsjax
from nsjax.cli import listing
from nsjax.envs import registry

PAGE = Path(__file__).with_name("environments.md")


def section(id: str) -> str:
    dynamics = registry.build(id, {})
    rows = [listing.COLUMNS, ["---"] * len(listing.COLUMNS), *listing.rows(dynamics)]
    return f"\n### {id}\n\n{listing.summary(dynamics)}\n\n" + "".join(
        f"| {' | '.join(row)} |\n" for row in rows
    )


def page() -> str:
    # The networks all have one table.
    ids = [id for id in nsjax.registered() if not id.startswith("nasim/") or id == "nasim/tiny"]
    return PAGE.read_text("utf-8").partition("\n### ")[0] + "".join(map(section, ids))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
