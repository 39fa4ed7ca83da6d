"""Monte Carlo tree search: UCT (Kocsis and Szepesvári, 2006) with chance nodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nsjax.agents.planning.tree import ROOT, Tree, label_of
from nsjax.core.agent import Agent
from nsjax.core.batch import anywhere
from nsjax.core.env import PlanningModel
from nsjax.core.state import Observation, State
from nsjax.domains import NON_NEGATIVE, UNIT
from nsjax.errors import invalid
from nsjax.numerics import real, select
from nsjax.random import Rng, seed_from
from nsjax.settings import Number, setting, size
from nsjax.spaces import Discrete


class Plan(NamedTuple):
    """The action with the highest mean return, and each action's mean (-inf if untried) and visits."""

    action: Array
    q_values: Array
    visits: Array


class _Path(NamedTuple):
    """The edges of one descent, by depth. The arrays are reused, so only the first `length` count."""

    nodes: Array
    actions: Array
    rewards: Array


class _Walker(NamedTuple):
    """Where a descent stands: its last outcome's slot and label, and the node there, if one exists yet."""

    state: State
    length: Array
    node: Array
    slot: Array
    label: Array


def _as_pytree(value_fn: Callable | None) -> Callable | None:
    """A network's weights stay leaves, and a plain function becomes static."""
    if value_fn is not None and not callable(value_fn):
        raise invalid("value_fn", value_fn, "a function of obs.state")
    return jax.tree_util.Partial(value_fn) if value_fn and jax.tree_util.all_leaves([value_fn]) else value_fn


class MCTS(Agent):
    """Search for any environment with discrete actions. It compiles whole, and `vmap` runs many at once.

    Each simulation replays the model from the root, so chance is drawn afresh at every visit and the
    tree stores no states. Outcomes are told apart by their observations.

    Args:
        num_simulations: descents for each decision. Each adds at most one node.
        rollout_depth: the most uniform random steps that value a new node.
        c: the weight of exploration in `Q + c * sqrt(ln N / n)`, on the scale of the returns.
        gamma: the discount.
        value_fn: values a new node by `value_fn(obs.state)`, in place of a rollout.
        max_outcomes: the most children of a chance node. Further outcomes share the last.
    """

    num_simulations: int = size(100)
    rollout_depth: int = size(50, low=0)
    c: Number = setting(NON_NEGATIVE, default=1.4)
    gamma: Number = setting(UNIT, default=0.99)
    value_fn: Callable[[Array], Any] | None = eqx.field(default=None, converter=_as_pytree)
    max_outcomes: int = size(4)

    def act(self, key: Array, obs: Observation, model: PlanningModel) -> Array:
        return self.plan(key, model).action

    def plan(self, key: Array, model: PlanningModel) -> Plan:
        """Search from `model.state`, where `model` is `env.planning_model(state)`."""
        if not isinstance(model, PlanningModel):
            raise ValueError(f"model must be env.planning_model(state); got {type(model).__name__}")
        if not isinstance(space := model.env.action_space, Discrete):
            raise ValueError(f"MCTS needs discrete actions; this environment takes {space}")
        return self._search(key, model, space.n)

    @eqx.filter_jit
    def _search(self, key: Array, model: PlanningModel, actions: int) -> Plan:
        rng = Rng(seed_from(key))

        def simulate(index: Array, carry: tuple[Tree, _Path]) -> tuple[Tree, _Path]:
            tree, path = carry
            here = rng.at(index)
            end, path, deepest = self._descend(here.child("tree"), model, tree, path)
            tree = self._expand(model, tree, path, end, new_node=jnp.int32(index + 1))
            value = self._value(here.child("leaf"), model, end.state)
            return self._back_up(tree, path, end.length, deepest, value), path

        budget = self.num_simulations
        tree = Tree.empty(budget + 1, actions, 1 if model.deterministic else self.max_outcomes)
        path = _Path(jnp.zeros(budget, jnp.int32), jnp.zeros(budget, jnp.int32), real(jnp.zeros(budget)))
        tree, _ = jax.lax.fori_loop(0, budget, simulate, (tree, path))

        visits, means = tree.values(ROOT)
        q_values = jnp.where(visits > 0, means, -jnp.inf)
        return Plan(_best(q_values, rng.child("choice")), q_values, visits.astype(jnp.int32))

    def _descend(
        self, rng: Rng, model: PlanningModel, tree: Tree, path: _Path
    ) -> tuple[_Walker, _Path, Array]:
        """Follow the tree to a new outcome or the episode's end. Also gives the batch's greatest depth."""

        def going(walker: _Walker) -> Array:
            return (walker.length == 0) | ((walker.node != ROOT) & ~model.env.ended(walker.state))

        def move(carry: tuple[_Walker, _Path, Array]) -> tuple[_Walker, _Path, Array]:
            walker, path, depth = carry
            here = rng.advanced(depth)
            action = self._select(here.child("tie"), *tree.values(walker.node))
            state, step = model.step(here, walker.state, action)
            label = label_of(step.obs)
            slot, child = tree.follow(walker.node, action, label)
            edge = _Path(walker.node, action, step.reward)
            path = jax.tree.map(lambda column, entry: column.at[depth].set(entry), path, edge)
            moved = _Walker(state, walker.length + 1, child, slot, label)
            return select(going(walker), moved, walker), path, depth + 1

        zero = jnp.int32(0)
        start = _Walker(model.state, zero, jnp.int32(ROOT), zero, jnp.uint32(0))
        return jax.lax.while_loop(lambda carry: anywhere(going(carry[0])), move, (start, path, zero))

    def _select(self, rng: Rng, visits: Array, means: Array) -> Array:
        bonus = self.c * jnp.sqrt(jnp.log(jnp.maximum(visits.sum(), 1)) / jnp.maximum(visits, 1))
        return _best(jnp.where(visits > 0, means + bonus, jnp.inf), rng)

    def _expand(self, model: PlanningModel, tree: Tree, path: _Path, end: _Walker, new_node: Array) -> Tree:
        # An ending needs no node, so its slot is left as it was.
        child = jnp.where(model.env.ended(end.state), end.node, new_node)
        return tree.attach(
            path.nodes[end.length - 1], path.actions[end.length - 1], end.slot, end.label, child
        )

    def _value(self, rng: Rng, model: PlanningModel, state: State) -> Array:
        env = model.env
        if self.value_fn is not None:
            value = real(self.value_fn(env.observe(state).state))
            if value.size != 1:
                raise ValueError(f"value_fn must return one number; got shape {value.shape}")
            return jnp.where(env.ended(state), 0, value.reshape(()))

        def going(carry: tuple[State, Array, Array, Array]) -> Array:
            state, *_, depth = carry
            return anywhere(~env.ended(state)) & (depth < self.rollout_depth)

        def move(carry: tuple[State, Array, Array, Array]) -> tuple[State, Array, Array, Array]:
            state, total, discount, depth = carry
            here = rng.advanced(depth)
            state, step = model.step(here, state, env.action_space.sample(here.child("action")))
            return state, total + discount * step.reward, discount * self.gamma, depth + 1

        return jax.lax.while_loop(going, move, (state, real(0), real(1), jnp.int32(0)))[1]

    def _back_up(self, tree: Tree, path: _Path, length: Array, deepest: Array, value: Array) -> Tree:
        def rise(steps: Array, carry: tuple[Tree, Array]) -> tuple[Tree, Array]:
            tree, returned = carry
            depth = deepest - 1 - steps
            on_path = depth < length
            returned = jnp.where(on_path, path.rewards[depth] + self.gamma * returned, returned)
            return tree.visit(path.nodes[depth], path.actions[depth], returned, on_path), returned

        return jax.lax.fori_loop(0, deepest, rise, (tree, value))[0]


def _best(scores: Array, rng: Rng) -> Array:
    """The index of the highest score, with ties broken uniformly."""
    return jnp.argmax(jnp.where(scores == scores.max(), rng.uniform(scores.shape), 0)).astype(jnp.int32)
