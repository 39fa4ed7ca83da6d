"""Run a built-in suite, and give its tables for the leaderboard."""

import argparse
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from scipy.special import stdtrit

from benchmarks.page import Page
from benchmarks.report import table
from nsjax import experiments

P, MASS, SIMULATIONS = "drift.P.inner.series.0", "drift.masspole.series.0", "agent.num_simulations"
CHANCES, BUDGETS = (0.4, 0.5, 0.6, 0.8, 0.9, 1), (25, 100, 1000, 3000)

# Means and standard errors from the notebooks at NS-Gym's tag submission/ns_gym_v0, by experiment and level.
PUBLISHED = {
    ("lake-single-mcts", "none"): (
        P,
        CHANCES,
        (-0.76, -0.64, -0.24, 0.34, 0.72, 1),
        (0.07, 0.08, 0.1, 0.09, 0.07, 0),
    ),
    ("lake-single-mcts", "detailed"): (
        P,
        CHANCES,
        (-0.74, -0.76, -0.18, 0.44, 0.68, 1),
        (0.07, 0.07, 0.1, 0.09, 0.07, 0),
    ),
    ("lake-continuous-mcts", "none"): (
        SIMULATIONS,
        BUDGETS,
        (-0.84, -0.86, -0.88, -0.9),
        (0.05, 0.05, 0.05, 0.04),
    ),
    ("lake-continuous-notified-mcts", "detailed"): (
        SIMULATIONS,
        BUDGETS,
        (0.1, 0.17, 0.22, 0.27),
        (0.03, 0.04, 0.04, 0.04),
    ),
    ("cartpole-single-mcts", "none"): (MASS, (1, 1.5), (600.9, 641.3), (47.7, 50.5)),
    ("cartpole-single-mcts", "detailed"): (MASS, (1, 1.5), (633.6, 678.6), (49.3, 51.1)),
    ("cartpole-continuous-mcts", "none"): ("", (None,), (149,), (3,)),
    ("cartpole-continuous-mcts", "detailed"): ("", (None,), (656.5,), (35.8,)),
    ("cartpole-single-others", "none"): (MASS, (1, 1.5), (135.5, 135.2), (0.3, 0.3)),
    ("cartpole-continuous-others", "none"): ("", (None,), (96,), (2.7,)),
}


def beside_the_notebooks(rows: list[dict]) -> Iterator[Sequence[str]]:
    for row in rows:
        if published := PUBLISHED.get((row["experiment"], row["notification"])):
            key, values, means, errors = published
            theirs = means[place := values.index(row.get(key))], errors[place]
            ours = row["return"], row["return_95"] / stdtrit(row["episodes"] - 1, 0.975)
            lead, margin = ours[0] - theirs[0], 2 * math.hypot(ours[1], theirs[1])
            verdict = "better" if lead > margin else "**worse**" if lead < -margin else "level"
            shown = (
                f"{x:,.{(n := 0 if abs(x) > 10 else 2)}f} ± {error:.{n}f}" for x, error in (theirs, ours)
            )
            yield row["experiment"], row["agent"], row["notification"], str(row.get(key, "")), *shown, verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.leaderboard", description=__doc__)
    parser.add_argument("suite", choices=experiments.suites())
    parser.add_argument("--out", type=Path, required=True, help="as for nsjax run")
    parser.add_argument("--write", metavar="PAGE", type=Path, help="replace this suite's results in a page")
    options = parser.parse_args()
    page = Page.checked(parser, options.write, options.suite)
    rows = experiments.run(options.suite, options.out, progress=lambda *told: print(*told, file=sys.stderr))
    text = (options.out / "summary.md").read_text("utf-8").replace("## ", "### ")
    if options.suite == "paper":
        header = (
            "Experiment",
            "Agent",
            "Notification",
            "Swept value",
            "NS-Gym's notebook",
            "nsjax",
            "Verdict",
        )
        text = f"### Beside the notebooks\n\n{table(header, beside_the_notebooks(rows))}\n\n{text}"
    page.publish(text.rstrip())
