"""One contender in a process of its own. It answers each line of input with one timed run, as JSON."""

import json
import os
import pkgutil
import sys

from nsjax.timing import peak_megabytes, seconds_of


def main(function: str, arguments: dict, one_core: bool) -> None:
    # Libraries print, so the answers keep the real stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if one_core:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    run, amount, note = pkgutil.resolve_name(f"benchmarks.contenders.{function}")(**arguments)
    for _ in sys.stdin:
        seconds = seconds_of(run)
        print(json.dumps([amount, seconds, peak_megabytes(), note]), file=answers, flush=True)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
