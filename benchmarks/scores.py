"""How well the agents play: at what each is for, and at the learners' defaults."""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import learner_scores
from benchmarks.page import Page
from benchmarks.purposes import RUNS, Samples
from benchmarks.report import table
from nsjax.analysis import mean_interval


def defaults() -> str:
    def row(bar: learner_scores.Bar) -> Sequence[str]:
        print(bar.task, file=sys.stderr)
        scores, seconds = zip(*map(bar.trial, range(5)), strict=True)
        digits = 0 if abs(bar.least) > 10 else 3
        least, *shown = (f"{score:,.{digits}f}" for score in (bar.least, *scores))
        passed, timings = sum(score >= bar.least for score in scores), (seconds[0], np.median(seconds[1:]))
        names = (type(bar.learner).__name__, bar.task, f"{bar.steps:,}")
        return *names, least, "; ".join(shown), f"{passed} of 5", *(f"{x:.1f}" for x in timings)

    header = ("Learner", "Task", "Steps", "Bar", "Seeds 0 to 4", "Passed", "First run (s)", "Later runs (s)")
    return table(header, map(row, learner_scores.bars()))


def purposes(tasks: Mapping[Callable[[], Samples], int]) -> str:
    def rows() -> Iterator[Sequence[str]]:
        for purpose, runs in tasks.items():
            for number, (name, play) in enumerate(purpose().items()):
                print(name, file=sys.stderr)
                task = ("", "") if number else (str(purpose.__doc__).rstrip("."), f"{runs:,}")
                yield *task, name, _shown(*mean_interval(play(runs)))

    return table(("Score", "Runs", "Agent", "Mean"), rows())


def _shown(mean: float, error: float) -> str:
    digits = 0 if abs(mean) > 10 else 2
    return f"{mean:,.{digits}f} ± {error:,.{digits}f}"


if __name__ == "__main__":
    parts = {
        "purposes": partial(purposes, RUNS),
        "defaults": defaults,
        "baselines": partial(purposes, learner_scores.SEEDS),
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scores", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--write", metavar="PAGE", type=Path, help="replace this part's results in a page")
    options = parser.parse_args()
    Page.checked(parser, options.write, options.part).publish(parts[options.part]())
