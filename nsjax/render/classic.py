"""Drawings of classic control, to scale."""

from typing import Any

import numpy as np

from nsjax.envs.classic.acrobot import Acrobot
from nsjax.envs.classic.cartpole import MAX_X, CartPole
from nsjax.envs.classic.mountain_car import LEFT_WALL, RIGHT_WALL, MountainCar, MountainCarContinuous
from nsjax.envs.classic.pendulum import Pendulum
from nsjax.render.drawings import register
from nsjax.render.palette import BODY, DANGER, FAINT, GOAL, GROUND, INK, LIMB
from nsjax.render.sketch import Sketch

Values = dict[str, Any]

HILL_HEIGHT = 0.45
CAR_OUTLINE = np.array([(-8, 2), (8, 2), (8, 5.5), (4.5, 6), (2, 9.5), (-4.5, 9.5), (-6, 6), (-8, 6)]) / 100
CAR_WHEELS = np.array([(-4.5, 2.3), (4.5, 2.3)]) / 100


@register(CartPole, step_seconds="tau")
def draw_cartpole(dynamics: CartPole, params: Values, physical: Any, sketch: Sketch) -> None:
    x, pole, edge = physical.x, 2 * params["length"], MAX_X + 0.45
    hinge = np.array([x, 0.38])
    sketch.show(-edge, -0.5, edge, max(2.2, pole + 0.7))
    sketch.box(-edge, -0.12, edge, 0, FAINT)
    for limit in (-MAX_X, MAX_X):
        sketch.box(limit - 0.025, -0.12, limit + 0.025, 0.16, DANGER)
    sketch.box(x - 0.35, 0.1, x + 0.35, 0.42, BODY)
    for wheel in (x - 0.2, x + 0.2):
        sketch.circle((wheel, 0.09), 0.09, INK)
    sketch.line([hinge, hinge + pole * _from_upright(physical.theta)], 0.09, LIMB)
    sketch.circle(hinge, 0.035, INK)


@register(Pendulum, step_seconds="dt")
def draw_pendulum(dynamics: Pendulum, params: Values, physical: Any, sketch: Sketch) -> None:
    reach = 1.15 * max(1.4, params["l"])
    sketch.show(-reach, -reach, reach, reach)
    sketch.line([(0, 0), (0, params["l"])], 0.02, FAINT)
    # A positive angle is anticlockwise.
    sketch.line([(0, 0), params["l"] * _from_upright(-physical.theta)], 0.16, LIMB)
    sketch.circle((0, 0), 0.045, INK)


@register(Acrobot, step_seconds="dt")
def draw_acrobot(dynamics: Acrobot, params: Values, physical: Any, sketch: Sketch) -> None:
    span = params["LINK_LENGTH_1"] + params["LINK_LENGTH_2"]
    reach = 1.1 * max(2.4, span)
    sketch.show(-reach, -reach, reach, reach)
    # The goal is a condition on the angles, so its height grows with the links.
    sketch.line([(-span, span / 2), (span, span / 2)], 0.03, GOAL)
    joint = np.zeros(2)
    for link, angle, color in ((1, physical.theta1, BODY), (2, physical.theta1 + physical.theta2, LIMB)):
        along = _from_upright(np.pi - float(angle))
        end = joint + params[f"LINK_LENGTH_{link}"] * along
        sketch.line([joint, end], 0.2, color)
        sketch.circle(joint + params[f"LINK_COM_POS_{link}"] * along, 0.045, "white")
        sketch.circle(joint, 0.06, INK)
        joint = end


@register(MountainCar, step_seconds=1 / 30)
@register(MountainCarContinuous, step_seconds=1 / 30)
def draw_mountain_car(dynamics: Any, params: Values, physical: Any, sketch: Sketch) -> None:
    left, right, bottom = LEFT_WALL - 0.1, RIGHT_WALL + 0.1, -0.6
    sketch.show(left, bottom, right, 0.75)
    road = _road(np.linspace(left, right, 80))
    sketch.polygon([(left, 3 * bottom), *road, (right, 3 * bottom)], GROUND)
    sketch.line(road, 0.008, INK)

    foot = _road(dynamics.goal_position)
    sketch.polygon(foot + np.array([(0, 0.2), (0.11, 0.16), (0, 0.12)]), GOAL)
    sketch.line(foot + np.array([(0, 0), (0, 0.2)]), 0.008, INK)

    tilt = np.arctan(3 * HILL_HEIGHT * np.cos(3 * physical.position))
    axes = np.array([_from_upright(np.pi / 2 - tilt), _from_upright(-tilt)])
    place = _road(physical.position)
    sketch.polygon(place + CAR_OUTLINE @ axes, BODY)
    for wheel in place + CAR_WHEELS @ axes:
        sketch.circle(wheel, 0.02, INK)


def _road(x: Any) -> np.ndarray:
    """The slope's pull is proportional to cos(3x), so its height is to sin(3x)."""
    return np.stack([x, HILL_HEIGHT * np.sin(3 * x)], axis=-1)


def _from_upright(clockwise: Any) -> np.ndarray:
    return np.array([np.sin(clockwise), np.cos(clockwise)])
