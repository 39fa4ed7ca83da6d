"""Which geoms can touch, and the parameters of their contacts, by MuJoCo's rules."""

import functools
from typing import Any, NamedTuple

import numpy as np

from nsjax.physics.model import Model, mj


class Pair(NamedTuple):
    """Two geoms in the order of their types. The fields are those of MJCF's `pair`."""

    geoms: tuple[int, int]
    condim: int
    friction: np.ndarray
    margin: float
    gap: float
    solref: np.ndarray
    solimp: np.ndarray


@functools.lru_cache(maxsize=32)
def contact_pairs(model: Model) -> tuple[Pair, ...]:
    """The file's own pairs, and then those that the collision filters let through."""
    m = model.compiled
    if model.disables("CONTACT") or model.disables("CONSTRAINT"):
        return ()
    fields = (m.pair_dim, m.pair_friction, m.pair_margin, m.pair_gap, m.pair_solref, m.pair_solimp)
    listed = [
        Pair(_by_type(m, first, second), *rest)
        for first, second, *rest in zip(m.pair_geom1, m.pair_geom2, *fields, strict=True)
    ]
    taken = {frozenset(pair.geoms) for pair in listed}
    found = (_by_type(m, *geoms) for geoms in _pass_filters(model))
    return (*listed, *(_mixed(m, geoms) for geoms in found if frozenset(geoms) not in taken))


def geom_types(model: Model, pair: Pair) -> tuple[str, ...]:
    """Such as ("plane", "capsule")."""
    types = model.compiled.geom_type[list(pair.geoms)]
    return tuple(mj.mjtGeom(kind).name.removeprefix("mjGEOM_").lower() for kind in types)


def mixes_by_average(model: Model) -> bool:
    """Whether `solref` and `solimp` mix by the default rule, the one that `contact_pairs` knows."""
    return model.compiled.opt.solmix == 0


@functools.lru_cache(maxsize=8)
def with_listed_pairs(model: Model, geoms: frozenset[int]) -> Model:
    """The same physics, with each contact of `geoms` as a `pair` whose friction can be set on its own."""
    spec = model.spec.copy()
    by_id = {original.id: geom for original, geom in zip(model.spec.geoms, spec.geoms, strict=True)}
    for pair in contact_pairs(model)[model.compiled.npair :]:
        if not geoms.isdisjoint(pair.geoms):
            for geom in pair.geoms:
                by_id[geom].name = by_id[geom].name or f"nsjax geom {geom}"
            first, second = (by_id[geom].name for geom in pair.geoms)
            settings = {name: value for name, value in pair._asdict().items() if name != "geoms"}
            spec.add_pair(geomname1=first, geomname2=second, **settings)
    return Model.of(spec)


def _by_type(m: Any, first: int, second: int) -> tuple[int, int]:
    return (
        (int(second), int(first)) if m.geom_type[first] > m.geom_type[second] else (int(first), int(second))
    )


def _pass_filters(model: Model) -> np.ndarray:
    m = model.compiled
    body = m.geom_bodyid
    weld = m.body_weldid[body]
    moves = m.body_dofnum[weld] > 0
    compatible = m.geom_contype[:, None] & m.geom_conaffinity != 0
    is_child = (m.body_weldid[m.body_parentid[weld]][:, None] == weld) & (weld != 0)
    passes = (compatible | compatible.T) & (weld[:, None] != weld) & (moves[:, None] | moves)
    passes &= ~(is_child | is_child.T) | model.disables("FILTERPARENT")
    passes &= ~np.isin((body[:, None] << 16) + body, m.exclude_signature)
    return np.argwhere(np.triu(passes))


def _mixed(m: Any, geoms: tuple[int, int]) -> Pair:
    both = list(geoms)
    ruling = [geom for geom in geoms if m.geom_priority[geom] == m.geom_priority[both].max()]
    frictions, solrefs = m.geom_friction[ruling], m.geom_solref[ruling]
    by_rule = (frictions.max(0), frictions.prod(0) ** (1 / len(ruling)), frictions.min(0))
    return Pair(
        geoms,
        condim=int(m.geom_condim[ruling].max()),
        friction=by_rule[m.opt.fricmix][[0, 0, 1, 2, 2]],
        margin=m.geom_margin[both].sum(),
        gap=m.geom_gap[both].sum(),
        solref=solrefs.mean(0) if (solrefs[:, 0] > 0).all() else solrefs.min(0),
        solimp=m.geom_solimp[ruling].mean(0),
    )
