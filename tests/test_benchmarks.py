"""The benchmark harness reports what happened. Nothing here asserts a speed."""

from benchmarks.harness import Contender, Result, measure
from benchmarks.report import tables
from benchmarks.suite import Comparison

SMALL = {"id": "FrozenLake-v1", "instances": 2, "steps": 3}


def test_a_failure_or_a_time_out_does_not_stop_the_others():
    broken = Contender("broken", "ours:rollout", SMALL | {"id": "Lake"})
    failed, fine = measure([broken, Contender("nsjax", "ours:rollout", SMALL)], 2, timeout=300, jobs=2)
    assert "Unknown environment 'Lake'" in failed.failure
    assert (fine.failure, fine.amount, len(fine.seconds)) == ("", 6, 3)

    endless = Contender("endless", "ours:rollout", SMALL | {"steps": 2**31 - 1, "record": ["totals"]})
    assert measure([endless], rounds=2, timeout=0.1)[0].failure == "timed out after 0.1 s"


def test_a_goal_is_judged_against_the_peers_best_set_up():
    def result(name, seconds, **options):
        return Result(Contender(name, "", {}, **options), amount=1000, seconds=[9, seconds, seconds])

    results = [result("nsjax", 1), result("peer", 5, goal=3), result("peer", 2, goal=3, setup="tuned")]
    text = tables([(Comparison("work", "steps/s", []), results)])
    assert "| work | steps/s | 1,000 | peer | 500 | 2x | 3x, **missed** |" in text
    assert "| work | peer, tuned | 500 | 7.0 |" in text
