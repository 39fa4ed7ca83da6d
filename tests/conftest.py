import gc

import jax
import pytest

# Tracing makes millions of short-lived objects, and collecting often costs a tenth of the run.
gc.set_threshold(100_000, 20, 100)


@pytest.fixture(params=[False, True], ids=["float32", "float64"])
def x64(request):
    with jax.enable_x64(request.param):
        yield request.param
