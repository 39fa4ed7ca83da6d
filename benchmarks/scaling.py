"""nsjax alone: every update, sweeps, and how cost grows with each size."""

from collections.abc import Iterator

from benchmarks.harness import Contender
from benchmarks.suite import Comparison

IDS = ("CartPole-v1", "FrozenLake-v1", "Hopper-v5", "nasim/small", "skagent/U-3")


def _alone(work: str, function: str, **arguments: object) -> Comparison:
    return Comparison(work, "steps/s", [Contender("nsjax", f"our_scaling:{function}", arguments)])


def updates(on_cpu: bool, python: str | None) -> Iterator[Comparison]:
    from benchmarks.contenders.our_scaling import DRIFTS

    for name in DRIFTS:
        yield _alone(name, "drifting", name=name)


def scaling(on_cpu: bool, python: str | None) -> Iterator[Comparison]:
    for id in IDS:
        for instances, steps in ((1, 5000), (100, 1000), (3000, 100), (100_000, 10)):
            yield _alone(f"{id} x {instances:,}", "batch", id=id, instances=instances, steps=steps)
        yield _alone(f"{id} x 3,000, float64", "batch", id=id, instances=3000, steps=100, x64=True)
        yield _alone(
            f"{id} x 3,000, the user's own jit(vmap(scan))", "own_loop", id=id, instances=3000, steps=100
        )
        yield _alone(f"{id}, env.step from Python", "from_python", id=id, steps=1000)
    yield _alone("CartPole-v1 x 3,000, ten times the steps", "batch", id=IDS[0], instances=3000, steps=1000)
    for count in (3, 30):
        yield _alone(f"{count} drifting parameters x 3,000", "many_parameters", count=count)


def sweeps(on_cpu: bool, python: str | None) -> Iterator[Comparison]:
    for name, agent in (
        ("Random", "Random"),
        ("MCTS", "{name: MCTS, num_simulations: 10, rollout_depth: 10}"),
    ):
        swept = Contender("nsjax", "our_studies:study", {"rates": 64, "agent": agent})
        single = Contender("one rate", "our_studies:study", {"rates": 1, "agent": agent}, goal=0.667)
        yield Comparison(f"{name}, 64 rates of 32 episodes", "episodes/s", [swept, single])


PARTS = {"sweeps": sweeps, "scaling": scaling, "updates": updates}
