"""`Changes` as the libraries take them: whole fields of the model, with all that follows from them."""

import operator

import numpy as np
from jax import Array

from nsjax.numerics import real
from nsjax.physics.backend import Changes
from nsjax.physics.masses import derived_from_masses
from nsjax.physics.model import Model
from nsjax.physics.pairs import with_listed_pairs

Overrides = dict[str, Array]


def overridden(model: Model, changes: Changes) -> tuple[Model, Overrides]:
    """The model to simulate, and its fields that differ for this instance."""
    changes, fields = dict(changes), {}
    if scales := changes.pop("geom_friction_scale", None):
        # A contact takes the larger friction of its two geoms, so one geom's alone could not lower it.
        model = with_listed_pairs(model, frozenset(geom for (geom,) in scales))
        friction, sliding = real(model.compiled.pair_friction), np.arange(5) < 2
        for (geom,), scale in scales.items():
            touches = (model.compiled.pair_geom1 == geom) | (model.compiled.pair_geom2 == geom)
            friction = friction.at[np.ix_(touches, sliding)].multiply(scale)
        fields["pair_friction"] = friction
    for name, entries in changes.items():
        indices = tuple(np.transpose(list(entries)))
        fields[name] = (
            real(operator.attrgetter(name)(model.compiled)).at[indices].set(real([*entries.values()]))
        )
    if "body_mass" in changes:
        fields |= derived_from_masses(model, changes, fields["body_mass"])
    return model, fields
