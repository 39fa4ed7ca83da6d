"""`nsjax bench`: steps a second over batch sizes."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import jax
from rich import box
from rich.console import Console
from rich.table import Column, Table

import nsjax
from nsjax.cli.recipe import Recipe
from nsjax.core.chunks import bytes_of, check_memory
from nsjax.core.devices import check_mesh
from nsjax.domains import count
from nsjax.experiments.storage import versions
from nsjax.files import check_creatable, replacing
from nsjax.numerics import real_dtype
from nsjax.timing import Timing, peak_megabytes, seconds_of
from nsjax.yaml_files import unquoted

FILES = ("bench.json", "bench.png")
MAX_RECORD_BYTES = 8 * 2**30

Report = dict[str, Any]


def check_destination(out: Path | None) -> None:
    if out:
        check_creatable(out)
        for name in filter(lambda name: (out / name).exists(), FILES):
            raise ValueError(f"{out} already has {name}. Choose another --out")


def measured(recipe: Recipe, sizes: str, steps: int | None, record: str, rounds: int, shard: bool) -> Report:
    # From the cache, a compilation would seem to take no time.
    jax.config.update("jax_enable_compilation_cache", False)
    env, fields = recipe.env(), [field.strip() for field in record.split(",")]
    mesh = jax.sharding.Mesh(jax.devices(), "instances") if shard else None
    runs = {}
    for size in sorted({count("Each of --sizes", unquoted(text.strip())) for text in sizes.split(",")}):
        length = steps or min(max(1_000_000 // size, 20), 500)
        check_mesh(mesh, "Each of --sizes", size)
        runs[size, length] = partial(
            nsjax.rollout, env, None, jax.random.key(0), size, length, record=fields, mesh=mesh
        )
    each = bytes_of(lambda: nsjax.rollout(env, None, jax.random.key(0), 1, 1, record=fields))
    needs = each * max(size * length for size, length in runs)
    check_memory("The record", needs, "lower --sizes or --steps, or --record less", MAX_RECORD_BYTES)

    rows = []
    for (size, length), run in runs.items():
        seconds = [seconds_of(lambda run=run: jax.block_until_ready(run())) for _ in range(rounds + 1)]
        timing = Timing(amount=size * length, seconds=seconds)
        figures = {"steps_per_second": timing.rate, "compile_seconds": timing.compile_seconds}
        rows.append({"instances": size, "steps": length} | figures | {"peak_megabytes": peak_megabytes()})
    settings = {key: getattr(recipe, key) for key in ("environment", "drift", "notification", "options")}
    settings |= {"record": fields, "precision": real_dtype().name, "devices": mesh.size if mesh else 1}
    return {"format": 1, **settings, "versions": versions(), "rows": rows}


def show(report: Report, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    names = ("Instances", "Steps", "Steps/s", "Compile (s)", "Peak memory (MB)")
    table = Table(*(Column(name, justify="right") for name in names), box=box.SIMPLE_HEAD)
    for row in report["rows"]:
        table.add_row(*(f"{value:,.{int(key == 'compile_seconds')}f}" for key, value in row.items()))
    Console(markup=False, highlight=False).print(_title(report), table)


def save(report: Report, out: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    out.mkdir(parents=True, exist_ok=True)
    with replacing(out / FILES[0]) as draft:
        draft.write_text(json.dumps(report, indent=1) + "\n", "utf-8")
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    sizes, rates = ([row[key] for row in report["rows"]] for key in ("instances", "steps_per_second"))
    axes.loglog(sizes, rates, marker="o")
    axes.set(xlabel="instances", ylabel="steps a second")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter(EngFormatter())
    if max(rates) < 30 * min(rates):
        axes.set(yscale="linear", ylim=(0, 1.1 * max(rates)))
        axes.yaxis.set_major_formatter(EngFormatter())
    axes.set_title(_title(report), parse_math=False, wrap=True)
    axes.grid(alpha=0.3)
    with replacing(out / FILES[1]) as draft:
        figure.savefig(draft, dpi=150)


def _title(report: Report) -> str:
    drift = f"drifting in {', '.join(report['drift'])}" if report["drift"] else "with no drift"
    return f"{report['environment']} {drift}, on {report['devices']} x {report['versions']['device']}"
