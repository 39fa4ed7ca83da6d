"""nsjax through its adapters, with the drift of the other benchmarks."""

import jax

import nsjax
from benchmarks.contenders import Work
from benchmarks.contenders.drifts import drift_for
from benchmarks.contenders.ns_gym_programs import stepped
from nsjax.interop.gymnasium import GymnasiumEnv, GymnasiumVectorEnv


def _make(id: str) -> nsjax.Env:
    return nsjax.make(id, drift_for(id, nsjax.drift, nsjax.drift), change_notification=True)


def vector(id: str, instances: int, steps: int, mode: str = "NextStep") -> Work:
    return stepped(GymnasiumVectorEnv(_make(id), instances, autoreset_mode=mode), steps)


def single(id: str, steps: int) -> Work:
    env = GymnasiumEnv(_make(id))
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def run() -> None:
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return Work(run, steps)


def through_gymnax(id: str, instances: int, steps: int) -> Work:
    from benchmarks.contenders.gymnax_peer import rollout_of
    from nsjax.interop.gymnax import GymnaxEnv

    env = GymnaxEnv(_make(id), observation="state")
    return rollout_of(env, env.default_params, instances, steps)


def from_gymnax(id: str, parameter: str, instances: int, steps: int) -> Work:
    from nsjax.interop.gymnax import GymnaxDynamics

    drift = {parameter: nsjax.drift.IncrementUpdate(nsjax.drift.ContinuousScheduler(), 0.001)}
    env, key = nsjax.make(GymnaxDynamics(id), drift), jax.random.key(0)
    return Work(
        lambda: jax.block_until_ready(
            nsjax.rollout(env, None, key, instances, steps, record=["obs.state", "reward"])
        ),
        instances * steps,
    )
