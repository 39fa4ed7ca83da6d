"""`skagent.models.benchmarks`."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from nsjax.domains import count
from nsjax.envs.economic import BellmanPeriod, DBlock, RBlock, solutions
from nsjax.envs.economic.equations import Values, equation, needed, run
from nsjax.envs.economic.functions import crra_utility as crra_utility
from nsjax.envs.economic.grid import constrained_consumption
from nsjax.envs.economic.models import BENCHMARKS, Model
from nsjax.errors import check_choice

Policy = Callable[[Values, Values, Values], Values]

# The ends of each state's range.
_TEST_STATES = {
    "D-1": {"W": (1, 5), "t": (0, 0)},
    "D-2": {"a": (0.5, 4)},
    "D-3": {"a": (0.5, 4), "liv": (1, 1)},
    "D-4": {"a": (0, 7.5)},
    "D-5": {"a": (0, 4)},
    "U-1": {"A": (0.5, 3), "y": (1, 1)},
    "U-2": {"a": (0.5, 5)},
    "U-3": {"a": (0.5, 5)},
}


def list_benchmark_models() -> dict[str, str]:
    return {id: f"{id}: {model.description}" for id, model in BENCHMARKS.items()}


def get_benchmark_model(model_id: str) -> DBlock | RBlock:
    return copy.deepcopy(_model(model_id).block)


def get_benchmark_calibration(model_id: str) -> Values:
    model = _model(model_id)
    return model.calibration | model.unused | {"description": list_benchmark_models()[model_id]}


def has_analytical_policy(model_id: str) -> bool:
    return _model(model_id).policy is not None


def get_analytical_policy(model_id: str) -> Policy:
    if not has_analytical_policy(model_id):
        raise ValueError(f"{model_id} has no analytical policy")
    return _POLICIES[model_id]


def get_reference_policy(model_id: str) -> Policy:
    """The analytical policy, or for D-4 a grid solution."""
    return d4_vfi_reference_policy if model_id == "D-4" else get_analytical_policy(model_id)


def get_test_states(model_id: str, test_points: int = 10) -> Values:
    ranges, size = (
        _TEST_STATES[check_choice("model", model_id, BENCHMARKS)],
        count("test_points", test_points),
    )
    return {symbol: np.linspace(low, high, size, dtype=np.float32) for symbol, (low, high) in ranges.items()}


def validate_analytical_solution(model_id: str, test_points: int = 10, tolerance: float = 1e-8) -> Values:
    """Whether the analytical policy consumes more than `tolerance`, and finitely, at the test states."""
    states, report = (
        get_test_states(model_id, test_points),
        {"model_id": model_id, "test_points": test_points},
    )
    if not has_analytical_policy(model_id):
        return report | {"success": False, "validation": "FAILED", "error": "There is no analytical policy"}
    c = _POLICIES[model_id](states, {}, get_benchmark_calibration(model_id))["c"]
    success = bool(((c > tolerance) & np.isfinite(c)).all())
    extremes = {"max_consumption": float(c.max()), "min_consumption": float(c.min())}
    return report | extremes | {"success": success, "validation": "PASSED" if success else "FAILED"}


def d1_analytical_lifetime_reward(
    initial_wealth: float, discount_factor: float, interest_rate: float, time_horizon: int
) -> float:
    return float(solutions.finite_life_value(initial_wealth, 0, discount_factor, interest_rate, time_horizon))


def d2_analytical_lifetime_reward(
    cash_on_hand: float,
    discount_factor: float,
    interest_rate: float,
    risk_aversion: float,
    income: float = 0.0,
) -> float:
    return float(
        solutions.foresight_value(cash_on_hand, discount_factor, risk_aversion, interest_rate, income)
    )


def d3_analytical_lifetime_reward(
    cash_on_hand: float,
    discount_factor: float,
    interest_rate: float,
    risk_aversion: float,
    survival_prob: float,
    income: float = 0.0,
) -> float:
    return float(
        solutions.mortal_value(
            cash_on_hand, discount_factor, risk_aversion, interest_rate, income, survival_prob
        )
    )


def get_analytical_lifetime_reward(model_id: str, *args: Any, **kwargs: Any) -> float:
    values = {
        "D-1": d1_analytical_lifetime_reward,
        "D-2": d2_analytical_lifetime_reward,
        "D-3": d3_analytical_lifetime_reward,
    }
    return values[check_choice("model with a lifetime reward", model_id, values)](*args, **kwargs)


def d2_optimal_c(m: Any) -> Any:
    return solutions.foresight_consumption(m, **BENCHMARKS["D-2"].calibration)


def _model(model_id: str) -> Model:
    return BENCHMARKS[check_choice("model", model_id, BENCHMARKS)]


def _on_states(model: Model, rule: Callable[..., Any]) -> Policy:
    bp, choice = BellmanPeriod(model.block, None, model.calibration), equation("c", rule, ())
    before = bp.equations[: bp.place_of("c")]

    def policy(states: Values, shocks: Values, parameters: Values) -> Values:
        # A shock that is not given is neutral, and a symbol that is given is not worked out again.
        given = {"psi": 1.0, "eta": 0.0, **parameters, **states, **(shocks or {})}
        equations, _ = needed([*(each for each in before if each.symbol not in states), choice], ["c"])
        return {"c": run(equations, given)["c"]}

    return policy


_POLICIES = {id: _on_states(model, model.policy) for id, model in BENCHMARKS.items() if model.policy}

d1_block, d1_calibration = get_benchmark_model("D-1"), get_benchmark_calibration("D-1")
d2_block, d2_calibration = get_benchmark_model("D-2"), get_benchmark_calibration("D-2")
d3_block, d3_calibration = get_benchmark_model("D-3"), get_benchmark_calibration("D-3")
d4_block, d4_calibration = get_benchmark_model("D-4"), get_benchmark_calibration("D-4")
u1_block, u1_calibration = get_benchmark_model("U-1"), get_benchmark_calibration("U-1")
u2_block, u2_calibration = get_benchmark_model("U-2"), get_benchmark_calibration("U-2")
u3_block, u3_calibration = get_benchmark_model("U-3"), get_benchmark_calibration("U-3")
d1_analytical_policy = _POLICIES["D-1"]
d2_analytical_policy = _POLICIES["D-2"]
d3_analytical_policy = _POLICIES["D-3"]
u1_analytical_policy = _POLICIES["U-1"]
u2_analytical_policy = _POLICIES["U-2"]
d4_vfi_reference_policy = _on_states(BENCHMARKS["D-4"], constrained_consumption)
