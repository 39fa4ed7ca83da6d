"""gymnax, both ways."""

import copy

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnax.wrappers import LogWrapper
from helpers import ALWAYS, DETAILED, KEY, assert_trees_close, compiles_nothing, place

import nsjax
from nsjax.drift import ContinuousScheduler, IncrementUpdate, RandomWalk, StepWiseUpdate
from nsjax.interop.gymnax import FiveValueEnv, GymnaxDynamics, GymnaxEnv

pytestmark = pytest.mark.usefixtures("quick_compile")


def cartpole(k=0.1, **options):
    drift = {"masspole": IncrementUpdate(ALWAYS, k), "gravity": RandomWalk(ALWAYS, sigma=0.1)}
    return nsjax.make("CartPole-v1", drift, **DETAILED, **options)


def played(env, steps, params=None, key=KEY):
    def step(state, key):
        obs, state, *rest = env.step(key, state, 0, params)
        return state, (obs, *rest)

    return jax.lax.scan(step, env.reset(key, params)[1], jax.random.split(key, steps))[1]


@pytest.mark.parametrize("keeping", [{}, {"persistent_params": True}, {"clock": "lifetime"}])
def test_auto_reset_gives_the_native_rollout(keeping):
    native = cartpole(max_episode_steps=10, **keeping)
    run = jax.tree.map(lambda x: x.squeeze(), nsjax.rollout(native, lambda key, obs: 0, KEY, 1, 40))
    env = copy.deepcopy(GymnaxEnv(native, observation="state"))
    obs, reward, terminated, truncated, info = played(env, 40, key=jax.random.fold_in(KEY, 0))
    assert_trees_close(
        (obs[:-1], info["final_observation"], reward, terminated, truncated, info["params"]["masspole"]),
        (
            run.obs.state[1:],
            run.next_obs.state,
            run.reward,
            run.terminated,
            run.truncated,
            run.params["masspole"],
        ),
    )
    assert (terminated | truncated).sum() >= 4


def test_five_values_keep_the_two_flags_in_info():
    env = copy.deepcopy(FiveValueEnv(cartpole()))
    params = env.default_params.replace(max_steps_in_episode=3)
    obs, _, done, info = played(env, 6, params)
    assert done.tolist() == info["truncated"].tolist() == [False, False, True] * 2
    assert info["discount"].all()
    space = env.observation_space(params)
    assert obs.shape == (6, *space.shape)
    assert space.contains(obs)
    assert np.isfinite(space.sample(KEY)).all()


def test_the_key_of_a_step_draws_the_transition():
    env = GymnaxEnv(nsjax.make("FrozenLake-v1", params={"P": [0.5, 0.3, 0.2]}), observation="state")
    _, state = env.reset(KEY)
    cells = jax.vmap(lambda key: env.step(key, state, 1)[0])(jax.random.split(KEY, 4000))
    np.testing.assert_allclose([(cells == cell).mean() for cell in (4, 1, 0)], [0.5, 0.3, 0.2], atol=0.03)


def test_gymnaxs_wrappers_take_it_and_params_sweep():
    env = GymnaxEnv(cartpole(max_episode_steps=4))
    assert played(LogWrapper(env), 4, env.default_params)[-1]["returned_episode_returns"][-1] == 4
    masses = jax.vmap(lambda k: played(env, 2, env.default_params.replace(native=cartpole(k)))[-1]["params"])
    np.testing.assert_allclose(masses(jnp.array([1.0, 2.0]))["masspole"][:, 1], [2.1, 4.1])


def test_a_second_adapter_compiles_nothing():
    def use(k):
        env = GymnaxEnv(cartpole(k))
        return env.step(KEY, env.reset(KEY)[1], 0)

    use(0.1)
    with compiles_nothing():
        use(0.2)


# MNISTBandit downloads its data.
@pytest.mark.parametrize("id", [id for id in gymnax.registered_envs if "MNIST" not in id])
def test_without_drift_a_step_is_gymnaxs_own(id):
    env = nsjax.make(GymnaxDynamics(id))
    theirs, params = gymnax.make(id)

    @jax.jit
    def both():
        state, first = env.reset(KEY)
        action = env.random_action(state.stream("agent"), state)
        step = env.step(state, action)[1]
        obs, _, *rest, _ = theirs.step_env(
            state.stream("transition").key(), state.physical.state, action, params
        )
        assert first.obs.state.shape == env.observation_space.shape
        return (step.obs.state.ravel(), *step[1:3]), (jnp.ravel(obs), *map(jnp.squeeze, rest))

    assert_trees_close(*both())
    assert env.max_episode_steps == params.max_steps_in_episode


def test_gymnaxs_cartpole_drifts_as_ours_does():
    drift = {name: IncrementUpdate(ALWAYS, 0.2) for name in ("masspole", "masscart", "length")}
    theirs, ours = (nsjax.make(x, drift) for x in (GymnaxDynamics("CartPole-v1"), "CartPole-v1"))
    nsjax.check_env(theirs)
    first, step = theirs.reset(KEY)
    second = place(ours.reset(KEY)[0], step.obs.state)
    for action in (1, 1, 0, 1):
        (first, one), (second, other) = theirs.step(first, action), ours.step(second, action)
        assert_trees_close(one, other)


def test_a_bandits_chances_drift_within_an_episode_and_stay_hidden():
    drift = {"reward_prob": StepWiseUpdate(ContinuousScheduler(start=50), [1.0])}
    env = nsjax.make(GymnaxDynamics("BernoulliBandit-misc"), drift, params={"reward_prob": 0})
    run = nsjax.rollout(env, lambda key, obs: 0, KEY, 8, 99, record=["reward", "physical"])
    assert (run.reward[:50] == run.reward[0]).all()
    assert (run.reward[50:] == 1 - run.reward[0]).all()
    assert (run.physical.state.reward_probs == run.physical.state.reward_probs[0]).all()


def test_integers_and_entries_of_vectors_drift():
    chain = nsjax.make(
        GymnaxDynamics("UmbrellaChain-bsuite"), {"chain_length": StepWiseUpdate(ALWAYS, [3.6])}
    )
    assert set(nsjax.evaluate(chain, None, KEY, 4).lengths.tolist()) == {4}
    delayed = nsjax.make(GymnaxDynamics("DiscountingChain-bsuite"), params={"reward_timestep[0]": 6})
    assert nsjax.rollout(delayed, lambda key, obs: 0, KEY, 1, 9).reward.argmax() == 5


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="Did you mean 'Breakout-MinAtar'"):
        GymnaxDynamics("Breakout-Minatar")
    with pytest.raises(ValueError, match="parameter 'total_mass'"):
        nsjax.make(GymnaxDynamics("CartPole-v1"), {"total_mass": IncrementUpdate(ALWAYS, 1)})
