"""The `nsjax` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Non-stationary MDP environments in JAX.", no_args_is_help=True, add_completion=False)


@app.command()
def demo(
    backend: Annotated[str, typer.Option(help="The Ants' physics: auto, fused, mjx or mujoco.")] = "auto",
    out: Annotated[Path, typer.Option(help="Where to save the plot.", dir_okay=False)] = Path(
        "nsjax-demo.png"
    ),
    seed: Annotated[int, typer.Option(help="Fixes every result but the timings.", min=0, max=2**31 - 1)] = 0,
) -> None:
    """Time batches of drifting environments, then plan with and without notification."""
    from nsjax.cli import demo_plot, demo_run

    with _as_usage_error("--out"):
        demo_plot.check_destination(out)
    with _as_usage_error("--backend"):
        batches = demo_run.batches(backend)
    demo_run.show_throughput(batches, seed)
    demo_plot.save(demo_run.show_planning(seed), out)
    typer.echo(f"Saved the plot to {out}")


@app.command("list")
def list_environments(
    ids: Annotated[list[str] | None, typer.Argument(help="Show only these environments.")] = None,
) -> None:
    """Show the environments, their parameters and the valid ranges."""
    from nsjax.cli import listing

    with _as_usage_error("IDS"):
        listing.show(ids)


@contextmanager
def _as_usage_error(argument: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=argument) from None
