"""Writing a file so that no reader, and no crash, finds half of it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".nsjax-"
"""How the name of a draft's folder begins. A process that is killed while it writes leaves one behind."""


def check_writable(folder: Path) -> None:
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"{folder} is not a folder that can be written to")


def check_creatable(folder: Path) -> None:
    """Raises unless `folder` can be written to, or made where it is missing."""
    check_writable(next(place for place in (folder, *folder.absolute().parents) if place.exists()))


def check_replaceable(path: Path) -> None:
    check_writable(path.resolve().parent)
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a file")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a place to write, which becomes `path` once it is finished and on the disk."""
    check_replaceable(path)
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=DRAFTS) as folder:
        draft = Path(folder) / target.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
