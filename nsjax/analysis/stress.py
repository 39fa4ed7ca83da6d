"""The drift that does a policy most harm, within a budget."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nsjax.analysis.episodes import time_limit
from nsjax.core.agent import AnyAgent, fitted
from nsjax.core.env import Env
from nsjax.core.evaluate import evaluate, lifetime
from nsjax.core.make import with_drift
from nsjax.domains import POSITIVE, UNIT, Real, Simplex, count
from nsjax.drift import Intended, PeriodicScheduler, StepWiseUpdate, Update
from nsjax.errors import check_choice, check_mapping, invalid
from nsjax.numerics import real


class Stress(NamedTuple):
    """The worst drift that was found.

    Attributes:
        env: the environment with that drift.
        paths: each parameter's value in each segment.
        returns, calm_returns: on new episodes, with that drift and with those parameters still.
        history: the worst mean return so far, after each round.
    """

    env: Env
    paths: dict[str, Array]
    returns: Array
    calm_returns: Array
    history: Array


def stress_search(
    env: Env,
    agent: AnyAgent,
    key: Array,
    budget: Mapping[str, float],
    *,
    method: Literal["search", "gradient"] = "search",
    segments: int = 8,
    candidates: int | None = None,
    rounds: int = 20,
    num_episodes: int = 16,
) -> Stress:
    """Look for the paths that give `agent` its lowest mean return.

    Args:
        budget: the total variation that each named parameter may have. For a vector it is that of `p[0]`.
        method: the cross-entropy method, or projected gradient descent where the return is differentiable.
        segments: a path is constant in each of so many equal parts of an episode.
        candidates: the paths of each round. By default 64, or 8 for gradients.
        num_episodes: that each candidate is scored on. They are the same for all.
    """
    check_choice("method", method, ("search", "gradient"))
    if not (budget := check_mapping("budget", budget, "a dictionary of parameters' budgets")):
        raise invalid("budget", budget, "a dictionary of one or more parameters' budgets")
    if env.keeps_values:
        raise ValueError("stress_search needs drift that begins afresh in each episode")
    hold = -(-time_limit(env) // count("segments", segments))
    arena = _Arena.of(env, budget, segments, hold)
    sizes = count("candidates", candidates or (64 if method == "search" else 8), 4), count("rounds", rounds)
    searching, playing, fresh = jax.random.split(key, 3)
    agent = fitted(arena.env, agent)
    loss = jax.tree_util.Partial(
        _mean_return, arena, agent, playing, jnp.arange(count("num_episodes", num_episodes))
    )
    moves, history, moved = _minimised(method, loss, searching, (len(budget), segments), *sizes)
    if not moved:
        raise ValueError('The return has no gradient in these parameters here; use method="search"')
    worst, calm = arena.under(moves), arena.under(0 * moves)
    returns, calm_returns = (evaluate(each, agent, fresh, num_episodes).returns for each in (worst, calm))
    return Stress(worst, arena.paths(moves), returns, calm_returns, history)


class _Arena(eqx.Module):
    """A path is given as moves, in shares of its budget. `limits` has its start, low, high and budget."""

    env: Env
    limits: Array
    names: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(cls, env: Env, budget: Mapping[str, float], segments: int, hold: int) -> "_Arena":
        dynamics, drift, limits = env.dynamics.offering(budget), {}, []
        for name, total in budget.items():
            row = dynamics.row(name)
            if not isinstance(domain := UNIT if isinstance(row.domain, Simplex) else row.domain, Real):
                raise ValueError(f"{name} is {row.domain}; the search moves numbers and probabilities")
            start = float(np.ravel(({name: row.default} | env.params)[name])[0])
            low = domain.low + 1e-3 * (start - domain.low) if domain.strict else domain.low
            limits.append([start, low, domain.high, float(POSITIVE.parse(f"budget[{name!r}]", total))])
            update = StepWiseUpdate(PeriodicScheduler(hold), [start] * segments)
            drift[name] = Intended(update) if isinstance(row.domain, Simplex) else update
        return cls(with_drift(env, drift), real(limits), tuple(budget))

    def paths(self, moves: Array) -> dict[str, Array]:
        start, low, high, total = self.limits.T[..., None]
        return dict(zip(self.names, jnp.clip(start + total * moves.cumsum(1), low, high), strict=True))

    def under(self, moves: Array) -> Env:
        def along(update: Update, path: Array) -> Update:
            return eqx.tree_at(lambda x: getattr(x, "inner", x).param_list, update, path)

        drift = self.env.drift
        return replace(
            self.env, drift=drift | {name: along(drift[name], x) for name, x in self.paths(moves).items()}
        )


def _mean_return(arena: _Arena, agent: AnyAgent, key: Array, indices: Array, moves: Array) -> Array:
    return jax.vmap(partial(lifetime, arena.under(moves), agent, key, 1))(indices)[0].returns.mean()


@eqx.filter_jit
def _minimised(
    method: str, loss: Callable[[Array], Array], key: Array, shape: tuple[int, int], size: int, rounds: int
) -> tuple[Array, Array, Any]:
    """The best moves, the least loss after each round, and whether there was anything to go by."""

    def resampled(points: Array, progress: Array, key: Array) -> tuple[Array, Array, Any]:
        losses = jax.vmap(loss)(points)
        elite = points[jnp.argsort(losses)[: size // 4]]
        spread = elite.std(0) + 0.2 * (1 - progress) / shape[1]
        return (
            losses,
            elite[jnp.arange(size) % len(elite)] + spread * jax.random.normal(key, points.shape),
            True,
        )

    def descended(points: Array, progress: Array, key: Array) -> tuple[Array, Array, Any]:
        # Forward mode, because episodes end in loops of no fixed length.
        slopes, losses = jax.vmap(jax.jacfwd(lambda x: (loss(x),) * 2, has_aux=True))(points)
        slopes = jnp.where(jnp.isfinite(slopes), slopes, 0)
        steepest = abs(slopes).max((1, 2), keepdims=True)
        return (
            losses,
            points - 0.5 * (1 - progress) * slopes / jnp.where(steepest > 0, steepest, 1),
            steepest.any(),
        )

    def improve(carry: tuple, turn: tuple[Array, Array]) -> tuple[tuple, tuple]:
        points, best, least = carry
        losses, proposed, informed = (resampled if method == "search" else descended)(points, *turn)
        best = jnp.where(losses.min() < least, points[losses.argmin()], best)
        least = jnp.minimum(least, losses.min())
        return (_within_budget(proposed), best, least), (least, informed)

    first, rest = jax.random.split(key)
    points = _within_budget(jax.random.normal(first, (size, *shape)))
    # The plainest candidates spend everything at once.
    points = points.at[:2].set(0).at[0, :, 0].set(1).at[1, :, 0].set(-1)
    turns = real(jnp.arange(rounds)) / rounds, jax.random.split(rest, rounds)
    (_, best, _), (history, informed) = jax.lax.scan(improve, (points, points[0], real(jnp.inf)), turns)
    return best, history, informed.any()


def _within_budget(moves: Array) -> Array:
    """The nearest moves whose sizes sum to at most 1 along the last axis (Duchi et al., 2008)."""
    excess = (jnp.sort(abs(moves), descending=True).cumsum(-1) - 1) / jnp.arange(1, moves.shape[-1] + 1)
    return jnp.sign(moves) * jnp.maximum(abs(moves) - excess.max(-1, keepdims=True, initial=0), 0)
