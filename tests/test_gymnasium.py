"""The Gymnasium adapters, against Gymnasium's checker and its own vector environment."""

import copy
from dataclasses import replace

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import ALWAYS, DETAILED, compiles_nothing
from mdps import random_table

import nsjax
from nsjax import render
from nsjax.drift import DistributionDecrementUpdate, IncrementUpdate, RandomWalk
from nsjax.interop.calls import Place
from nsjax.interop.gymnasium import GymnasiumEnv, GymnasiumVectorEnv

pytestmark = pytest.mark.usefixtures("quick_compile")


def cartpole(sigma=0.1, **options):
    return nsjax.make("CartPole-v1", {"gravity": RandomWalk(ALWAYS, sigma=sigma)}, **DETAILED, **options)


def lake(**options):
    return nsjax.make(
        "FrozenLake-v1", {"P": DistributionDecrementUpdate(ALWAYS, 0.02)}, **DETAILED, **options
    )


def assert_same(ours, theirs, present=slice(None)):
    """Entries of a vector's `info` count only where their masks say that they are present."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            assert_same(ours[key], value, theirs.get(f"_{key}", slice(None)))
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        assert [x is None for x in ours] == [x is None for x in theirs]
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif theirs is not None:
        np.testing.assert_allclose(np.atleast_1d(ours)[present], np.atleast_1d(theirs)[present], 1e-5, 1e-6)


def test_packing_keeps_every_bit(x64):
    tree = {
        "a": np.float32([[np.nan, -0.0], [1e-45, np.inf]]),
        "b": (np.int8([-3, 4]), np.bool_([True, False]), np.float16(0.1), np.zeros(0, np.int32)),
        "c": [np.uint32(2**32 - 1), True, -5, 0.1 if x64 else 0.5],
    }
    place = Place.current()
    (copied,) = place.call(lambda tree: (tree,), place.pack(tree))
    jax.tree.map(np.testing.assert_array_equal, copied.read(), tree)
    assert copied.arrays()["a"].tobytes() == tree["a"].tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make", "observation"),
    [
        *((make, form) for make in (cartpole, lake) for form in ("dict", "flat", "state")),
        (lambda: nsjax.make("MountainCarContinuous-v0"), "dict"),
        (lambda: nsjax.make("Reacher-v5", backend="mujoco"), "flat"),
    ],
)
def test_gymnasiums_checker_has_no_complaint(make, observation):
    env = GymnasiumEnv(make(), observation=observation)
    check_env(env, skip_render_check=not isinstance(env.action_space, gymnasium.spaces.Discrete))


@pytest.mark.filterwarnings("error")
def test_it_passes_in_float64():
    with jax.enable_x64():
        check_env(GymnasiumEnv(cartpole()), skip_render_check=True)


def test_episodes_are_the_native_ones():
    native = cartpole(clock="lifetime", max_episode_steps=3)
    env, (state, step) = GymnasiumEnv(native, observation="flat"), native.reset(jax.random.key(7))
    env.reset(seed=7)
    for _ in range(2):
        for _ in range(3):
            (state, step), (obs, *rest, info) = native.step(state, 1), env.step(1)
            told = [1, step.obs.delta_change["gravity"], np.log1p(state.t)]
            assert_same((obs, *rest), ([*step.obs.state, *told], *step[1:]))
            assert info["params"]["gravity"] == pytest.approx(state.params["gravity"])
        state, step = native.next_episode(state)
        assert_same(env.reset()[0][:4], step.obs.state)
    assert native.planning_model(env.state).state.age == 6


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", [cartpole, lake])
def test_the_vector_equals_a_sync_vector(make, mode):
    native = make(persistent_params=True, max_episode_steps=11)
    ours = GymnasiumVectorEnv(native, 4, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: GymnasiumEnv(native)] * 4, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    ends = np.zeros(2)
    for actions in np.random.default_rng(0).random((40, 4)) < [0.1, 0.5, 0.5, 0.9]:
        step = ours.step(actions.astype(int))
        assert_same(step, theirs.step(actions.astype(int)))
        assert step[0] in ours.observation_space
        ends += np.sum(step[2:4], 1)
        if mode == AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))
    assert ends.all()
    assert_same(*(envs.reset(seed=[1, None, 1, None]) for envs in (ours, theirs)))


def test_a_deep_copy_goes_its_own_way():
    for env, action in ((GymnasiumEnv(cartpole()), 1), (GymnasiumVectorEnv(cartpole(), 2), [0, 1])):
        begun(env).step(action)
        twin = copy.deepcopy(env)
        with compiles_nothing():
            assert_same(twin.step(action), env.step(action))


def test_vector_wrappers_take_it():
    wrappers = gymnasium.wrappers.vector
    envs = GymnasiumVectorEnv(nsjax.make("Pendulum-v1", max_episode_steps=2), 3, observation="state")
    envs = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(envs))
    envs.reset(seed=0)
    _, first, *_ = envs.step(envs.action_space.sample())
    _, second, *_, info = envs.step(envs.action_space.sample())
    np.testing.assert_allclose(info["episode"]["r"], first + second)


def test_registered_ids_take_the_keywords_of_make():
    assert all(f"nsjax/{id.replace('/', '-')}" in gymnasium.registry for id in nsjax.registered())
    keywords = {"drift": {"force": IncrementUpdate(ALWAYS, 1e-6)}, "observation": "state"}
    for limit, given in ((200, {}), (230, {"max_episode_steps": 230})):
        one = gymnasium.make("nsjax/MountainCar-v0", **keywords, **given)
        many = gymnasium.make_vec("nsjax/MountainCar-v0", 2, **keywords, **given)
        assert isinstance(many, GymnasiumVectorEnv)
        one.reset(seed=0), many.reset(seed=0)
        truncated = np.array([[one.step(1)[3], *many.step([1, 1])[3]] for _ in range(limit)])
        assert truncated[-1].all()
        assert not truncated[:-1].any()


def test_a_mask_is_in_info():
    legal = np.tile([False, True], (5, 1))
    env = GymnasiumEnv(nsjax.make(nsjax.Table(random_table(0), legal)))
    assert env.action_space.sample(env.reset(seed=0)[1]["action_mask"]) == 1


def test_pictures_are_the_native_ones():
    envs = GymnasiumVectorEnv(lake(), 2, render_mode="rgb_array")
    envs.reset(seed=0)
    envs.step([0, 2])
    second = jax.tree.map(lambda x: x[1], envs.states)
    np.testing.assert_array_equal(envs.render()[1], render.frame(lake(), second))
    assert (envs.render()[0] != render.frame(lake(), replace(second, physical=np.int32(9)))).any()


def test_nothing_compiles_twice():
    def use(sigma):
        for env, action in (
            (GymnasiumEnv(cartpole(sigma)), 1),
            (GymnasiumVectorEnv(cartpole(sigma), 2), [0, 1]),
        ):
            env.reset(), env.step(action), env.reset(), env.reset(seed=1)

    use(0.1)
    with compiles_nothing():
        use(0.2)


def begun(env):
    env.reset()
    return env


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: GymnasiumEnv("CartPole-v1"), ValueError, "from nsjax.make"),
        (lambda: GymnasiumEnv(cartpole(), observation="flatt"), ValueError, "Did you mean 'flat'"),
        (lambda: GymnasiumEnv(cartpole()).step(0), ResetNeeded, "reset"),
        (lambda: GymnasiumEnv(cartpole()).reset(options={"low": 0}), ValueError, "option of reset 'low'"),
        (lambda: begun(GymnasiumVectorEnv(cartpole(), 2)).step([0, 2]), ValueError, "2 actions, each"),
        (lambda: begun(GymnasiumVectorEnv(cartpole(), 2)).step([0]), ValueError, "2 actions, each"),
        (lambda: GymnasiumVectorEnv(cartpole(), 2).reset(seed=[1]), ValueError, "a list of 2"),
        (lambda: GymnasiumVectorEnv(cartpole(), 2, autoreset_mode="same"), ValueError, "SameStep"),
    ],
)
def test_bad_input_names_its_cause(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
