"""From an id to dynamics. A family's module is imported when it is first asked for."""

import inspect
import pkgutil
from collections.abc import Callable, Collection
from typing import Any

from nsjax.envs.dynamics import Dynamics
from nsjax.errors import check_choice, unknown

_NETWORKS = (
    *("tiny", "tiny-hard", "tiny-small", "small", "small-honeypot", "small-linear"),
    *("medium", "medium-single-site", "medium-multi-site", "tiny-gen", "tiny-gen-rgoal"),
    *("small-gen", "small-gen-rgoal", "medium-gen", "large-gen", "huge-gen", "pocp-1-gen", "pocp-2-gen"),
)
_FACTORIES: dict[str, str | Callable[..., Dynamics]] = {
    "CartPole-v1": "nsjax.envs.classic.cartpole:CartPole",
    "Acrobot-v1": "nsjax.envs.classic.acrobot:Acrobot",
    "MountainCar-v0": "nsjax.envs.classic.mountain_car:MountainCar",
    "MountainCarContinuous-v0": "nsjax.envs.classic.mountain_car:MountainCarContinuous",
    "Pendulum-v1": "nsjax.envs.classic.pendulum:Pendulum",
    "FrozenLake-v1": "nsjax.envs.grids.frozen_lake:FrozenLake",
    "CliffWalking-v1": "nsjax.envs.grids.cliff_walking:CliffWalking",
    "Bridge-v0": "nsjax.envs.grids.bridge:Bridge",
    "skagent/D-1": "nsjax.envs.economic.models:D1",
    "skagent/D-2": "nsjax.envs.economic.models:D2",
    "skagent/D-3": "nsjax.envs.economic.models:D3",
    "skagent/D-4": "nsjax.envs.economic.models:D4",
    "skagent/D-5": "nsjax.envs.economic.models:D5",
    "skagent/U-1": "nsjax.envs.economic.models:U1",
    "skagent/U-2": "nsjax.envs.economic.models:U2",
    "skagent/U-3": "nsjax.envs.economic.models:U3",
    "skagent/cons_problem": "nsjax.envs.economic.models:CONSUMER",
    "skagent/resource_extraction": "nsjax.envs.economic.models:EXTRACTION",
    "Ant-v5": "nsjax.envs.robots.ant:Ant",
    "HalfCheetah-v5": "nsjax.envs.robots.half_cheetah:HalfCheetah",
    "Hopper-v5": "nsjax.envs.robots.hopper:Hopper",
    "Humanoid-v5": "nsjax.envs.robots.humanoids:Humanoid",
    "HumanoidStandup-v5": "nsjax.envs.robots.humanoids:HumanoidStandup",
    "InvertedPendulum-v5": "nsjax.envs.robots.pendulums:InvertedPendulum",
    "InvertedDoublePendulum-v5": "nsjax.envs.robots.pendulums:InvertedDoublePendulum",
    "Reacher-v5": "nsjax.envs.robots.arms:Reacher",
    "Swimmer-v5": "nsjax.envs.robots.swimmer:Swimmer",
    "Pusher-v5": "nsjax.envs.robots.arms:Pusher",
    **{
        f"nasim/{name}": f"nsjax.envs.networks.benchmarks:factories.{name.replace('-', '_')}"
        for name in _NETWORKS
    },
}


def register(id: str, factory: Callable[..., Dynamics]) -> None:
    """Make `nsjax.make(id, **options)` use `factory(**options)`, which may be a `Dynamics` class."""
    if isinstance(_FACTORIES.get(id), str):
        raise ValueError(f"{id!r} is a built-in environment; register yours under another id")
    _FACTORIES[id] = factory


def registered() -> tuple[str, ...]:
    """The ids that `nsjax.make` accepts."""
    return tuple(_FACTORIES)


def factory_of(id: str) -> Callable[..., Dynamics]:
    entry = _FACTORIES[check_choice("environment", id, _FACTORIES)]
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry


def build(id: str, options: dict[str, Any], other_keywords: Collection[str] = ()) -> Dynamics:
    """The dynamics for `id`. `other_keywords` are the caller's own, to suggest for a misspelt option."""
    factory = factory_of(id)
    accepted = inspect.signature(factory).parameters
    if not any(option.kind is option.VAR_KEYWORD for option in accepted.values()):
        for name in options.keys() - accepted.keys():
            raise unknown(f"{id} option", name, [*accepted, *other_keywords])
    return factory(**options)
