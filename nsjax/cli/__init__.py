"""The `nsjax` command."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Non-stationary MDP environments in JAX.", no_args_is_help=True, add_completion=False)

Drift = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=UPDATE",
        help="A drifting parameter, such as 'masspole=IncrementUpdate(ContinuousScheduler(), k=0.1)'.",
    ),
]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="A keyword of make, such as clock=lifetime."),
]
Notification = Annotated[str | None, typer.Option(help="What the agent is told: none, basic or detailed.")]


def main() -> None:
    """The entry point. JAX reads these variables, and any that the user has set come first."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", os.path.join(home, "nsjax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    app()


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


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)],
    algorithm: Annotated[
        str | None, typer.Argument(help="PPO, RecurrentPPO, DoubleDQN, DDPG, SAC or ProOLS.")
    ] = None,
    environment: Annotated[str | None, typer.Argument(help="An id from nsjax list.")] = None,
    steps: Annotated[
        float | None, typer.Option(metavar="N", help="Of all instances together.", show_default="500000")
    ] = None,
    drift: Drift = None,
    notification: Notification = None,
    options: Options = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A hyperparameter, such as learning_rate=1e-3."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Fixes the run.", min=0, max=2**31 - 1, show_default="0")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the folder's run, if it has one.")
    ] = False,
    save_every: Annotated[float, typer.Option(help="Seconds between checkpoints.", min=0)] = 60,
    shard: Annotated[bool, typer.Option("--shard", help="Share the instances between all devices.")] = False,
    distributed: Annotated[
        bool,
        typer.Option("--distributed", help="As --shard, over the processes of a Slurm job or a TPU pod."),
    ] = False,
) -> None:
    """Train a policy, and save it with its learning curve and metrics."""
    import jax

    from nsjax.cli import training
    from nsjax.experiments.expressions import assignments

    with _as_usage_error():
        if distributed:
            jax.distributed.initialize()
        recipe, run = training.prepared(
            out,
            resume,
            shard or distributed,
            algorithm=algorithm,
            environment=environment,
            steps=steps,
            seed=seed,
            notification=notification,
            drift=assignments("--drift", drift),
            options=assignments("--option", options),
            settings=assignments("--set", settings),
        )
    raise typer.Exit(training.train(recipe, run, out, save_every))


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="The --out of nsjax train.")],
    episodes: Annotated[int, typer.Option(help="How many to play.", min=1, max=10**6)] = 100,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    drift: Drift = None,
    notification: Notification = None,
    options: Options = None,
    episodes_per_lifetime: Annotated[int, typer.Option(help="How many each instance plays.", min=1)] = 1,
    stochastic: Annotated[
        bool, typer.Option("--stochastic", help="Draw actions, in place of the best.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Fixes the episodes.", min=0, max=2**31 - 1)] = 0,
) -> None:
    """Score a trained policy in its own environment, or in one with other drift or options."""
    from nsjax.cli import evaluation
    from nsjax.experiments.expressions import assignments

    with _as_usage_error():
        found = evaluation.summary(
            folder,
            episodes,
            episodes_per_lifetime,
            seed,
            stochastic,
            notification=notification,
            drift=assignments("--drift", drift),
            options=assignments("--option", options),
        )
    typer.echo(json.dumps(found) if as_json else evaluation.in_words(found))


@app.command()
def run(
    file: Annotated[str, typer.Argument(help="An experiment file, or a suite: aamas, paper or standard.")],
    out: Annotated[
        Path,
        typer.Option(help="The folder for the results. A run that was cut short goes on.", file_okay=False),
    ],
    only: Annotated[
        str, typer.Option(metavar="TEXT", help="Run the experiments whose names contain this.")
    ] = "",
) -> None:
    """Run a study, and save its episodes, its summary and its plots."""
    from nsjax.cli import study

    study.run(file, out, only)


@app.command()
def bench(
    environment: Annotated[str, typer.Argument(help="An id from nsjax list.")] = "CartPole-v1",
    drift: Drift = None,
    notification: Notification = None,
    options: Options = None,
    sizes: Annotated[str, typer.Option(metavar="N,N", help="The batch sizes.")] = "1,64,1024,16384",
    steps: Annotated[
        int | None, typer.Option(help="Of each run.", min=1, show_default="20 to 500, by size")
    ] = None,
    record: Annotated[
        str, typer.Option(metavar="FIELD,FIELD", help="What rollout keeps.")
    ] = "obs.state,reward",
    rounds: Annotated[int, typer.Option(help="Timed runs at each size.", min=1)] = 5,
    shard: Annotated[bool, typer.Option("--shard", help="Share the instances between all devices.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for bench.json and bench.png.", file_okay=False)
    ] = None,
) -> None:
    """Time random rollouts of an environment, with your drift, over batch sizes."""
    from nsjax.cli import throughput
    from nsjax.cli.recipe import Recipe
    from nsjax.experiments.expressions import assignments

    with _as_usage_error():
        recipe = Recipe(environment=environment).updated(
            notification=notification,
            drift=assignments("--drift", drift),
            options=assignments("--option", options),
        )
        throughput.check_destination(out)
        report = throughput.measured(recipe, sizes, steps, record, rounds, shard)
    throughput.show(report, as_json)
    if out:
        throughput.save(report, out)


@app.command("list")
def list_environments(
    ids: Annotated[list[str] | None, typer.Argument(help="Show only these environments.")] = None,
) -> None:
    """Show the environments, their parameters and the valid ranges."""
    from nsjax.cli import listing

    with _as_usage_error("IDS"):
        listing.show(ids)


@contextmanager
def _as_usage_error(argument: str | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=argument) from None
