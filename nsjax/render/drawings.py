"""Which function draws which dynamics, and how long one of its steps lasts."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from nsjax.domains import POSITIVE
from nsjax.envs import Dynamics
from nsjax.errors import invalid
from nsjax.render.sketch import Sketch

Draw = Callable[[Any, dict[str, Any], Any, Sketch], None]
D = TypeVar("D", bound=Draw)


class Drawing(NamedTuple):
    draw: Draw
    step_seconds: float | str


_DRAWINGS: dict[type, Drawing] = {}


def register(dynamics_class: type[Dynamics], step_seconds: float | str = 0.1) -> Callable[[D], D]:
    """Decorate `draw(dynamics, params, physical, sketch)` to give a class and its subclasses a picture.

    Args:
        step_seconds: how long a step lasts on film, or the name of the parameter that holds that.
    """
    if not (isinstance(dynamics_class, type) and issubclass(dynamics_class, Dynamics)):
        raise invalid("dynamics_class", dynamics_class, "a subclass of nsjax.Dynamics")
    if not isinstance(step_seconds, str):
        POSITIVE.parse("step_seconds", step_seconds)

    def decorate(draw: D) -> D:
        _DRAWINGS[dynamics_class] = Drawing(draw, step_seconds)
        return draw

    return decorate


def find(dynamics: Dynamics) -> Drawing | None:
    return next((_DRAWINGS[cls] for cls in type(dynamics).__mro__ if cls in _DRAWINGS), None)
