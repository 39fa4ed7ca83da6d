"""MuJoCo's RK4, for NumPy or JAX arrays with any leading axes.

Both back ends need their hands on its stages: MJX to correct contacts in each and to compile just one,
and C MuJoCo to read contact forces from the last. Rotations follow Munthe-Kaas (1998), as MuJoCo 4 does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nsjax.physics.model import Model, mj

# For each stage: how far along the previous slope it starts, and the weight of its own.
_TABLEAU = ((0, 1 / 6), (1 / 2, 1 / 3), (1 / 2, 1 / 3), (1, 1 / 6))


def rk4_step(
    model: Model,
    evaluate: Callable[[Any, Any, Any], tuple[Any, Any]],
    qpos: Any,
    qvel: Any,
    data: Any,
    fori_loop: Callable,
) -> tuple[Any, Any, Any]:
    """The next `qpos` and `qvel`, and the `data` of the last stage.

    `evaluate(qpos, qvel, data)` gives `qacc` and the new `data`. `fori_loop` works as `jax.lax`'s does.
    """
    xp, dt = qpos.__array_namespace__(), model.compiled.opt.timestep

    def stage(index: Any, carry: Any) -> Any:
        (rate, acceleration), (mean_rate, mean_acceleration), data = carry
        reach, weight = xp.asarray(_TABLEAU, dtype=qpos.dtype)[index]
        shift, velocity = reach * dt * rate, qvel + reach * dt * acceleration
        acceleration, data = evaluate(_displace(model, qpos, shift), velocity, data)
        rate = _rate_of_shift(model, shift, velocity)
        return (
            (rate, acceleration),
            (mean_rate + weight * rate, mean_acceleration + weight * acceleration),
            data,
        )

    zeros = (xp.zeros_like(qvel),) * 2
    _, (rate, acceleration), data = fori_loop(0, len(_TABLEAU), stage, (zeros, zeros, data))
    return _displace(model, qpos, dt * rate), qvel + dt * acceleration, data


def _rotations(model: Model) -> list[tuple[int, int]]:
    """Where each quaternion starts in `qpos`, and its angular velocity in `qvel`."""
    joints = model.compiled
    offsets = {int(mj.mjtJoint.mjJNT_FREE): 3, int(mj.mjtJoint.mjJNT_BALL): 0}
    addresses = np.stack([joints.jnt_type, joints.jnt_qposadr, joints.jnt_dofadr], 1).tolist()
    return [(q + offsets[kind], v + offsets[kind]) for kind, q, v in addresses if kind in offsets]


def _displace(model: Model, qpos: Any, shift: Any) -> Any:
    """`qpos` moved by `shift`, in which rotations are rotation vectors."""
    xp, parts, q_done, v_done = qpos.__array_namespace__(), [], 0, 0
    for q, v in _rotations(model):
        parts.append(qpos[..., q_done:q] + shift[..., v_done:v])
        parts.append(_turn(qpos[..., q : q + 4], shift[..., v : v + 3]))
        q_done, v_done = q + 4, v + 3
    return xp.concatenate([*parts, qpos[..., q_done:] + shift[..., v_done:]], -1)


def _turn(quaternion: Any, rotation: Any) -> Any:
    xp = quaternion.__array_namespace__()
    half_angle = _norm(rotation) / 2
    cos, axis = xp.cos(half_angle), rotation * xp.sinc(half_angle / np.pi) / 2
    scalar, vector = quaternion[..., :1], quaternion[..., 1:]
    product = [
        scalar * cos - (vector * axis).sum(-1, keepdims=True),
        scalar * axis + cos * vector + xp.cross(vector, axis),
    ]
    return xp.concatenate(product, -1) / _norm(quaternion)


def _rate_of_shift(model: Model, shift: Any, qvel: Any) -> Any:
    """How fast `shift` grows at velocity `qvel`. For a rotation vector that is Bortz's equation (1971)."""
    xp, parts, done = qvel.__array_namespace__(), [], 0
    for _, v in _rotations(model):
        rotation, omega = shift[..., v : v + 3], qvel[..., v : v + 3]
        angle = _norm(rotation)
        # The closed form cancels at small angles, where the series is exact to rounding.
        wide = xp.maximum(angle, 0.1)
        series = 1 / 12 + angle**2 / 720 + angle**4 / 30240 + angle**6 / 1209600
        curvature = xp.where(angle < 0.1, series, (1 - wide / 2 / xp.tan(wide / 2)) / wide**2)
        swirl = xp.cross(rotation, omega)
        parts += [qvel[..., done:v], omega + swirl / 2 + curvature * xp.cross(rotation, swirl)]
        done = v + 3
    return xp.concatenate([*parts, qvel[..., done:]], -1)


def _norm(vector: Any) -> Any:
    xp = vector.__array_namespace__()
    return xp.sqrt(sum(xp.unstack(vector * vector, axis=-1)))[..., None]
