"""Distributions of shocks and of first states. Each draw is the quantile of one uniform number."""

import abc
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import jax
import numpy as np

from nsjax.domains import FINITE, NON_NEGATIVE, POSITIVE, UNIT, Domain, ListOf, count
from nsjax.envs.economic.functions import exp, library, log, normal_quantile, sqrt, where
from nsjax.errors import check_choice, invalid
from nsjax.numerics import is_traced

_NOT_NUMBERS = ("backend", "rng", "var_names")


@dataclass(eq=False)
class Distribution(abc.ABC):
    """A pytree of its arguments. A subclass writes `icdf`. Only `draw` uses the NumPy generator `rng`."""

    _: KW_ONLY
    backend: str = "scipy"
    rng: np.random.Generator | None = None

    domains: ClassVar[dict[str, Domain]] = {}
    """The valid values of each argument."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(cls, cls._flatten, cls._unflatten)

    def __post_init__(self) -> None:
        check_choice("backend", self.backend, ("scipy", "torch"))
        for name, domain in self.domains.items():
            value = getattr(self, name)
            if not (domain.contains(value) if isinstance(value, float | Real) else library(value) is not np):
                raise invalid(f"{type(self).__name__}'s {name}", value, str(domain))

    @abc.abstractmethod
    def icdf(self, u: Any) -> Any:
        """The quantile at `u`."""

    def draw(self, n: int = 1) -> np.ndarray:
        return self.icdf((self.rng or np.random.default_rng()).random(n))

    def _flatten(self) -> tuple[list[Any], tuple[str, ...]]:
        names = tuple(name for name in vars(self) if name not in _NOT_NUMBERS)
        return [getattr(self, name) for name in names], names

    @classmethod
    def _unflatten(cls, names: tuple[str, ...], values: Any) -> Self:
        built = object.__new__(cls)
        vars(built).update(zip(names, values, strict=True))
        return built


class DiscreteDistribution(Distribution):
    """Takes each of `points` in proportion to its weight."""

    def __init__(
        self,
        points: Any,
        weights: Any,
        var_names: Sequence[str] | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.points, given = np.asarray(points, float), np.asarray(weights, float)
        if self.points.ndim != 1 or not ListOf(FINITE).contains(self.points):
            raise invalid("points", points, str(ListOf(FINITE)))
        if given.shape != self.points.shape or not (ListOf(NON_NEGATIVE).contains(given) and given.any()):
            raise invalid("weights", weights, f"{len(self.points)} numbers >= 0, not all zero")
        self.weights, self.var_names, self.rng = given / given.sum(), var_names, rng

    @property
    def mean(self) -> Any:
        return self.weights @ self.points

    @property
    def std(self) -> Any:
        return sqrt(self.weights @ (self.points - self.mean) ** 2)

    def icdf(self, u: Any) -> Any:
        xp, running = library(u, self.points), self.weights.cumsum()
        return xp.asarray(self.points)[(xp.asarray(u)[..., None] * running[-1] >= running[:-1]).sum(-1)]


@dataclass(eq=False)
class Uniform(Distribution):
    low: Any = 0.0
    high: Any = 1.0

    domains: ClassVar = {"low": FINITE, "high": FINITE}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_traced((self.low, self.high)) and self.high < self.low:
            raise invalid("Uniform's high", self.high, f"at least low, which is {self.low}")

    @property
    def mean(self) -> Any:
        return (self.low + self.high) / 2

    @property
    def std(self) -> Any:
        return (self.high - self.low) / math.sqrt(12)

    def icdf(self, u: Any) -> Any:
        return self.low + (self.high - self.low) * u

    def log_prob(self, x: Any) -> Any:
        return where((x >= self.low) & (x <= self.high), -log(self.high - self.low), -math.inf)

    def discretize(self, n_points: int = 7, N: int | None = None) -> DiscreteDistribution:
        """Evenly spaced points of equal weight, with both ends."""
        size = count("n_points", N or n_points)
        return DiscreteDistribution(np.linspace(self.low, self.high, size), np.ones(size), rng=self.rng)


class _FromNormal(Distribution):
    """An increasing function of a standard normal variable."""

    @abc.abstractmethod
    def _at(self, z: Any) -> Any: ...

    def icdf(self, u: Any) -> Any:
        return self._at(normal_quantile(u))

    def discretize(self, n_points: int = 7, N: int | None = None) -> DiscreteDistribution:
        """By Gauss-Hermite quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(count("n_points", N or n_points))
        return DiscreteDistribution(self._at(nodes), weights, rng=self.rng)


@dataclass(eq=False)
class Normal(_FromNormal):
    mu: Any = 0.0
    sigma: Any = 1.0

    domains: ClassVar = {"mu": FINITE, "sigma": NON_NEGATIVE}

    @property
    def mean(self) -> Any:
        return self.mu

    @property
    def std(self) -> Any:
        return self.sigma

    def log_prob(self, x: Any) -> Any:
        return _normal_log_density(x, self.mu, self.sigma)

    def _at(self, z: Any) -> Any:
        return self.mu + self.sigma * z


class _LogNormal(_FromNormal):
    @abc.abstractmethod
    def _of_log(self) -> tuple[Any, Any]:
        """The mean and the standard deviation of the logarithm."""

    def log_prob(self, x: Any) -> Any:
        logarithm = log(where(x > 0, x, 1.0))
        return where(x > 0, _normal_log_density(logarithm, *self._of_log()) - logarithm, -math.inf)

    def _at(self, z: Any) -> Any:
        mu, sigma = self._of_log()
        return exp(mu + sigma * z)


@dataclass(eq=False)
class Lognormal(_LogNormal):
    """`mean` and `std` are those of the variable, not of its logarithm."""

    mean: Any = 1.0
    std: Any = 1.0

    domains: ClassVar = {"mean": POSITIVE, "std": NON_NEGATIVE}

    def _of_log(self) -> tuple[Any, Any]:
        variance = library(self.mean, self.std).log1p((self.std / self.mean) ** 2)
        return log(self.mean) - variance / 2, sqrt(variance)


@dataclass(eq=False)
class MeanOneLogNormal(_LogNormal):
    """`sigma` is the standard deviation of the logarithm."""

    sigma: Any = 1.0

    domains: ClassVar = {"sigma": NON_NEGATIVE}
    mean: ClassVar = 1.0

    @property
    def std(self) -> Any:
        return sqrt(library(self.sigma).expm1(self.sigma**2))

    def _of_log(self) -> tuple[Any, Any]:
        return -(self.sigma**2) / 2, self.sigma


@dataclass(eq=False)
class Bernoulli(Distribution):
    p: Any = 0.5

    domains: ClassVar = {"p": UNIT}

    @property
    def mean(self) -> Any:
        return self.p

    @property
    def std(self) -> Any:
        return sqrt(self.p * (1 - self.p))

    def icdf(self, u: Any) -> Any:
        return where(u > 1 - self.p, 1.0, 0.0)

    @np.errstate(divide="ignore")
    def log_prob(self, x: Any) -> Any:
        return log(where(x == 1, self.p, where(x == 0, 1 - self.p, 0.0)))

    def discretize(self, n_points: int = 2, N: int | None = None) -> DiscreteDistribution:
        """Its own two points, however many are asked for."""
        return DiscreteDistribution([0, 1], [1 - self.p, self.p], rng=self.rng)


def _normal_log_density(x: Any, mu: Any, sigma: Any) -> Any:
    return -(((x - mu) / sigma) ** 2) / 2 - log(sigma * math.sqrt(math.tau))
