"""Prints the table of errors in docs/robots.md."""

import jax
import numpy as np
from robots import FUSED, ROBOTS, drifting, errors, gymnasium_steps


def cells(id, backend):
    if backend == "fused" and id not in FUSED:
        return ["refused"] * 2
    steps, found = gymnasium_steps(id, 1000), []
    for x64, percentile in ((True, 100), (False, 99)):
        with jax.enable_x64(x64):
            measured = errors(drifting(id, backend=backend), steps).values()
        found.append(
            f"{max(np.percentile(error, percentile) for error in measured):.0e}".replace("e-0", "e-")
        )
    return found


if __name__ == "__main__":
    for id in ROBOTS:
        print(f"| {' | '.join([id, *cells(id, 'fused'), *cells(id, 'mjx')])} |", flush=True)
