"""How an agent fares around a change, from series of steps or of episodes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nsjax.domains import FINITE, NON_NEGATIVE, POSITIVE, count
from nsjax.drift.base import earth_moved
from nsjax.errors import invalid


class Detections(NamedTuple):
    """The delay of each change, infinite if it was missed, and the number of other alarms."""

    delays: np.ndarray
    false_alarms: int


def recovery_time(performance: ArrayLike, change: int, window: int = 1, tolerance: float = 0.05) -> float:
    """The time from `change` until the mean over `window` entries is back after its first dip.

    The bar is the mean of the `window` entries before the change, less `tolerance` of its size. The result
    is 0 if there is no dip below that, and infinite if it does not come back.
    """
    before, after = _around(performance, change, window)
    bar = before - float(NON_NEGATIVE.parse("tolerance", tolerance)) * abs(before)
    sums = np.cumsum([0, *(after - bar)])
    below = sums[window:] - sums[:-window] < -1e-9 * abs(bar)
    if not below.any():
        return 0.0
    back = np.flatnonzero(~below & np.maximum.accumulate(below))
    return float(back[0]) if len(back) else math.inf


def return_kept(performance: ArrayLike, change: int, window: int = 1, floor: float = 0) -> float:
    """`1 + (after - before) / abs(before - floor)`, of the means of `window` entries each side of `change`.

    For positive returns that is their ratio. It is NaN if `before` is at the floor.
    """
    before, after = _around(performance, change, window)
    scale = abs(before - float(FINITE.parse("floor", floor)))
    return float(1 + (after[:window].mean() - before) / scale) if scale else math.nan


def cusum(signal: ArrayLike, threshold: float = 8, slack: float = 0.75, warmup: int = 30) -> np.ndarray:
    """Page's (1954) two-sided test: whether each entry raises an alarm that the mean has moved.

    `threshold` and `slack` are in standard deviations of the first `warmup` entries. After an alarm it
    warms up again.
    """
    values, warmup = _series("signal", signal), count("warmup", warmup, low=2)
    threshold, slack = (
        float(POSITIVE.parse("threshold", threshold)),
        float(NON_NEGATIVE.parse("slack", slack)),
    )
    alarms, ready = np.zeros(len(values), bool), warmup
    mean = spread = high = low = 0.0
    for t, value in enumerate(values.tolist()):
        if t == ready:
            calm, high, low = values[t - warmup : t], 0.0, 0.0
            mean, spread = calm.mean(), max(calm.std(ddof=1), 1e-9 * abs(calm.mean()))
        if t >= ready:
            high = max(high + value - mean - slack * spread, 0)
            low = max(low + mean - value - slack * spread, 0)
            if max(high, low) > threshold * spread:
                alarms[t], ready = True, t + 1 + warmup
    return alarms


def detection_delays(changed: ArrayLike, alarms: ArrayLike) -> Detections:
    """From two series of flags. A change is detected by the first alarm from it on, and before the next."""
    flags = [_series(name, given) > 0 for name, given in (("changed", changed), ("alarms", alarms))]
    if len(flags[0]) != len(flags[1]):
        raise invalid("The length of alarms", len(flags[1]), f"that of changed, {len(flags[0])}")
    changes, raised = map(np.flatnonzero, flags)
    answers = np.append(raised, math.inf)[np.searchsorted(raised, changes)]
    delays = np.where(answers < np.append(changes[1:], math.inf), answers - changes, math.inf)
    return Detections(delays, len(raised) - int(np.isfinite(delays).sum()))


def variation_budget(path: ArrayLike) -> float:
    """The sum of the sizes of the changes along `[step]` numbers, or `[step, entry]` probabilities."""
    values = np.asarray(path, np.float64)
    if values.ndim not in (1, 2):
        raise invalid("The shape of path", values.shape, "(steps,) or (steps, entries)")
    steps = np.diff(values, axis=0)
    return float(np.sum(earth_moved(steps.T) if values.ndim == 2 else abs(steps)))


def _series(name: str, given: ArrayLike) -> np.ndarray:
    values = np.asarray(given, np.float64)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise invalid(name, values, "one series of finite numbers")
    return values


def _around(performance: ArrayLike, change: int, window: int) -> tuple[float, np.ndarray]:
    values, window = _series("performance", performance), count("window", window)
    if not window <= (change := count("change", change, low=0)) <= len(values) - window:
        raise invalid(
            "change", change, f"at least a window of {window} from each end of the {len(values)} entries"
        )
    return float(values[change - window : change].mean()), values[change:]
