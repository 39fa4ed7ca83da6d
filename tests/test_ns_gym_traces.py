"""The script that recorded NS-Gym, run on the drop-in with only its import changed."""

import copy
import runpy
from pathlib import Path

import pytest
import traces

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    text = (Path(__file__).parent / "data" / "record.py").read_text()
    ported = tmp_path_factory.mktemp("ported") / "record.py"
    ported.write_text(text.replace("from ns_gym import", "from nsjax.interop.ns_gym import"))
    return runpy.run_path(str(ported))


def assert_same(ours, theirs, tolerance, place="case"):
    """Only what the physics touches is held to `tolerance`. The rest agrees to rounding."""
    if isinstance(theirs, dict | list):
        assert len(ours) == len(theirs), place
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key], tolerance, f"{place}/{key}")
    elif not isinstance(theirs, float):
        assert ours == theirs, place
    else:
        physical = "/state/" in place or place.endswith("/reward")
        close = 1e-6 if "/observation/" in place else tolerance if physical else 1e-13
        assert ours == pytest.approx(theirs, rel=close, abs=close), place


def replayed(record, case):
    ours = copy.deepcopy(case)
    for part in (ours, *ours.get("episodes", ())):
        part.pop("steps", None)
    record(ours)
    return ours


@traces.cases("classic_control.json")
def test_classic_control(script, case):
    # Gymnasium does part of the continuous-action arithmetic in float32.
    continuous = isinstance(case["episodes"][0]["actions"][0], list)
    assert_same(replayed(script["record_classic"], case), case, 1e-6 if continuous else 1e-11)


@traces.cases("grid_worlds.json")
def test_grid_worlds(script, case):
    assert_same(replayed(script["record_grid"], case), case, 0)


@traces.cases("programs.json")
def test_a_programs_own_classes_give_ns_gyms_numbers(script, case):
    assert_same(replayed(script["record_program"], case), case, 0)
