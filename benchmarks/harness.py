"""Timing contenders in turns, so that a slow spell of the machine falls on all of them."""

import json
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from nsjax.timing import Timing

ENOUGH_SECONDS = 30
"""A contender that has been timed for this long sits out the remaining rounds."""


@dataclass(frozen=True)
class Contender:
    """`function` is "module:name" in `contenders`. `goal` is the ratio that nsjax should reach over it."""

    name: str
    function: str
    arguments: dict[str, Any]
    setup: str = ""
    goal: float | None = None
    one_core: bool = False
    python: str = sys.executable


@dataclass
class Result(Timing):
    contender: Contender
    failure: str = ""
    note: str = ""


class _Worker:
    def __init__(self, contender: Contender) -> None:
        self.result = Result(contender)

    def __enter__(self) -> Self:
        contender = self.result.contender
        job = json.dumps([contender.function, contender.arguments, contender.one_core])
        self.log = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen(
            [contender.python, "-m", "benchmarks.worker", job],
            cwd=Path(__file__).parents[1],
            # Several workers share one accelerator.
            env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()
        self.log.close()

    def time_once(self, timeout: float) -> None:
        result, process = self.result, self.process
        if result.failure:
            return
        if process.poll() is None:
            process.stdin.write(b"\n")
        if not select.select([process.stdout], [], [], timeout)[0]:
            process.kill()
            result.failure = f"timed out after {timeout:g} s"
        elif answer := process.stdout.readline():
            result.amount, seconds, result.peak_megabytes, result.note = json.loads(answer)
            result.seconds.append(seconds)
        else:
            self.log.seek(0)
            result.failure = "failed: " + (self.log.read().strip().splitlines() or ["no output"])[-1]


def measure(contenders: Sequence[Contender], rounds: int, timeout: float, jobs: int = 1) -> list[Result]:
    """One run each to compile, `jobs` at a time. Then `rounds` timed ones, with one process at work."""
    with ExitStack() as stack, ThreadPoolExecutor(jobs) as pool:

        def start(contender: Contender) -> _Worker:
            worker = stack.enter_context(_Worker(contender))
            worker.time_once(timeout)
            return worker

        workers = list(pool.map(start, contenders))
        for worker in workers * rounds:
            if sum(worker.result.seconds[1:]) < ENOUGH_SECONDS:
                worker.time_once(timeout)
        return [worker.result for worker in workers]
