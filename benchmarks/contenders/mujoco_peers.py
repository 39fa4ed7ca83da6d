"""A robot's bare physics from Gymnasium's start states: no observations, contact forces or rewards."""

from typing import Any

import gymnasium
import numpy as np
from mujoco.batch import Batch

from benchmarks.contenders import Work
from benchmarks.contenders.drifts import GRAVITY_SIGMA, MASS_STEP, ROBOTS

# A fallen robot has more contacts, so the peer starts again where nsjax does.
_FALLEN = {
    "Ant-v5": lambda qpos: abs(qpos[2] - 0.6) > 0.4,
    "Hopper-v5": lambda qpos: (qpos[1] <= 0.7) | (abs(qpos[2]) >= 0.2),
    "Humanoid-v5": lambda qpos: abs(qpos[2] - 1.5) >= 0.5,
    "InvertedPendulum-v5": lambda qpos: abs(qpos[1]) > 0.2,
    "InvertedDoublePendulum-v5": lambda qpos: 0.6 * (np.cos(qpos[1]) + np.cos(qpos[1] + qpos[2])) <= 1,
}


def _robots(id: str, instances: int, steps: int) -> tuple[Any, ...]:
    """Gymnasium's environment, the first `qpos` and `qvel`, and the controls of each step."""
    env, starts = gymnasium.make(id).unwrapped, []
    for seed in range(instances):
        env.reset(seed=seed)
        starts.append(env.state_vector())
    shape = (steps, instances, env.model.nu)
    controls = np.random.default_rng(0).uniform(env.action_space.low, env.action_space.high, shape)
    return env, *np.split(np.array(starts), [env.model.nq], axis=1), controls


def batch(id: str, instances: int, steps: int, drifting: bool = True) -> Work:
    env, qpos, qvel, controls = _robots(id, instances, steps)
    model, robot, limit = env.model, ROBOTS[id], gymnasium.spec(id).max_episode_steps
    walks = np.random.default_rng(1).normal(0, GRAVITY_SIGMA, (steps, instances)).cumsum(0)
    robots, body = Batch(model, instances, nthread=1 if instances == 1 else 0), model.body(robot.body)

    def run() -> None:
        robots.qpos, robots.qvel = qpos, qvel
        for t in range(steps):
            if drifting:
                robots.expand("opt.gravity")[:, 2] = model.opt.gravity[2] + walks[t] * robot.has_gravity
                robots.expand("body_mass")[:, body.id] = body.mass + (t + 1) * MASS_STEP
                robots.set_const()
            robots.ctrl = controls[t]
            robots.step(nstep=env.frame_skip)
            ended = np.flatnonzero(_FALLEN[id](robots.qpos.T)) if id in _FALLEN else []
            ended = slice(None) if (t + 1) % limit == 0 else ended
            robots.qpos[ended], robots.qvel[ended] = qpos[ended], qvel[ended]

    return Work(run, instances * steps)


def plain_mjx(id: str, instances: int, steps: int) -> Work:
    """`vmap` of `mjx.step` with the XML's settings, and no drift or resets."""
    import jax
    from mujoco import mjx

    env, *arrays = _robots(id, instances, steps)
    qpos, qvel, controls = map(jax.numpy.asarray, arrays)
    model = mjx.put_model(env.model)

    def one(qpos: jax.Array, qvel: jax.Array, controls: jax.Array) -> jax.Array:
        def substep(data: Any, ctrl: jax.Array) -> tuple[Any, None]:
            return mjx.step(model, data.replace(ctrl=ctrl)), None

        start = mjx.make_data(model).replace(qpos=qpos, qvel=qvel)
        return jax.lax.scan(substep, start, controls.repeat(env.frame_skip, 0))[0].qpos

    run = jax.jit(jax.vmap(one, (0, 0, 1)))
    return Work(lambda: jax.block_until_ready(run(qpos, qvel, controls)), instances * steps)
