"""Gymnasium's MuJoCo robots. A task is written once, over any back end of `nsjax.physics`."""
