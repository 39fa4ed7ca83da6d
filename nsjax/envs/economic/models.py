"""The benchmark models of scikit-agent 0.2.0."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from nsjax.domains import FINITE, NON_NEGATIVE, POSITIVE, SHARE, Domain, Real
from nsjax.envs.economic import solutions
from nsjax.envs.economic.bellman import BellmanPeriod
from nsjax.envs.economic.blocks import Control, DBlock, RBlock
from nsjax.envs.economic.distributions import Bernoulli, Lognormal, MeanOneLogNormal, Normal, Uniform
from nsjax.envs.economic.dynamics import Action, BlockDynamics
from nsjax.envs.economic.equations import Values
from nsjax.envs.economic.functions import crra_utility, log, maximum, where
from nsjax.errors import check_mapping

_RANGES: dict[str, tuple[Domain, str]] = {
    "DiscFac": (SHARE, "discount factor"),
    "CRRA": (POSITIVE, "relative risk aversion"),
    "R": (POSITIVE, "gross interest rate"),
    "Rfree": (POSITIVE, "gross interest rate"),
    "T": (NON_NEGATIVE, "periods of life"),
    "y": (POSITIVE, "income"),
    "SurvivalProb": (SHARE, "chance of living another period"),
    "quad_a": (FINITE, "marginal utility at no consumption"),
    "quad_b": (NON_NEGATIVE, "curvature of utility"),
    "y_mean": (POSITIVE, "mean income"),
    "income_std": (NON_NEGATIVE, "standard deviation of income"),
    "sigma_psi": (NON_NEGATIVE, "deviation of the log of the permanent shock"),
    "sigma_theta": (NON_NEGATIVE, "deviation of the log of the transitory shock"),
    "TranShkStd": (NON_NEGATIVE, "deviation of the log of the transitory shock"),
    "PermGroFac": (POSITIVE, "growth factor of permanent income"),
    "r": (POSITIVE, "growth factor of the stock"),
    "p": (NON_NEGATIVE, "price of a unit"),
    "c_0": (NON_NEGATIVE, "cost of a unit, times the stock"),
    "sigma": (NON_NEGATIVE, "deviation of the log of the growth shock"),
}


@dataclass(frozen=True, eq=False)
class Model:
    """Calling it gives its dynamics.

    Attributes:
        policy, value: the closed forms, if any, as functions of the observed symbols and the parameters.
        unused: calibration entries that scikit-agent has and the block does not read.
    """

    description: str
    block: DBlock | RBlock
    calibration: Values
    initial: Values
    policy: Callable[..., Any] | None = None
    value: Callable[..., Any] | None = None
    ranges: dict[str, tuple[Domain, str]] = field(default_factory=dict)
    unused: Values = field(default_factory=dict)

    max_episode_steps: ClassVar[int | None] = BlockDynamics.max_episode_steps

    def __call__(
        self,
        initial: Mapping[str, Any] | None = None,
        action: Action = "scaled",
        default_lower: float = 0.0,
        bound_clearance: float = 1e-3,
    ) -> BlockDynamics:
        return BlockDynamics(
            BellmanPeriod(self.block, "DiscFac", self.calibration),
            self.initial | check_mapping("initial", initial, "a dictionary of arrival states"),
            action=action,
            default_lower=default_lower,
            bound_clearance=bound_clearance,
            ranges={name: _RANGES[name] for name in self.calibration} | self.ranges,
        )


def _utility(c: Any, CRRA: Any) -> Any:
    return crra_utility(c, CRRA)


def _spend(lower: float | None, upper: Callable[..., Any] = lambda m: m) -> Control:
    return Control(["m"], lower, upper, "consumer")


def _consumer(name: str, shocks: Values | None = None, **dynamics: Any) -> DBlock:
    return DBlock(name, shocks=shocks or {}, dynamics=dynamics, reward={"u": "consumer"})


_WEALTH = Uniform(0.5, 2.0)
_WITH_INTEREST: dict[str, tuple[Domain, str]] = {"R": (Real(1, strict=True), _RANGES["R"][1])}
_PERMANENT = {"psi": (MeanOneLogNormal, {"sigma": "sigma_psi"})}
_BORROWER = {
    "m": lambda a, R, y: a * R + y,
    "c": _spend(0.0, lambda m, R, y: m + solutions.human_wealth(R, y)),
    "a": lambda m, c: m - c,
    "u": _utility,
}

D1 = Model(
    "Log utility over a finite life",
    _consumer(
        "D-1",
        c=Control(["W", "t"], 1e-4, lambda W: W, "consumer"),
        u=lambda c, t, T: log(where(t < T, c, 1.0)),
        W=lambda W, c, R: (W - c) * R,
        t=lambda t: t + 1,
    ),
    {"DiscFac": 0.96, "R": 1.03, "T": 5},
    {"W": 2.0, "t": 0.0},
    solutions.finite_life_consumption,
    solutions.finite_life_value,
    unused={"W0": 2.0},
)
D2 = Model(
    "Perfect foresight, with borrowing against all future income",
    _consumer("D-2", None, **_BORROWER),
    {"DiscFac": 0.96, "CRRA": 2.0, "R": 1.03, "y": 1.0},
    {"a": _WEALTH},
    solutions.foresight_consumption,
    solutions.foresight_value,
    _WITH_INTEREST,
)
D3 = Model(
    "Perfect foresight, with a chance of dying each period",
    _consumer(
        "D-3",
        {"live": (Bernoulli, {"p": "SurvivalProb"})},
        **_BORROWER | {"u": lambda c, CRRA, liv: liv * crra_utility(where(liv == 0, 1.0, c), CRRA)},
        liv=lambda liv, live: liv * live,
    ),
    D2.calibration | {"SurvivalProb": 0.99},
    {"a": _WEALTH, "liv": 1.0},
    solutions.mortal_consumption,
    solutions.mortal_value,
    _WITH_INTEREST,
)
D4 = Model(
    "An impatient consumer who cannot borrow",
    _consumer("D-4", None, **_BORROWER | {"c": _spend(1e-3)}),
    {"DiscFac": 0.92, "CRRA": 2.0, "R": 1.04, "y": 1.0},
    {"a": _WEALTH},
)
D5 = Model(
    "Fisher's two periods",
    _consumer("D-5", None, **_BORROWER | {"m": lambda a, Rfree, y: a * Rfree + y, "c": _spend(1e-6)}),
    {"DiscFac": 0.96, "CRRA": 2.0, "Rfree": 1.03, "y": 1.0},
    {"a": _WEALTH},
    solutions.two_period_consumption,
    solutions.two_period_value,
)
U1 = Model(
    "Hall's random walk: quadratic utility and noisy income",
    _consumer(
        "U-1",
        {"eta": (Normal, {"mu": 0.0, "sigma": "income_std"})},
        y=lambda y_mean, eta: y_mean + eta,
        m=lambda A, R, y: A * R + y,
        c=_spend(None),
        A=lambda m, c: m - c,
        u=lambda c, quad_a, quad_b: quad_a * c - quad_b * c**2 / 2,
    ),
    {"DiscFac": 0.970873786, "R": 1.03, "quad_a": 1.0, "quad_b": 0.5, "y_mean": 1.0, "income_std": 0.1},
    {"A": _WEALTH},
    solutions.quadratic_consumption,
    solutions.quadratic_value,
    unused={"c_init": 1.0},
)
U2 = Model(
    "Log utility, in units of a permanent income that has shocks",
    _consumer(
        "U-2",
        _PERMANENT,
        m=lambda a, R, psi: R * a / maximum(psi, 1e-8) + 1,
        c=_spend(0.01, lambda m: 0.1 * m + 2),
        a=_BORROWER["a"],
        u=lambda c: log(c),
    ),
    {"DiscFac": 0.96, "R": 1.03, "sigma_psi": 0.0},
    {"a": _WEALTH},
    solutions.logarithmic_consumption,
    solutions.logarithmic_value,
)
U3 = Model(
    "A buffer stock against permanent and transitory shocks",
    _consumer(
        "U-3",
        _PERMANENT | {"theta": (MeanOneLogNormal, {"sigma": "sigma_theta"})},
        **_BORROWER | {"m": lambda a, R, psi, theta: R * a / maximum(psi, 1e-8) + theta, "c": _spend(0.01)},
    ),
    {"DiscFac": 0.96, "R": 1.03, "CRRA": 2.0, "sigma_psi": 0.1, "sigma_theta": 0.1},
    {"a": _WEALTH},
)

CONSUMPTION = _consumer(
    "consumption",
    {"theta": (MeanOneLogNormal, {"sigma": "TranShkStd"})},
    b=lambda k, R, PermGroFac: k * R / PermGroFac,
    **_BORROWER | {"m": lambda b, theta: b + theta, "c": _spend(None)},
)
PORTFOLIO = DBlock(
    "portfolio",
    shocks={"risky_return": (Lognormal, {"mean": "Rfree + EqP", "std": "RiskyStd"})},
    dynamics={
        "stigma": Control(["a"], agent="consumer"),
        "R": lambda stigma, Rfree, risky_return: Rfree + stigma * (risky_return - Rfree),
    },
)
TICK = DBlock("tick", dynamics={"k": lambda a: a})
CONSUMER = Model(
    "Saving out of a growing income with transitory shocks",
    RBlock("consumer", blocks=[CONSUMPTION, TICK]),
    {"DiscFac": 0.96, "CRRA": 2.0, "R": 1.03, "PermGroFac": 1.01, "TranShkStd": 0.1},
    {"k": _WEALTH},
    unused={"Rfree": 1.03, "EqP": 0.02, "RiskyStd": 0.1, "LivPrb": 0.98, "kInitStd": 1, "pInitStd": 1},
)
EXTRACTION = Model(
    "Harvesting a stock that grows back, at a cost that rises as it shrinks",
    DBlock(
        "resource extraction",
        shocks={"epsilon": (MeanOneLogNormal, {"sigma": "sigma"})},
        dynamics={
            "u": Control(["x"], 0.0, lambda x: x, "manager"),
            "unit_cost": lambda x, c_0: c_0 / x,
            # Not by `unit_cost`, which overflows as the stock runs out.
            "profit": lambda u, x, p, c_0: where(x > 0, p * u - c_0 * (u / where(x > 0, x, 1.0)), 0.0),
            "escapement": lambda x, u: x - u,
            "x": lambda escapement, r, epsilon: r * maximum(escapement, 0.0) * epsilon,
        },
        reward={"profit": "manager"},
    ),
    {"r": 1.02, "p": 5.0, "c_0": 10.0, "DiscFac": 0.95, "sigma": 0.1},
    {"x": 5.0},
)

BENCHMARKS = {model.block.name: model for model in (D1, D2, D3, D4, D5, U1, U2, U3)}
