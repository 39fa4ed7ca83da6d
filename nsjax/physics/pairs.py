"""Which geoms can touch, and the parameters of their contacts, by MuJoCo's rules."""

import functools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from nsjax.physics.model import Model, mj


class Pair(NamedTuple):
    """Two geoms in the order of their types. The fields are those of MJCF's `pair`."""

    geoms: list[int]
    condim: int
    friction: np.ndarray
    margin: float
    gap: float
    solref: np.ndarray
    solimp: np.ndarray


@functools.lru_cache(maxsize=32)
def touching_geoms(model: Model) -> np.ndarray:
    """`[pair, 2]`, each in the order of its types: the file's own pairs, then those that pass the filters."""
    m = model.compiled
    if model.disables("CONTACT") or model.disables("CONSTRAINT"):
        return np.zeros((0, 2), int)
    passes = _passes_filters(model)
    passes[m.pair_geom1, m.pair_geom2] = passes[m.pair_geom2, m.pair_geom1] = False
    geoms = np.concatenate([np.stack([m.pair_geom1, m.pair_geom2], 1), np.argwhere(np.triu(passes))])
    return np.take_along_axis(geoms, np.argsort(m.geom_type[geoms], 1, stable=True), 1)


def contact_pairs(model: Model, involving: Collection[int] | None = None) -> Iterator[Pair]:
    m, geoms = model.compiled, touching_geoms(model)
    fields = (m.pair_dim, m.pair_friction, m.pair_margin, m.pair_gap, m.pair_solref, m.pair_solimp)
    for i in range(len(geoms)) if involving is None else np.flatnonzero(np.isin(geoms, [*involving]).any(1)):
        both = geoms[i].tolist()
        yield Pair(both, *(field[i] for field in fields)) if i < m.npair else _mixed(m, both)


def rubbing_geoms(model: Model) -> list[int]:
    """Those that can have a contact with friction."""
    m, geoms = model.compiled, touching_geoms(model)
    priority = m.geom_priority[geoms]
    condim = np.where(priority >= priority[:, ::-1], m.geom_condim[geoms], 0).max(1)
    condim[: m.npair] = m.pair_dim[: len(condim)]
    return np.unique(geoms[condim > 1]).tolist()


def geom_types(model: Model, geoms: Any) -> tuple[str, ...]:
    """Such as ("plane", "capsule")."""
    return tuple(_type_name(kind) for kind in model.compiled.geom_type[geoms])


def touching_types(model: Model) -> list[tuple[str, ...]]:
    kinds = np.unique(model.compiled.geom_type[touching_geoms(model)], axis=0)
    return [tuple(map(_type_name, pair)) for pair in kinds]


def mixes_by_average(model: Model) -> bool:
    """Whether `solref` and `solimp` mix by the default rule, the one that `contact_pairs` knows."""
    return model.compiled.opt.solmix == 0


@functools.lru_cache(maxsize=8)
def with_listed_pairs(model: Model, geoms: frozenset[int]) -> Model:
    """The same physics, with each contact of `geoms` as a `pair` whose friction can be set on its own."""
    spec = model.spec.copy()
    by_id = {original.id: geom for original, geom in zip(model.spec.geoms, spec.geoms, strict=True)}
    listed = {frozenset(both) for both in touching_geoms(model)[: model.compiled.npair].tolist()}
    for pair in contact_pairs(model, geoms):
        if frozenset(pair.geoms) not in listed:
            for geom in pair.geoms:
                by_id[geom].name = by_id[geom].name or f"nsjax geom {geom}"
            first, second = (by_id[geom].name for geom in pair.geoms)
            settings = {name: value for name, value in pair._asdict().items() if name != "geoms"}
            spec.add_pair(geomname1=first, geomname2=second, **settings)
    return Model.of(spec)


def _type_name(kind: int) -> str:
    return mj.mjtGeom(kind).name.removeprefix("mjGEOM_").lower()


def _passes_filters(model: Model) -> np.ndarray:
    m = model.compiled
    body = m.geom_bodyid
    weld = m.body_weldid[body]
    moves = m.body_dofnum[weld] > 0
    compatible = m.geom_contype[:, None] & m.geom_conaffinity != 0
    is_child = (m.body_weldid[m.body_parentid[weld]][:, None] == weld) & (weld != 0)
    passes = (compatible | compatible.T) & (weld[:, None] != weld) & (moves[:, None] | moves)
    passes &= ~(is_child | is_child.T) | model.disables("FILTERPARENT")
    passes &= ~np.isin((body[:, None] << 16) + body, m.exclude_signature)
    return passes


def _mixed(m: Any, geoms: list[int]) -> Pair:
    ruling = [geom for geom in geoms if m.geom_priority[geom] == m.geom_priority[geoms].max()]
    frictions, solrefs = m.geom_friction[ruling], m.geom_solref[ruling]
    by_rule = (frictions.max(0), frictions.prod(0) ** (1 / len(ruling)), frictions.min(0))
    return Pair(
        geoms,
        condim=int(m.geom_condim[ruling].max()),
        friction=by_rule[m.opt.fricmix][[0, 0, 1, 2, 2]],
        margin=m.geom_margin[geoms].sum(),
        gap=m.geom_gap[geoms].sum(),
        solref=solrefs.mean(0) if (solrefs[:, 0] > 0).all() else solrefs.min(0),
        solimp=m.geom_solimp[ruling].mean(0),
    )
