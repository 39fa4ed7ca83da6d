"""`skagent.distributions`."""

from nsjax.envs.economic import (
    Bernoulli,
    DiscreteDistribution,
    Distribution,
    Lognormal,
    MeanOneLogNormal,
    Normal,
    Uniform,
)

__all__ = [
    "Bernoulli",
    "DiscreteDistribution",
    "Distribution",
    "Lognormal",
    "MeanOneLogNormal",
    "Normal",
    "Uniform",
]
