"""The drift of each benchmark, for nsjax and NS-Gym alike."""

from typing import Any

GRAVITY_SIGMA, MASS_STEP = 0.05, 0.001
QUICKSTART_SEARCH = {"simulations": 100, "depth": 50, "c": 1.4, "gamma": 0.99}


def drift_for(id: str, schedulers: Any, updates: Any) -> dict[str, Any]:
    always = schedulers.ContinuousScheduler
    drifts = {
        "CartPole-v1": {
            "masspole": updates.IncrementUpdate(always(), k=0.1),
            "gravity": updates.RandomWalk(schedulers.PeriodicScheduler(period=3)),
        },
        "Acrobot-v1": {"LINK_MASS_2": updates.IncrementUpdate(always(), k=0.01)},
        "MountainCar-v0": {"force": updates.IncrementUpdate(always(), k=1e-6)},
        "MountainCarContinuous-v0": {"power": updates.IncrementUpdate(always(), k=1e-6)},
        "Pendulum-v1": {"m": updates.IncrementUpdate(always(), k=0.01)},
        "Ant-v5": {
            "gravity": updates.RandomWalk(always(), sigma=GRAVITY_SIGMA),
            "torso_mass": updates.IncrementUpdate(always(), k=MASS_STEP),
        },
    }
    return drifts.get(id) or {"P": updates.DistributionDecrementUpdate(always(), k=0.01)}
