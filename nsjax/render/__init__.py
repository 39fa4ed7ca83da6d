"""Pictures of states, and films of trajectories with their drift plotted beside them."""

from nsjax.render import classic, grids  # noqa: F401 (they register their drawings)
from nsjax.render.drawings import register
from nsjax.render.film import frame, frames, save
from nsjax.render.opengl import NoOpenGLError
from nsjax.render.sketch import Sketch

__all__ = ["NoOpenGLError", "Sketch", "frame", "frames", "register", "save"]
