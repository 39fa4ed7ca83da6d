"""Reading what was recorded from scikit-agent."""

import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parent / "data" / "skagent" / "record.py"))
RECORDER = SCRIPT["Recorder"]("nsjax.interop.skagent", np.float64)


def every(*kinds):
    cases = [(kind, case) for kind in kinds for case in SCRIPT["cases"](kind)]
    ids = [f"{kind}-{case.get('model', case.get('class'))}" for kind, case in cases]
    return pytest.mark.parametrize(("kind", "case"), cases, ids=ids)


def assert_agree(ours, recorded, rtol, atol):
    assert jax.tree.structure(ours) == jax.tree.structure(recorded)
    np.testing.assert_allclose(*(np.float64(jax.tree.leaves(x)) for x in (ours, recorded)), rtol, atol)
