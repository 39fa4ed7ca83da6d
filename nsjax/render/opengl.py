"""Finding an OpenGL context for MuJoCo's renderer, with or without a display."""

import importlib
import os
import sys
import threading
import warnings
from typing import Any

ADVICE = (
    "On Linux without a display, install EGL and a driver (Debian and Ubuntu: `apt install libegl1 "
    "libopengl0 libgl1-mesa-dri`), or install libosmesa6 and set MUJOCO_GL=osmesa."
)

_CHOOSING = threading.Lock()


class NoOpenGLError(RuntimeError):
    """No OpenGL context could be made, so robots cannot be drawn."""


def open_renderer(model: Any, width: int, height: int) -> Any:
    """A `mujoco.Renderer` on the first kind of context that works."""
    from mujoco.rendering.classic import gl_context, renderer

    defaults: Any = gl_context
    failures = []
    for platform in _platforms():
        try:
            context_class = _working_context(platform)
        except Exception as error:  # Each driver and binding fails in a way of its own.
            failures.append(f"{platform}: {error}")
            continue
        # MuJoCo picks its kind of context once, on import, and Renderer takes no other as an argument.
        with _CHOOSING:
            default = getattr(defaults, "GLContext", None)
            defaults.GLContext = context_class
            try:
                return renderer.Renderer(model, height, width)
            finally:
                defaults.GLContext = default
    raise NoOpenGLError(f"Drawing a robot needs OpenGL, and none works ({'; '.join(failures)}). {ADVICE}")


def _platforms() -> list[str]:
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    if chosen in ("disable", "disabled", "off", "false", "0"):
        raise NoOpenGLError(f"Drawing a robot needs OpenGL, which MUJOCO_GL={chosen} turns off; unset it.")
    if chosen in ("egl", "osmesa", "cgl", "glfw"):
        return [chosen]
    if chosen in ("glx", "wgl"):
        return ["glfw"]
    return {"linux": ["egl", "glfw"], "darwin": ["cgl", "glfw"]}.get(sys.platform, ["glfw"])


def _working_context(platform: str) -> type:
    """Tries a context first, because MuJoCo never recovers from loading OpenGL without one."""
    had_platform = "PYOPENGL_PLATFORM" in os.environ
    try:
        with warnings.catch_warnings():
            # GLFW reports its failures as warnings.
            warnings.filterwarnings("error", module="glfw")
            context_class = importlib.import_module(f"mujoco.{platform}").GLContext
            if platform == "glfw" and not importlib.import_module("glfw").init():
                raise RuntimeError("it could not start")
            context = context_class(1, 1)
            context.make_current()
            context.free()
    except Exception:
        # MuJoCo sets this on import. Left behind, it would send other libraries to what has just failed.
        if not had_platform:
            os.environ.pop("PYOPENGL_PLATFORM", None)
        raise
    return context_class
