"""The comparisons for nsjax behind other libraries' interfaces."""

from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Contender
from benchmarks.suite import Comparison, ns_gym

CARTPOLE, LAKE = "CartPole-v1", "FrozenLake-v1"

# The work, its unit, the program, its goal and its arguments.
PROGRAMS = (
    ("A quickstart decision", "simulations/s", "decisions", 50, {"count": 20}),
    ("CartPole step", "steps/s", "bare_steps", 1, {"id": CARTPOLE, "steps": 10_000}),
    ("CartPole step, with resets", "steps/s", "rollout", 1, {"id": CARTPOLE, "steps": 10_000}),
    ("FrozenLake step", "steps/s", "bare_steps", 5, {"id": LAKE, "steps": 1000}),
    ("FrozenLake step, with resets", "steps/s", "rollout", 5, {"id": LAKE, "steps": 3000}),
    *(
        (f"{id} step", "steps/s", "rollout", None, {"id": id, "steps": 2000})
        for id in ("Pendulum-v1", "Acrobot-v1", "CliffWalking-v1", "Bridge-v0", "Ant-v5", "Humanoid-v5")
    ),
    (
        "CartPole step, own classes",
        "steps/s",
        "rollout",
        None,
        {"id": CARTPOLE, "steps": 5000, "own_class": True},
    ),
    ("CartPole planning copy and step", "copies/s", "copies", None, {"id": CARTPOLE, "count": 500}),
)
# The environment, instances, the autoreset mode, the steps of our run and of NS-Gym's, if any, and the goal.
VECTORS = (
    (CARTPOLE, 1024, "NextStep", 500, 20, 100),
    (CARTPOLE, 1024, "SameStep", 200, None, None),
    (CARTPOLE, 8, "NextStep", 2000, 1000, None),
    (CARTPOLE, 65_536, "NextStep", 20, None, None),
    ("Ant-v5", 256, "NextStep", 50, 5, None),
)


def adapter(function: str, **arguments: Any) -> Contender:
    return Contender("nsjax", f"our_adapters:{function}", arguments)


def adapters(on_cpu: bool, peers_python: str | None) -> Iterator[Comparison]:
    for work, unit, program, goal, arguments in PROGRAMS:
        drop_in = Contender(
            "nsjax", f"ns_gym_programs:{program}", arguments | {"package": "nsjax.interop.ns_gym"}
        )
        yield Comparison(
            f"Drop-in: {work}", unit, [drop_in, *ns_gym(peers_python, program, goal, **arguments)]
        )

    size = {"id": CARTPOLE, "steps": 5000}
    yield Comparison(
        "GymnasiumEnv: CartPole",
        "steps/s",
        [adapter("single", **size), *ns_gym(peers_python, "rollout", None, **size)],
    )
    for id, instances, mode, steps, their_steps, goal in VECTORS:
        size = {"id": id, "instances": instances}
        peers = ns_gym(peers_python if their_steps else None, "sync_vector", goal, steps=their_steps, **size)
        work = f"GymnasiumVectorEnv: {id} x {instances:,}, {mode}"
        yield Comparison(work, "steps/s", [adapter("vector", steps=steps, mode=mode, **size), *peers])

    size = {"id": CARTPOLE, "instances": 4096, "steps": 500}
    plain = Contender("gymnax", "gymnax_peer:rollout", size)
    yield Comparison("GymnaxEnv: CartPole x 4,096", "steps/s", [adapter("through_gymnax", **size), plain])
    size = {"id": "Freeway-MinAtar", "instances": 256, "steps": 100}
    contenders = [
        adapter("from_gymnax", parameter="player_speed", **size),
        Contender("gymnax", "gymnax_peer:rollout", size),
    ]
    yield Comparison("GymnaxDynamics: Freeway-MinAtar x 256", "steps/s", contenders)


PARTS = {"adapters": adapters}
