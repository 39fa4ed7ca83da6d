"""How `solref` and `solimp` make a constraint soft."""

from typing import NamedTuple, Self

import numpy as np

from nsjax import lanes
from nsjax.lanes import Real, where
from nsjax.physics.model import Model, mj


class Softness(NamedTuple):
    """A spring and damper, and the sigmoid on which impedance rises from `shallow` to `deep`."""

    stiffness: Real
    damping: Real
    shallow: Real
    deep: Real
    width: Real
    midpoint: Real
    power: Real

    @classmethod
    def of(cls, model: Model, solref: np.ndarray, solimp: np.ndarray) -> Self:
        shallow, deep, midpoint = np.clip(solimp[[0, 1, 3]], mj.mjMINIMP, mj.mjMAXIMP)
        width, power = solimp[[2, 4]]
        stiffness, damping = -solref
        if solref[0] > 0:
            time = max(solref[0], 0 if model.disables("REFSAFE") else 2 * model.compiled.opt.timestep)
            stiffness, damping = 1 / (time * solref[1]) ** 2, 2 / time
        spring = stiffness / deep**2, damping / deep
        if width <= mj.mjMINVAL:
            shallow = deep = (shallow + deep) / 2
        return cls(*spring, shallow, deep, max(width, mj.mjMINVAL), midpoint, power)

    def impedance(self, depth: Real) -> Real:
        x, middle = lanes.clip(depth / self.width, 0.0, 1.0), self.midpoint
        curved = where(x <= middle, x * x / middle, 1 - (1 - x) ** 2 / (1 - middle))
        return self.shallow + (self.deep - self.shallow) * where(self.power > 1, curved, x)
