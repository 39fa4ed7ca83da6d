"""The drift of each benchmark, for nsjax and NS-Gym alike."""

from typing import Any, NamedTuple

GRAVITY_SIGMA, MASS_STEP = 0.05, 0.001
QUICKSTART_SEARCH = {"simulations": 100, "depth": 50, "c": 1.4, "gamma": 0.99}


class Robot(NamedTuple):
    """The body whose mass drifts, whether gravity does too, and the steps of a run of 1,024 instances."""

    body: str
    steps: int
    has_gravity: bool = True


ROBOTS = {
    "Ant-v5": Robot("torso", 50),
    "HalfCheetah-v5": Robot("torso", 200),
    "Hopper-v5": Robot("torso", 100),
    "Humanoid-v5": Robot("torso", 40),
    "HumanoidStandup-v5": Robot("torso", 20),
    "InvertedPendulum-v5": Robot("pole", 400),
    "InvertedDoublePendulum-v5": Robot("cart", 200),
    "Reacher-v5": Robot("body1", 400, has_gravity=False),
    "Swimmer-v5": Robot("mid", 200, has_gravity=False),
    "Pusher-v5": Robot("r_forearm_link", 100, has_gravity=False),
}


def drift_for(id: str, schedulers: Any, updates: Any) -> dict[str, Any]:
    always = schedulers.ContinuousScheduler
    if robot := ROBOTS.get(id):
        gravity = {"gravity": updates.RandomWalk(always(), sigma=GRAVITY_SIGMA)} if robot.has_gravity else {}
        return gravity | {f"{robot.body}_mass": updates.IncrementUpdate(always(), k=MASS_STEP)}
    if id.startswith("nasim/"):
        return {
            "exploit_success": updates.IncrementUpdate(always(), k=-1e-4),
            "subnet_scan_cost": updates.RandomWalk(schedulers.PeriodicScheduler(period=3), sigma=0.01),
        }
    if id.startswith("skagent/"):
        return {"R": updates.RandomWalk(always(), sigma=1e-3)}
    drifts = {
        "CartPole-v1": {
            "masspole": updates.IncrementUpdate(always(), k=0.1),
            "gravity": updates.RandomWalk(schedulers.PeriodicScheduler(period=3)),
        },
        "Acrobot-v1": {"LINK_MASS_2": updates.IncrementUpdate(always(), k=0.01)},
        "MountainCar-v0": {"force": updates.IncrementUpdate(always(), k=1e-6)},
        "MountainCarContinuous-v0": {"power": updates.IncrementUpdate(always(), k=1e-6)},
        "Pendulum-v1": {"m": updates.IncrementUpdate(always(), k=0.01)},
    }
    return drifts.get(id) or {"P": updates.DistributionDecrementUpdate(always(), k=0.01)}
