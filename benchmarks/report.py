"""Results as Markdown tables."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from benchmarks.harness import Result
from benchmarks.suite import Comparison

Measured = Sequence[tuple[Comparison, list[Result]]]


def tables(measured: Measured) -> str:
    costs = table(("Work", "Contender", "Rate", "Compile (s)", "Peak memory (MB)"), _costs(measured))
    ratios = table(("Work", "Unit", "nsjax", "Peer", "Its best", "Ratio", "Goal"), _ratios(measured))
    compared = any(len(results) > 1 for _, results in measured)
    return (
        f"### Ratios\n\n{ratios}\n\n### Every contender\n\n{costs}"
        if compared
        else f"Rates are in {measured[0][0].unit}.\n\n{costs}"
    )


def _ratios(measured: Measured) -> Iterator[Sequence[str]]:
    for (work, unit, _), (ours, *peers) in measured:
        if not peers:
            yield work, unit, _rate(ours), "", "", "", ""
        for name, setups in itertools.groupby(peers, lambda result: result.contender.name):
            best = max(setups, key=lambda result: 0 if result.failure else result.rate)
            ratio = verdict = ""
            if not (ours.failure or best.failure):
                ratio = f"{_figure(ours.rate / best.rate)}x"
                if goal := best.contender.goal:
                    verdict = f"{goal:g}x, {'met' if ours.rate >= goal * best.rate else '**missed**'}"
            yield work, unit, _rate(ours), name, _rate(best), ratio, verdict


def _costs(measured: Measured) -> Iterator[Sequence[str]]:
    for comparison, results in measured:
        for result in results:
            name = ", ".join(filter(None, (result.contender.name, result.contender.setup, result.note)))
            costs = (
                ("", "")
                if result.failure
                else (f"{result.compile_seconds:.1f}", f"{result.peak_megabytes:,.0f}")
            )
            yield comparison.work, name, _rate(result), *costs


def _rate(result: Result) -> str:
    return result.failure.replace("|", r"\|") or _figure(result.rate)


def _figure(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
