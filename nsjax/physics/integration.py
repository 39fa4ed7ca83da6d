"""MuJoCo's RK4 and its way of moving `qpos`, once for all back ends.

The arrays may have leading axes, and `xp` is their namespace: NumPy, `jax.numpy` or `nsjax.lanes`. Even the
libraries need these stages in hand: MJX to correct contacts in each and to compile just one, and C MuJoCo to
read contact forces from the last. Rotations follow Munthe-Kaas (1998), as MuJoCo 4 does.
"""

from collections.abc import Callable
from typing import Any

from nsjax.physics.model import Model, mj


def rk4_step(
    model: Model,
    evaluate: Callable[[Any, Any, Any], tuple[Any, Any]],
    qpos: Any,
    qvel: Any,
    data: Any,
    xp: Any,
    fori_loop: Callable,
) -> tuple[Any, Any, Any]:
    """The next `qpos` and `qvel`, and the `data` of the last stage.

    `evaluate(qpos, qvel, data)` gives `qacc` and the new `data`. `fori_loop` works as `jax.lax`'s does.
    """
    dt = model.compiled.opt.timestep

    def stage(index: Any, carry: Any) -> Any:
        (rate, acceleration), (mean_rate, mean_acceleration), data = carry
        # How far along the previous slope the stage starts, and the weight of its own.
        reach, weight = xp.where(index < 3, dt / 2, dt), xp.where((index > 0) & (index < 3), 1 / 3, 1 / 6)
        shift, velocity = reach * rate, qvel + reach * acceleration
        acceleration, data = evaluate(displace(model, qpos, shift, xp), velocity, data)
        rate = _rate_of_shift(model, shift, velocity, xp)
        means = (mean_rate + weight * rate, mean_acceleration + weight * acceleration)
        return (rate, acceleration), means, data

    zeros = (0 * qvel,) * 2
    _, (rate, acceleration), data = fori_loop(0, 4, stage, (zeros, zeros, data))
    return displace(model, qpos, dt * rate, xp), qvel + dt * acceleration, data


def displace(model: Model, qpos: Any, shift: Any, xp: Any) -> Any:
    """`qpos` moved by `shift`, in which rotations are rotation vectors."""
    parts, q_done, v_done = [], 0, 0
    for q, v in _rotations(model):
        parts.append(qpos[..., q_done:q] + shift[..., v_done:v])
        parts.append(_turn(qpos[..., q : q + 4], shift[..., v : v + 3], xp))
        q_done, v_done = q + 4, v + 3
    return xp.concatenate([*parts, qpos[..., q_done:] + shift[..., v_done:]], -1)


def _rotations(model: Model) -> list[tuple[int, int]]:
    """Where each quaternion starts in `qpos`, and its angular velocity in `qvel`."""
    joints = model.compiled
    offsets = {int(mj.mjtJoint.mjJNT_FREE): 3, int(mj.mjtJoint.mjJNT_BALL): 0}
    addresses = zip(
        *(x.tolist() for x in (joints.jnt_type, joints.jnt_qposadr, joints.jnt_dofadr)), strict=True
    )
    return [(q + offsets[kind], v + offsets[kind]) for kind, q, v in addresses if kind in offsets]


def _turn(quaternion: Any, rotation: Any, xp: Any) -> Any:
    angle = xp.maximum(xp.sqrt(_dot(rotation, rotation)), mj.mjMINVAL)
    cos, axis = xp.cos(angle / 2), rotation * (xp.sin(angle / 2) / angle)
    scalar, vector = quaternion[..., :1], quaternion[..., 1:]
    product = [scalar * cos - _dot(vector, axis), scalar * axis + cos * vector + xp.cross(vector, axis)]
    return xp.concatenate(product, -1) * (1 / xp.sqrt(_dot(quaternion, quaternion)))


def _rate_of_shift(model: Model, shift: Any, qvel: Any, xp: Any) -> Any:
    """How fast `shift` grows at velocity `qvel`. For a rotation vector that is Bortz's equation (1971)."""
    parts, done = [], 0
    for _, v in _rotations(model):
        rotation, omega = shift[..., v : v + 3], qvel[..., v : v + 3]
        square = _dot(rotation, rotation)
        # The closed form cancels at small angles, where the series is exact to rounding.
        series = 1 / 12 + square / 720 + square**2 / 30240 + square**3 / 1209600
        half = xp.sqrt(xp.maximum(square, 0.01)) / 2
        closed = (1 - half * xp.cos(half) / xp.sin(half)) / (2 * half) ** 2
        curvature = xp.where(xp.less(square, 0.01), series, closed)
        swirl = xp.cross(rotation, omega)
        parts += [qvel[..., done:v], omega + swirl / 2 + curvature * xp.cross(rotation, swirl)]
        done = v + 3
    return xp.concatenate([*parts, qvel[..., done:]], -1)


def _dot(a: Any, b: Any) -> Any:
    return sum(a[..., i : i + 1] * b[..., i : i + 1] for i in range(a.shape[-1]))
