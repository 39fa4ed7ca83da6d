"""The folder of a run."""

import json
import platform
from collections.abc import Collection
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from nsjax.files import check_creatable, replacing
from nsjax.numerics import default_device

FORMAT = 1
SETTINGS, SUMMARY, CELLS, POLICIES = "settings.json", "summary.json", "cells", "policies"


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("nsjax", "jax", "jaxlib", "numpy", "mujoco-mjx")}
    return packages | {"python": platform.python_version(), "device": default_device().device_kind}


def write(path: Path, content: dict[str, Any], indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(
            json.dumps({"format": FORMAT} | content, indent=indent, ensure_ascii=False) + "\n", "utf-8"
        )


def read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        found = content["format"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged, or is not from nsjax run") from None
    if found != FORMAT:
        raise ValueError(f"{path} has format {found}, and this nsjax reads {FORMAT}. Upgrade it")
    return content


def load_summary(folder: str | PathLike[str]) -> list[dict[str, Any]]:
    """The rows of a finished run's summary. A figure that does not apply is left out."""
    return read(Path(folder) / SUMMARY)["rows"]


def cell_file(folder: Path, id: str) -> Path:
    return folder / CELLS / f"{id}.json"


def check_free(folder: Path, ids: Collection[str], outputs: Collection[str]) -> None:
    """Raises if running these cells in `folder` would lose or replace a result."""
    check_creatable(folder)
    taken = [name for name in outputs if (folder / name).exists()]
    if not (folder / SETTINGS).exists():
        if taken:
            raise ValueError(f"{folder} already has {taken[0]}. Choose another folder")
        return
    planned = {cell["id"] for cell in read(folder / SETTINGS).get("cells", ())}
    finished = {path.stem for path in (folder / CELLS).glob("*.json")}
    if finished - set(ids) or (taken and planned != set(ids)):
        raise ValueError(
            f"{folder} has the results of other settings, which are in its {SETTINGS}. Choose another folder"
        )
