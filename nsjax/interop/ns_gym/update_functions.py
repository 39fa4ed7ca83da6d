"""How a parameter changes."""

import inspect
from typing import Any

from nsjax import drift
from nsjax.errors import invalid
from nsjax.interop.ns_gym.built_in import BuiltInDistributionUpdate, compiled, compiles, shell
from nsjax.interop.ns_gym.protocols import UpdateDistributionFn

BoundedRandomWalk = shell(drift.BoundedRandomWalk)
BudgetBoundedIncrement = shell(drift.BudgetBoundedIncrement)
CyclicUpdate = shell(drift.CyclicUpdate)
DecrementUpdate = shell(drift.DecrementUpdate)
DeterministicTrend = shell(drift.DeterministicTrend)
DistributionCyclicUpdate = shell(drift.DistributionCyclicUpdate)
DistributionDecrementUpdate = shell(drift.DistributionDecrementUpdate)
DistributionIncrementUpdate = shell(drift.DistributionIncrementUpdate)
DistributionLinearInterpolation = shell(drift.DistributionLinearInterpolation)
DistributionNoUpdate = shell(drift.DistributionNoUpdate)
DistributionStepWiseUpdate = shell(drift.DistributionStepWiseUpdate)
ExponentialDecay = shell(drift.ExponentialDecay)
GeometricProgression = shell(drift.GeometricProgression)
IncrementUpdate = shell(drift.IncrementUpdate)
LinearInterpolation = shell(drift.LinearInterpolation)
NoUpdate = shell(drift.NoUpdate)
OrnsteinUhlenbeck = shell(drift.OrnsteinUhlenbeck)
OscillatingUpdate = shell(drift.OscillatingUpdate)
PolynomialTrend = shell(drift.PolynomialTrend)
RandomCategorical = shell(drift.RandomCategorical)
RandomWalk = shell(drift.RandomWalk)
RandomWalkWithDrift = shell(drift.RandomWalkWithDrift)
RandomWalkWithDriftAndTrend = shell(drift.RandomWalkWithDriftAndTrend)
SigmoidTransition = shell(drift.SigmoidTransition)
StepWiseUpdate = shell(drift.StepWiseUpdate)
TargetReversion = shell(drift.TargetReversion)
UniformDrift = shell(drift.UniformDrift)


@compiled
class LCBoundedDistrubutionUpdate(BuiltInDistributionUpdate):
    """Towards the candidate of `update_fn(scheduler)`, by an earth mover's distance of at most `L`."""

    native = drift.LCBoundedDistributionUpdate
    __signature__ = inspect.signature(native)
    _candidate: list[float] | None = None

    def __init__(self, scheduler: Any, L: float, update_fn: Any = None) -> None:
        valid = "a distribution update's class, or a function that makes one, from a scheduler alone"
        try:
            self.inner = (update_fn or RandomCategorical)(scheduler)
        except TypeError as error:
            raise invalid("update_fn", update_fn, valid) from error
        if not isinstance(self.inner, UpdateDistributionFn):
            raise invalid("update_fn", update_fn, valid)
        super().__init__(scheduler, L, update_fn)

    def _translated(self, arguments: dict[str, Any], salt: int | None) -> dict[str, Any]:
        def inner(scheduler: drift.Scheduler) -> Any:
            if self._candidate:
                return drift.DistributionCyclicUpdate(scheduler, [self._candidate])
            return self.inner.built(salt) if compiles(self.inner) else drift.DistributionNoUpdate(scheduler)  # pyright: ignore

        return super()._translated(arguments, salt) | {"update_fn": inner}

    def _update(self, param: Any, t: int) -> Any:
        # The candidate comes from Python, and nsjax shrinks it.
        self._candidate = list(self.inner._update(list(param), t))
        vars(self).pop("_packed", None)
        try:
            return super()._update(param, t)
        finally:
            self._candidate = None
