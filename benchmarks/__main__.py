"""Time nsjax beside whichever peers are installed, on JAX's default device."""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks import accelerator, adapters, families, scaling, suite
from benchmarks.harness import ENOUGH_SECONDS, measure
from benchmarks.page import Page
from benchmarks.report import tables

PARTS = suite.PARTS | accelerator.PARTS | adapters.PARTS | families.PARTS | scaling.PARTS


def machine() -> tuple[bool, str]:
    """Whether the default device is the CPU, and a line that describes the machine."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    on_cpu = jax.default_backend() == "cpu"
    hardware = f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}"
    hardware += ", no accelerator" if on_cpu else f" and {jax.devices()[0].device_kind}"
    software = f"Python {platform.python_version()}, JAX {jax.__version__}, MuJoCo {version('mujoco-mjx')}"
    return on_cpu, f"Measured on {hardware}, with {software}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("part", choices=PARTS, help="classic has classic control and the grids")
    parser.add_argument(
        "--peers", metavar="PYTHON", type=Path, help="the Python of a venv with the originals"
    )
    parser.add_argument("--only", metavar="TEXT", default="", help="run the work whose name contains this")
    parser.add_argument("--rounds", type=int, default=7, help="timed runs of each contender (default 7)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for any one run (default 300)")
    parser.add_argument("--jobs", type=int, default=1, help="contenders that compile at once (default 1)")
    parser.add_argument("--write", metavar="PAGE", type=Path, help="replace this part's results in a page")
    options = parser.parse_args()
    if min(options.rounds, options.timeout, options.jobs) <= 0:
        parser.error("--rounds, --jobs and --timeout must be positive")
    if options.peers and not options.peers.is_file():
        parser.error(f"--peers: {options.peers} is not a file")
    page = Page.checked(parser, options.write, options.part)

    on_cpu, description = machine()
    offered = list(PARTS[options.part](on_cpu, options.peers and str(options.peers.absolute())))
    chosen = [comparison for comparison in offered if options.only.lower() in comparison.work.lower()]
    if not chosen:
        parser.error(f"--only matches none of: {'; '.join(comparison.work for comparison in offered)}")
    measured = []
    for start in range(0, len(chosen), options.jobs):
        together = chosen[start : start + options.jobs]
        for number, comparison in enumerate(together, start + 1):
            print(f"[{number}/{len(chosen)}] {comparison.work}", file=sys.stderr)
        contenders = [contender for comparison in together for contender in comparison.contenders]
        results = iter(measure(contenders, options.rounds, options.timeout, options.jobs))
        measured += [(comparison, [next(results) for _ in comparison.contenders]) for comparison in together]

    method = f"Each rate is the median of {options.rounds} runs, or of as many as fill {ENOUGH_SECONDS} s."
    method += f" Up to {options.jobs} contenders compiled at once." * (options.jobs > 1)
    page.publish(f"{description} {method}\n\n{tables(measured)}")
    sys.exit(any(result.failure for _, results in measured for result in results))


if __name__ == "__main__":
    main()
