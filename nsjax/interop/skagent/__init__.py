"""scikit-agent's environments over nsjax. In imports, put `nsjax.interop.skagent` in place of `skagent`."""

from nsjax.interop.skagent import bellman, block, distributions, env, models
from nsjax.interop.skagent.block import Control, DBlock, RBlock

__all__ = ["Control", "DBlock", "RBlock", "bellman", "block", "distributions", "env", "models"]

__version__ = "0.2.0"
"""The version of scikit-agent that this follows."""
