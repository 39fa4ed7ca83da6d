"""`skagent.models`."""

from nsjax.interop.skagent.models import benchmarks, consumer, fisher, resource_extraction

__all__ = ["benchmarks", "consumer", "fisher", "resource_extraction"]
