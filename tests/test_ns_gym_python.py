"""The drop-in's schedulers and updates as Python objects, and a program's own."""

import copy
import sys

import jax
import numpy as np
import pytest
from drop_in import ALWAYS, cartpole, deltas, lake, stepped
from helpers import DETAILED, KEY, compiles_nothing
from scipy import stats

import nsjax
from nsjax.interop import callbacks
from nsjax.interop.ns_gym import base, schedulers, utils, wrappers
from nsjax.interop.ns_gym import update_functions as updates
from nsjax.interop.ns_gym.benchmark_algorithms import MCTS

pytestmark = pytest.mark.usefixtures("quick_compile")


class Counting(base.UpdateFn):
    """Adds 1, then 2, then 3."""

    count = 0

    def _update(self, param, t):
        self.count += 1
        return param + self.count


class Noisy(base.UpdateFn):
    def __init__(self, scheduler):
        super().__init__(scheduler)
        self.rng = np.random.default_rng()

    def _update(self, param, t):
        return param + self.rng.random()


class EveryOtherCall(base.Scheduler):
    calls = 0

    def _check(self, t):
        self.calls += 1
        return self.calls % 2


class Rotate(base.UpdateDistributionFn):
    def _update(self, param, t):
        param.insert(0, param.pop())
        return param


def test_every_class_of_ns_gym_is_there():
    ours = {name for module in (schedulers, updates) for name in vars(module)}
    native = {
        name
        for name in nsjax.drift.__all__
        if getattr(nsjax.drift, name).__module__.endswith(("scalar", "distribution", "schedulers"))
    } - {"EpisodeScheduler", "RegionScheduler", "StateScheduler"}
    assert native - ours == {"LCBoundedDistributionUpdate"}


def test_built_in_classes_can_be_called():
    assert [t for t in range(12) if schedulers.PeriodicScheduler(4, start=2.5, end=sys.maxsize)(t)] == [4, 8]
    update = updates.CyclicUpdate(schedulers.BurstScheduler(2, 1), [3, 5])
    assert [update(1, t) for t in range(4)] == [(3, 1, 2), (5, 1, 4), (1, 0, 0), (3, 1, 2)]
    assert (update.prev_param, update.prev_time, update.value_list) == (1, 3, [3, 5])
    update.value_list = [7, 8]
    assert update(1, 0)[0] == 8

    assert updates.StepWiseUpdate(ALWAYS, [])(2, 0) == (2, 1, 0)
    assert not schedulers.WindowScheduler([])(0)
    with pytest.raises(ValueError, match="t must be a whole number"):
        update(1, 0.5)

    budget = updates.BudgetBoundedIncrement(ALWAYS, -0.2, B=0.5)
    slip, fired, delta = budget([1, 0, 0], 0)
    assert [*slip, fired, delta] == pytest.approx([0.8, 0.1, 0.1, 1, 0.3])
    assert budget(slip, 1) == (slip, 0, 0)


def test_called_random_classes_follow_their_seeds_and_laws():
    def draws(seed):
        update = updates.RandomWalk(schedulers.RandomScheduler(0.5, seed=seed), 1, 2, seed)
        return np.array([update(0, 0) for _ in range(600)])

    values, fired, _ = draws(0).T
    assert stats.binomtest(int(fired.sum()), 600).pvalue > 0.01
    assert stats.kstest(values[fired == 1], stats.norm(1, 2).cdf).pvalue > 0.01
    np.testing.assert_array_equal(draws(0)[:, 0], values)


def test_wasserstein_distance_is_scipys():
    u, v = np.random.default_rng(0).random((2, 5))
    assert utils.wasserstein_distance(u, v) == pytest.approx(
        stats.wasserstein_distance(range(5), range(5), u, v)
    )
    with pytest.raises(ValueError, match="one length"):
        utils.wasserstein_distance(u, v[1:])


def test_own_distribution_updates_work_alone_and_under_a_bound():
    env = stepped(lake(Rotate(ALWAYS), **DETAILED), 0)
    assert (deltas(env, 3, "P"), env.transition_prob) == ([1, 1, 2], [1, 0, 0])
    bounded = stepped(lake(updates.LCBoundedDistrubutionUpdate(ALWAYS, 0.25, Rotate)), 1)
    assert bounded.transition_prob == pytest.approx([0.75, 0.25, 0])
    compiled = stepped(lake(updates.LCBoundedDistrubutionUpdate(ALWAYS, 0.01)), 0)
    assert deltas(compiled, 3, "P") == pytest.approx([0.01] * 3)


def test_a_predicate_is_asked_once_a_step_and_sees_the_program():
    asked, wanted = [], {1}
    when = schedulers.CustomScheduler(lambda t: asked.append(t) or t in wanted)
    env = stepped(cartpole({"masspole": updates.IncrementUpdate(when, 1)}), 0)
    assert deltas(env, 2) == [0, 1]
    wanted.add(3)
    assert deltas(env, 2) == [0, pytest.approx(1)]
    assert deltas(env.freeze(), 1) == [0]
    assert asked == [0, 1, 2, 3]


def test_copies_have_objects_of_their_own():
    env = stepped(cartpole({"masspole": Counting(ALWAYS)}, in_sim_change=True), 2)
    for twin in (env.get_planning_env(), copy.deepcopy(env), env):
        assert deltas(twin, 2) == pytest.approx([3, 4])
    assert env.tunable_params["masspole"].count == 4
    noisy = stepped(cartpole({"masspole": Noisy(ALWAYS)}, in_sim_change=True), 1)
    assert len({deltas(x, 1)[0] for x in (noisy.get_planning_env(), noisy.get_planning_env(), noisy)}) == 3


def test_errors_and_refusals_reach_the_program():
    class Broken(base.UpdateFn):
        def _update(self, param, t):
            return [np.nan, None][t] if t < 2 else 1 / 0

    env = stepped(cartpole({"masspole": Broken(ALWAYS)}), 0)
    with pytest.warns(wrappers.ConstraintViolationWarning):
        assert deltas(env, 1) == [0]
    with pytest.raises(TypeError, match="NoneType"):
        env.step(0)
    env.t = 2
    with pytest.raises(ZeroDivisionError):
        env.step(0)


def test_in_a_batch_each_instance_has_its_own_object():
    drift = {"masspole": Counting(EveryOtherCall()), "gravity": Noisy(ALWAYS)}
    env = cartpole(drift, **DETAILED).to_native(max_episode_steps=4)
    run = nsjax.rollout(env, None, KEY, 3, 8)
    np.testing.assert_array_equal(run.truth.delta["masspole"].T, [[1, 0, 2, 0] * 2] * 3)
    assert len(np.unique(run.truth.delta["gravity"])) == 24
    jax.tree.map(np.testing.assert_array_equal, run, nsjax.rollout(env, None, KEY, 3, 8))


def test_a_state_whose_object_is_gone_says_so(monkeypatch):
    monkeypatch.setattr(callbacks.shelf, "_recent", type(callbacks.shelf._recent)())
    monkeypatch.setattr(callbacks, "CAPACITY", 2)
    with pytest.raises(Exception, match="Use fewer instances"):
        jax.block_until_ready(
            nsjax.rollout(cartpole({"masspole": Counting(ALWAYS)}).to_native(), None, KEY, 3, 8)
        )


def test_a_search_runs_a_programs_law_of_change():
    def values(update):
        env = stepped(cartpole({"force_mag": update}, in_sim_change=True, **DETAILED), 1)
        return MCTS(env.get_planning_env(), None, d=10, m=12, c=1, gamma=0.9).search()[1]

    class Surging(Counting):
        def _update(self, param, t):
            return 10 * super()._update(0, t)

    assert values(Surging(ALWAYS)) == pytest.approx(
        values(updates.StepWiseUpdate(ALWAYS, range(10, 400, 10)))
    )
    with compiles_nothing():
        assert values(Counting(ALWAYS)) != pytest.approx(values(Surging(ALWAYS)))
