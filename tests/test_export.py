"""Everything lowers for CUDA and TPU, with no call back to the host. None of it is compiled here."""

import re

import jax
import pytest
from helpers import ALWAYS, DETAILED, KEY

import nsjax
from nsjax import agents, analysis
from nsjax.drift import RandomCategorical, RandomWalk
from nsjax.envs import registry
from nsjax.random import Rng


def host_calls(function, *arguments):
    text = jax.export.export(jax.jit(function), platforms=("cuda", "tpu"))(*arguments).mlir_module()
    return re.findall(r"custom_call @(\w*(?:callback|nsjax|lapack)\w*)|stablehlo\.(?:send|recv)", text)


def drifting(id, **options):
    row = registry.build(id, options).parameters[0]
    update = RandomCategorical(ALWAYS) if row.domain.shape else RandomWalk(ALWAYS, sigma=0.01)
    return nsjax.make(id, {row.name: update}, **DETAILED, **options)


@pytest.mark.parametrize("id", [id for id in nsjax.registered() if "nasim/" not in id] + ["nasim/small-gen"])
def test_environments(id):
    env = drifting(id, **({"backend": "mjx"} if id.endswith("-v5") else {}))
    assert not host_calls(
        lambda key: env.step(env.reset(key)[0], env.action_space.sample(Rng.fixed()))[1], KEY
    )


@pytest.mark.parametrize(
    ("id", "agent"),
    [
        ("FrozenLake-v1", lambda env: agents.MCTS(4, 2, transpositions=False)),
        ("skagent/U-3", lambda env: agents.MPPI(4, 2)),
        ("CartPole-v1", lambda env: agents.AlphaZero.untrained(env, KEY)),
        ("FrozenLake-v1", lambda env: agents.PAMCTS(analysis.optimal_q_values(env).__getitem__)),
        ("FrozenLake-v1", lambda env: agents.ADAMCTS(agents.MCTS(4, 2))),
        ("FrozenLake-v1", lambda env: agents.RATS()),
        ("FrozenLake-v1", lambda env: analysis.CurrentOracle()),
    ],
    ids=["MCTS", "MPPI", "AlphaZero", "PAMCTS", "ADAMCTS", "RATS", "oracle"],
)
def test_planners(id, agent):
    player = agent(env := drifting(id))
    assert not host_calls(lambda key: nsjax.rollout(env, player, key, 2, 2, record="totals").totals, KEY)


@pytest.mark.parametrize("name", ["PPO", "RecurrentPPO", "DoubleDQN", "DDPG", "SAC", "ProOLS"])
def test_learners(name):
    env, learner = (
        drifting("Pendulum-v1" if name in ("DDPG", "SAC") else "FrozenLake-v1"),
        getattr(agents, name)(),
    )
    assert not host_calls(lambda key: jax.tree.leaves(learner.train(env, key, 1).policy), KEY)


def test_a_call_to_the_host_would_be_noticed():
    env = drifting("InvertedPendulum-v5", backend="mujoco")
    with pytest.raises((NotImplementedError, ValueError), match=r"(?i)callback"):
        host_calls(lambda key: env.step(env.reset(key)[0], [0.0])[1], KEY)
