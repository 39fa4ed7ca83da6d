"""`skagent.models.fisher`: the benchmark D-5."""

from nsjax.interop.skagent.models import benchmarks

T = 2
block = benchmarks.get_benchmark_model("D-5")
calibration = benchmarks.get_benchmark_calibration("D-5")
analytical_policy = benchmarks.get_analytical_policy("D-5")
