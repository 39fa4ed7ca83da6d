"""Non-stationary MDP environments in JAX."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nsjax._api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Names load when they are first used, so that `nsjax --help` need not wait for JAX."""
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    api = importlib.import_module(f"{__name__}._api")
    if name not in (*api.__all__, "__all__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(api, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__getattr__("__all__")})
