"""The constraint solver: Newton's method on MuJoCo's primal problem, run to convergence.

`qacc` minimises `a'Ma / 2 - f'a + sum(D * min(gap, 0)**2) / 2`. That is convex and piecewise quadratic, so a
full step is exact if it leaves the same edges active. Full steps alone can cycle; a line search cannot.
"""

import numpy as np

from nsjax import lanes
from nsjax.lanes import Mask, Matrix, Real, Variable, Vector, where
from nsjax.physics.fused.constraints import Group
from nsjax.physics.fused.linear import Factor

MOST_ITERATIONS, MOST_LINE_STEPS = 100, 30
# Nearly every problem is solved by this many full steps, which are cheaper than searched ones.
FULL_STEPS = 4


def solve(mass: Matrix, smooth_force: Vector, groups: list[Group], guess: Vector) -> Vector:
    """`qacc`. The gaps start at those of `guess` and are carried, which keeps the digits of small ones."""
    if not groups:
        return Factor(mass).solve(smooth_force)
    qacc, unsettled, epsilon = Variable(guess), Variable(1.0), lanes.epsilon()
    rigidity = Variable(0.0)
    for _, constraints in groups:
        for constraint in constraints:
            rigidity.value = lanes.maximum(rigidity.value, constraint.rigidity)

    def iterate(iteration: Real) -> Mask:
        imbalance = mass @ qacc.value - smooth_force
        gradient, hessian = _with_active_edges(groups, imbalance, mass)
        step = -Factor(hessian).solve(gradient)
        # The full step is off by what the edges that it switches would push with, and by its own rounding.
        tolerance = 64 * epsilon * lanes.largest(abs(qacc.value + step))
        switches, moving = _aim(groups, step) > tolerance, unsettled.value > 0
        rounded = lanes.largest(abs(step)) * epsilon * rigidity.value > tolerance

        length = Variable(unsettled.value)
        with lanes.if_any(searching := moving & switches & (iteration >= FULL_STEPS)):
            best = _line_minimum(groups, searching, step @ gradient, step @ imbalance, step @ (mass @ step))
            length.value = where(searching, best, length.value)
        taken = length.value
        qacc.value += taken * step
        for _, constraints in groups:
            for constraint in constraints:
                constraint.gap.value += taken * constraint.gap_rate.value

        moving &= switches | rounded
        unsettled.value = where(moving, 1.0, 0.0)
        return moving

    lanes.repeat(iterate, MOST_ITERATIONS)
    return qacc.value


def _with_active_edges(groups: list[Group], gradient: Vector, hessian: Matrix) -> tuple[Vector, Matrix]:
    gradient, hessian = gradient.copy(), hessian.copy()
    for dofs, constraints in groups:
        block = np.ix_(dofs, dofs)
        slope, curvature = Variable(gradient[dofs]), Variable(hessian[block])
        for constraint in constraints:
            jacobian, edges, gap = constraint.jacobian, constraint.edges, constraint.gap.value
            active = where(lanes.less(edges @ gap, 0.0), constraint.stiffness, 0.0)
            slope.value += (active * (edges @ gap)) @ edges @ jacobian
            curvature.value += jacobian.T @ (edges.T * active @ edges @ jacobian)
        gradient[dofs], hessian[block] = slope.value, curvature.value
    return gradient, hessian


def _aim(groups: list[Group], step: Vector) -> Real:
    """Sets each `gap_rate`. Gives the largest push, as an acceleration, of an edge that `step` switches."""
    worst = Variable(0.0)
    for dofs, constraints in groups:
        for constraint in constraints:
            constraint.gap_rate.value = rate = constraint.jacobian @ step[dofs]
            gap = constraint.gap.value
            before, after = constraint.edges @ gap, constraint.edges @ (gap + rate)
            overshoot = where(lanes.less(before, 0.0), after, -after)
            worst.value = lanes.maximum(worst.value, constraint.rigidity * lanes.largest(overshoot))
    return worst.value


def _line_minimum(groups: list[Group], wanted: Mask, descent: Real, slope: Real, curvature: Real) -> Real:
    """Where the cost stops falling along the step: Newton's method on its derivative, kept in a bracket.

    `descent` is the derivative at the start. `slope` and `curvature` are those of the cost's smooth part.
    """
    length, low, high = Variable(1.0), Variable(0.0), Variable(np.inf)

    def refine(_: Real) -> Mask:
        at = length.value
        first, second = Variable(slope + curvature * at), Variable(curvature)
        for _dofs, constraints in groups:
            for constraint in constraints:
                rate = constraint.edges @ constraint.gap_rate.value
                gap = constraint.edges @ constraint.gap.value + at * rate
                pull = where(lanes.less(gap, 0.0), constraint.stiffness * rate, 0.0)
                first.value += pull @ gap
                second.value += pull @ rate
        derivative = first.value
        low.value, high.value = where(derivative < 0, at, low.value), where(derivative < 0, high.value, at)
        newton = at - derivative / second.value
        better = where((low.value < newton) & (newton < high.value), newton, (low.value + high.value) / 2)
        unfinished = wanted & (abs(derivative) > 0.01 * abs(descent)) & (abs(newton - at) > 0)
        length.value = where(unfinished, better, at)
        return unfinished

    lanes.repeat(refine, MOST_LINE_STEPS)
    return length.value
