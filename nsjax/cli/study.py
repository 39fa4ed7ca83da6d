"""`nsjax run`: its progress, its table and its exits."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from nsjax import experiments
from nsjax.experiments.report import TABLE
from nsjax.experiments.runner import Progress as Listener


def run(file: str, out: Path, only: str) -> None:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    try:
        with _progress(console) as show:
            experiments.run(file, out, only=only, progress=show)
    except (ValueError, OSError) as error:
        console.print(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        console.print("Stopped. The finished cells are saved, and the same command goes on from them")
        # An ordinary exit would wait for the batches that are still being played.
        os._exit(128 + signal.SIGINT)
    table = (out / TABLE).read_text("utf-8")
    if sys.stdout.isatty():
        Console().print(Markdown(table))
    else:
        print(table)
    print(f"The results are in {out}")


@contextmanager
def _progress(console: Console) -> Iterator[Listener]:
    """A bar in a terminal, and a line for every tenth of the cells elsewhere."""
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task, shown = progress.add_task("reading", total=None), set()

        def show(done: int, total: int, doing: str) -> None:
            progress.update(task, completed=done, total=total, description=doing)
            if not console.is_terminal and (tenth := 10 * done // total) not in shown:
                shown.add(tenth)
                console.print(f"{done} of {total} cells finished")

        yield show
