"""Economic models as blocks of equations, after scikit-agent."""

from nsjax.envs.economic.bellman import BellmanPeriod
from nsjax.envs.economic.blocks import Control, DBlock, RBlock
from nsjax.envs.economic.distributions import (
    Bernoulli,
    DiscreteDistribution,
    Distribution,
    Lognormal,
    MeanOneLogNormal,
    Normal,
    Uniform,
)
from nsjax.envs.economic.dynamics import BlockDynamics

__all__ = [
    "BellmanPeriod",
    "Bernoulli",
    "BlockDynamics",
    "Control",
    "DBlock",
    "DiscreteDistribution",
    "Distribution",
    "Lognormal",
    "MeanOneLogNormal",
    "Normal",
    "RBlock",
    "Uniform",
]
