import gc
import re
from pathlib import Path

import jax
import pytest

from nsjax.interop import calls

# Tracing makes millions of short-lived objects, and collecting often costs a tenth of the run.
gc.set_threshold(100_000, 20, 100)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("slow.txt").read_text().splitlines()
    slow = re.compile("|".join(re.escape(x).replace(r"\*", ".*") for x in lines if not x.startswith("#")))
    for item in items:
        if slow.search(item.nodeid):
            item.add_marker("slow")


@pytest.fixture(params=[False, True], ids=["float32", "float64"])
def x64(request):
    with jax.enable_x64(request.param):
        yield request.param


@pytest.fixture(scope="module")
def quick_compile():
    """For modules that compile much and run little, and that hold no float32 result to its last bits."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="module", autouse=True)
def forget_compiled_code():
    """Each compiled kernel holds memory maps, and XLA crashes when a process has used up Linux's 65,530."""
    yield
    calls.forget()
    jax.clear_caches()
    gc.collect()
