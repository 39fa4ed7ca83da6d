"""nsjax, through the calls that users make."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

import nsjax
from benchmarks.contenders import Work
from benchmarks.contenders.drifts import QUICKSTART_SEARCH, drift_for
from benchmarks.contenders.searches import cartpole_roots, guided, in_a_row
from benchmarks.paper import single_lake, slip
from nsjax.agents import MCTS
from nsjax.analysis import DecisionRule, discounted_score, optimal_q_values
from nsjax.core.rollout import DEFAULT_FIELDS
from nsjax.envs.networks import Network, generate_scenario


def drifting_env(id: str, **options: Any) -> nsjax.Env:
    return nsjax.make(id, drift_for(id, nsjax.drift, nsjax.drift), change_notification=True, **options)


def rollout(
    id: str,
    instances: int,
    steps: int,
    record: Sequence[str] | None = ("obs.state", "reward"),
    **options: Any,
) -> Work:
    return timed_rollout(drifting_env(id, **options), instances, steps, record)


def reading_rollout(id: str, instances: int, steps: int) -> Work:
    """Observations are not recorded, but each action depends on every entry of one, so all are computed."""
    env = drifting_env(id)

    def policy(key: jax.Array, obs: nsjax.Observation) -> jax.Array:
        return (jax.random.key_data(key)[0] // 2 + obs.state.sum().astype(np.uint32)) % env.action_space.n

    return timed_rollout(env, instances, steps, ("reward",), policy)


def discounted_scores(id: str, episodes: int) -> Work:
    env, rule = drifting_env(id, action="raw"), DecisionRule(lambda m: m / 2)
    return Work(
        lambda: discounted_score(env, rule, jax.random.key(0), episodes),
        episodes * int(env.max_episode_steps),
    )


def generated_network(hosts: int, instances: int, steps: int) -> Work:
    """With huge-gen's software. The note has the size of the observations that are recorded."""
    network = Network(generate_scenario(hosts, 10, num_os=4, num_processes=4, seed=0))
    env = nsjax.make(network, drift_for("nasim/", nsjax.drift, nsjax.drift))
    megabytes = 4e-6 * instances * steps * env.observation_space.shape[0]
    return timed_rollout(env, instances, steps, ("obs.state", "reward"))._replace(
        note=f"{megabytes:,.0f} MB of observations"
    )


def timed_rollout(
    env: nsjax.Env, instances: int, steps: int, record: Sequence[str] | None, policy: Any = None
) -> Work:
    key = jax.random.key(0)
    return Work(
        lambda: jax.block_until_ready(
            nsjax.rollout(env, policy, key, instances, steps, record=record or DEFAULT_FIELDS)
        ),
        instances * steps,
    )


def single_steps(id: str, steps: int) -> Work:
    """One instance, stepped and reset from Python, with each observation fetched."""
    env = drifting_env(id)
    actions = np.random.default_rng(0).uniform(
        env.action_space.low, env.action_space.high, (steps, *env.action_space.shape)
    )

    def run() -> list:
        (state, _), recorded = env.reset(jax.random.key(0)), []
        for action in actions:
            state, step = env.step(state, action)
            recorded.append((np.asarray(step.obs.state), float(step.reward)))
            if step.terminated or step.truncated:
                state, _ = env.next_episode(state)
        return recorded

    return Work(run, steps)


def decisions(count: int) -> Work:
    """One after another from Python, each with its planning model."""
    env, agent = drifting_env("CartPole-v1"), MCTS(*QUICKSTART_SEARCH.values())
    roots = [(key, env.reset(key)[0]) for key in jax.random.split(jax.random.key(0), count)]
    return Work(
        lambda: [int(agent.plan(key, env.planning_model(state)).action) for key, state in roots],
        count * agent.num_simulations,
    )


def searches(roots: int) -> Work:
    env, agent = drifting_env("CartPole-v1"), MCTS(*QUICKSTART_SEARCH.values())
    keys = jax.random.split(jax.random.key(0), roots)
    search = jax.jit(jax.vmap(lambda key: agent.plan(key, env.planning_model(env.reset(key)[0]))))
    return Work(lambda: jax.block_until_ready(search(keys)), roots * agent.num_simulations)


def guided_searches(roots: int, simulations: int, prior: bool) -> Work:
    return _searches(guided(simulations, prior), *cartpole_roots(roots))


def lake_searches(roots: int, simulations: int, transpositions: bool) -> Work:
    env = nsjax.make("FrozenLake-v1", map_name="8x8", params={"P": slip(0.8)})
    keys = jax.random.split(jax.random.key(0), roots)
    return _searches(
        MCTS(simulations, transpositions=transpositions), env, keys, jax.vmap(env.reset)(keys)[0]
    )


def _searches(agent: MCTS, env: nsjax.Env, keys: jax.Array, states: nsjax.State) -> Work:
    def search(key: jax.Array, state: nsjax.State) -> jax.Array:
        return agent.plan(key, env.planning_model(state)).action

    roots, batch = len(keys), (keys, states)
    arguments = batch if roots > 1 else jax.tree.map(lambda x: x[0], batch)
    compiled = jax.jit(jax.vmap(search) if roots > 1 else search)
    return in_a_row(lambda: compiled(*arguments), roots, agent.num_simulations)


def lake_cell(p: float) -> Work:
    """One cell of NS-Gym's table: 100 episodes at 3,000 simulations. The rate comes out in cells an hour."""
    env, agent = single_lake(p, notified=True), MCTS(3000, 500, c=2**0.5)
    return Work(lambda: jax.block_until_ready(nsjax.evaluate(env, agent, jax.random.key(0), 100)), 3600)


def play(agent: str, id: str, instances: int, steps: int) -> Work:
    env, key = drifting_env(id), jax.random.key(0)
    if agent == "AlphaZero":
        player = nsjax.agents.AlphaZero.untrained(env, key)
    elif agent == "PAMCTS":
        player = nsjax.agents.PAMCTS(optimal_q_values(env).__getitem__)
    else:
        player = getattr(nsjax.agents, agent)()
    return Work(
        lambda: jax.block_until_ready(nsjax.rollout(env, player, key, instances, steps, record="totals")),
        instances * steps,
    )
