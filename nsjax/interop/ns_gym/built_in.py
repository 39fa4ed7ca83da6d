"""NS-Gym's own schedulers and updates. Each keeps its arguments, and leaves the arithmetic to nsjax."""

import functools
import inspect
import math
from collections.abc import Callable, Sized
from numbers import Integral, Real
from typing import Any, ClassVar

import jax
import numpy as np
from jax import Array

from nsjax import drift
from nsjax.domains import Whole
from nsjax.errors import invalid
from nsjax.interop.ns_gym.place import building, place
from nsjax.interop.ns_gym.protocols import Scheduler, UpdateDistributionFn, UpdateFn
from nsjax.interop.packed import Layout, Packed
from nsjax.numerics import NEVER, on_device
from nsjax.random import Rng

_SHELLS: set[type] = set()


class BuiltIn:
    """Its arguments are its attributes, but for `seed`, which makes `rng`."""

    native: ClassVar[Callable[..., Any]]
    __signature__: ClassVar[inspect.Signature]
    given_seed: int | None = None
    sealed = False

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        try:
            bound = self.__signature__.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        bound.apply_defaults()
        given = bound.arguments
        if "scheduler" in given:
            UpdateFn.__init__(self, given["scheduler"])  # pyright: ignore[reportArgumentType]
        if "seed" in given:
            self.rng = np.random.default_rng(seed := given.pop("seed"))
            if seed is not None:
                self.given_seed = (
                    int(seed if isinstance(seed, Integral) else self.rng.integers(NEVER)) & NEVER
                )
        vars(self).update(given)
        with building():
            self.built()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__signature__.parameters:
            if self.sealed:
                raise AttributeError(f"Cannot set {name}: a wrapper has compiled it. Make a new wrapper")
            vars(self).pop("_packed", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"sealed": False}

    def built(self, salt: int | None = None) -> Any:
        """nsjax's object. With a `salt`, a given seed counts, mixed with it."""
        arguments = {name: getattr(self, name) for name in self.__signature__.parameters if name != "seed"}
        if salt is not None and self.given_seed is not None:
            arguments["seed"] = self.given_seed ^ salt
        arguments = self._translated(arguments, salt)
        # NS-Gym takes an empty list as one that is used up.
        for name, standing in (("param_list", drift.NoUpdate), ("update_values", drift.DistributionNoUpdate)):
            if _empty(arguments.get(name)):
                return standing(arguments["scheduler"])
        return type(self).native(**arguments)

    def _translated(self, arguments: dict[str, Any], salt: int | None) -> dict[str, Any]:
        raise NotImplementedError

    @functools.cached_property
    def _packed(self) -> Packed:
        with building():
            return place().pack(self.built())

    def _occasion(self, value: Any, t: int) -> Packed:
        if t % 1 or not 0 <= t <= NEVER:
            raise invalid("t", t, str(Whole()))
        words = self.rng.integers(2**32, size=2) if hasattr(self, "rng") else 0
        layout = _occasion_layout(np.shape(value))
        return Packed(layout, layout.write((value, t, words)))


class BuiltInScheduler(BuiltIn, Scheduler):
    def _translated(self, arguments: dict[str, Any], salt: int | None) -> dict[str, Any]:
        # NS-Gym only compares the time with these, so any number will do.
        start, end = arguments["start"], arguments["end"]
        if all(isinstance(x, Real) for x in (start, end)) and start < NEVER and end >= 0:
            arguments |= {"start": math.ceil(max(start, 0)), "end": math.floor(min(end, NEVER))}
        return arguments | ({"windows": [(NEVER, NEVER)]} if _empty(arguments.get("windows")) else {})

    def _check(self, t: int) -> bool:
        return place().call(_due, self._packed, self._occasion(0, t))[0].read()


class BuiltInUpdate(BuiltIn, UpdateFn):
    _memory: Packed | None = None
    _skipped = False

    def __call__(self, param: Any, t: int) -> tuple[Any, int, float]:
        self._skipped = False
        answer = super().__call__(param, t)
        return (param, 0, 0.0) if self._skipped else answer

    def _translated(self, arguments: dict[str, Any], salt: int | None) -> dict[str, Any]:
        # Where the scheduler is Python's, it is asked before `_update` is.
        when = self.scheduler.built(salt) if compiles(self.scheduler) else drift.ContinuousScheduler()  # pyright: ignore
        return arguments | {"scheduler": when}

    def _update(self, param: Any, t: int) -> Any:
        occasion = self._occasion(param, t)
        before = self._memory or place().call(_first_memory, self._packed, occasion)[0]
        memory, result = place().call(_apply, self._packed, before, occasion)
        value, self._skipped = result.read()
        self._memory = before if self._skipped else memory
        return value.tolist() if isinstance(value, np.ndarray) else value


class BuiltInDistributionUpdate(BuiltInUpdate, UpdateDistributionFn):
    pass


def shell(native: Any) -> Any:
    """The class that stands for one of `nsjax.drift`."""
    if issubclass(native, drift.Scheduler):
        module, base = "schedulers", BuiltInScheduler
    else:
        module, base = "update_functions", BuiltInDistributionUpdate if native.ndim else BuiltInUpdate
    members = {"native": native, "__signature__": inspect.signature(native), "__doc__": native.__doc__}
    return compiled(type(native.__name__, (base,), members | {"__module__": f"{__package__}.{module}"}))


def compiled(cls: Any) -> Any:
    """Marks a class as one that nsjax's can stand in for. Its subclasses are not."""
    _SHELLS.add(cls)
    return cls


def compiles(part: Any) -> bool:
    """Whether a scheduler or an update, and all inside it, is nsjax's own."""
    inside = (x for x in vars(part).values() if isinstance(x, Scheduler | UpdateFn))
    return type(part) in _SHELLS and all(map(compiles, inside))


def _empty(value: Any) -> bool:
    return isinstance(value, Sized) and not len(value)


@functools.cache
def _occasion_layout(shape: tuple[int, ...]) -> Layout:
    with place().active():
        return Layout.of((np.zeros(shape), np.int32(0), np.zeros(2, np.uint32)))


def _due(scheduler: drift.Scheduler, occasion: tuple[Array, Array, Array]) -> tuple[Array]:
    _, t, words = occasion
    return (on_device(scheduler.due(t, Rng((words[0], words[1]))), bool),)


def _first_memory(update: drift.Update, occasion: tuple[Array, Array, Array]) -> tuple[Any]:
    return (jax.tree.map(on_device, update.initial_memory(occasion[0])),)


def _apply(update: drift.Update, memory: Any, occasion: tuple[Array, Array, Array]) -> tuple[Any, tuple]:
    value, t, words = occasion
    track = update.apply(drift.Track.at(value, memory), t, Rng((words[0], words[1])))
    return track.memory, (track.value, track.skipped)
