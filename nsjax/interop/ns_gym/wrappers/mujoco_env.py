"""The wrapper for Gymnasium's MuJoCo robots."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from nsjax.errors import check_choice
from nsjax.interop.ns_gym.wrappers import live
from nsjax.interop.ns_gym.wrappers.wrapper import ConstraintViolationWarning, NSWrapper

__all__ = ["ConstraintViolationWarning", "MujocoWrapper", "param_look_up"]

_ROBOTS = (
    *("Ant", "HalfCheetah", "Hopper", "Humanoid", "HumanoidStandup"),
    *("InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Swimmer", "Pusher"),
)


class MujocoWrapper(NSWrapper):
    """For the ten robots of version 5. `unwrapped.model` and `unwrapped.data` follow the compiled state."""

    ids: ClassVar = {f"{name}Env": f"{name}-v5" for name in _ROBOTS}
    _own_keywords = ("backend",)

    def __init__(self, *arguments: Any, backend: str = "auto", **keywords: Any) -> None:
        """`backend` is that of `nsjax.make`."""
        self.backend = backend
        super().__init__(*arguments, **keywords)

    def _get_param_value(self, name: str) -> float:
        ((read, _),) = param_look_up(type(self.unwrapped).__name__, name)
        return read(self.unwrapped)

    def _id_of(self, base: Any) -> str:
        id = super()._id_of(base)
        if not type(base).__module__.endswith("_v5"):
            raise ValueError(f"MujocoWrapper cannot wrap {type(base).__module__}; make {id} instead")
        return id

    def _options(self, base: Any) -> dict[str, Any]:
        # Imported here so that a program without robots loads no MuJoCo.
        from nsjax.interop.ns_gym.wrappers import simulation

        given = inspect.signature(live.plain_class(base)).bind(*base._ezpickle_args, **base._ezpickle_kwargs)
        options = {
            name: x for name, x in given.arguments.items() if name not in ("default_camera_config", "kwargs")
        }
        options |= {"xml_file": base.fullpath, "backend": self.backend}
        return options | {"params": simulation.starting_values(self._id, options, self._names, base.model)}

    def _position(self, base: Any) -> Any:
        return np.concatenate([base.data.qpos, base.data.qvel])

    @staticmethod
    def _attributes(plain: type) -> dict[str, Any]:
        from nsjax.interop.ns_gym.wrappers import simulation

        return simulation.ATTRIBUTES

    def _blank_base(self, base: Any) -> Any:
        twin = live.plain_class(base)(*base._ezpickle_args, **base._ezpickle_kwargs)
        twin.spec = base.spec
        return twin


def param_look_up(env_name: str, tunable_param: str) -> list[tuple[Callable, Callable]]:
    """`[(read(base), write(base, value))]` for a parameter of a base class such as "AntEnv"."""
    from nsjax.interop.ns_gym.wrappers import simulation

    id = MujocoWrapper.ids[check_choice("robot", env_name, MujocoWrapper.ids)]
    return [simulation.accessors(id, tunable_param)]
