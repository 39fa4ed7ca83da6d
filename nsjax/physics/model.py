"""A compiled MJCF model that can be a static field."""

import functools
import hashlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, Self

import mujoco
import numpy as np

from nsjax.errors import invalid

mj: Any = mujoco
"""MuJoCo's bindings ship no type stubs."""


@dataclass(frozen=True)
class Model:
    """Equal by content, so that loading one file twice compiles nothing twice."""

    fingerprint: str
    spec: Any = field(compare=False, repr=False)
    compiled: Any = field(compare=False, repr=False)

    @classmethod
    def load(cls, xml_file: str | Path) -> Self:
        """`xml_file` is a path, or the name of one of the installed Gymnasium's models."""
        if not isinstance(xml_file, str | Path):
            raise invalid("xml_file", xml_file, "a path")
        bundled = Path(str(resources.files("gymnasium"))) / "envs" / "mujoco" / "assets" / xml_file
        is_bundled = Path(xml_file).name == xml_file and bundled.is_file()
        path = bundled if is_bundled else Path(xml_file).expanduser()
        if not path.is_file():
            raise invalid("xml_file", str(xml_file), "an MJCF file or the name of one of Gymnasium's")
        if path.suffix == ".xml":
            return cls.of(mj.MjSpec.from_file(str(path.absolute())))
        # MuJoCo picks its parser by the suffix, and knows neither ".mjcf" nor ".XML".
        alias = f"{path.absolute()}.xml"
        return cls.of(mj.MjSpec.from_file(alias, include={alias: path.read_bytes()}))

    @classmethod
    def of(cls, spec: Any) -> Self:
        with warnings.catch_warnings():
            # Gymnasium's HalfCheetah uses it, and a user can do nothing about that.
            warnings.filterwarnings("ignore", ".*'settotalmass' is deprecated")
            compiled = spec.compile()
        binary = np.zeros(mj.mj_sizeModel(compiled), np.uint8)
        mj.mj_saveModel(compiled, None, binary)
        return cls(hashlib.sha256(binary.data).hexdigest(), spec, compiled)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    @property
    def uses_rk4(self) -> bool:
        return self.compiled.opt.integrator == mj.mjtIntegrator.mjINT_RK4

    @property
    def affine_actuators(self) -> np.ndarray:
        """For each actuator, whether its gain and bias are affine in its length and velocity."""
        gain, bias = self.compiled.actuator_gaintype, self.compiled.actuator_biastype
        return (gain <= int(mj.mjtGain.mjGAIN_AFFINE)) & (bias <= int(mj.mjtBias.mjBIAS_AFFINE))

    @functools.cached_property
    def subtrees(self) -> np.ndarray:
        """`[a, b]` is whether body `b` is in the subtree of `a`."""
        contains = np.eye(self.compiled.nbody, dtype=bool)
        for body in range(len(contains) - 1, 0, -1):
            contains[self.compiled.body_parentid[body]] |= contains[body]
        return contains

    def state_beyond_reach(self) -> Iterator[str]:
        """The features whose state a `RobotState` does not carry."""
        m = self.compiled
        present = {
            "delays": m.nhistory,
            "plugins with a state": m.npluginstate,
            "plasticity": m.nplastic,
            "sleeping": m.opt.enableflags & int(mj.mjtEnableBit.mjENBL_SLEEP),
        }
        return (feature for feature, count in present.items() if count)

    def disables(self, flag: str) -> bool:
        return bool(self.compiled.opt.disableflags & int(getattr(mj.mjtDisableBit, f"mjDSBL_{flag}")))

    def name(self, kind: str, index: int) -> str:
        """What the file calls a "body", "joint", "geom" or "actuator", or else its kind and number."""
        return mj.mj_id2name(self.compiled, mj.mju_str2Type(kind), index) or f"{kind}_{index}"
