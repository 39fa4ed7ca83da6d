"""A compiled MJCF model that can be a static field."""

import hashlib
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
        bundled = Path(str(resources.files("gymnasium"))) / "envs" / "mujoco" / "assets" / xml_file
        is_bundled = Path(xml_file).name == xml_file and bundled.is_file()
        path = bundled if is_bundled else Path(xml_file).expanduser()
        if not path.is_file():
            raise invalid("xml_file", str(xml_file), "an MJCF file or the name of one of Gymnasium's")
        spec = mj.MjSpec.from_file(str(path.absolute()))
        compiled = spec.compile()
        if compiled.na or compiled.nhistory:
            raise ValueError(
                f"{xml_file} has actuators or sensors with a state of their own, which nsjax lacks"
            )
        binary = np.zeros(mj.mj_sizeModel(compiled), np.uint8)
        mj.mj_saveModel(compiled, None, binary)
        return cls(hashlib.sha256(binary.data).hexdigest(), spec, compiled)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    @property
    def uses_rk4(self) -> bool:
        return self.compiled.opt.integrator == mj.mjtIntegrator.mjINT_RK4

    def find(self, kind: str, name: str) -> int | None:
        """The id of the "body" or "geom" called `name`."""
        index = mj.mj_name2id(self.compiled, mj.mju_str2Type(kind), name)
        return index if index >= 0 else None

    def only_touches(self, geom: int) -> bool:
        """Whether `geom` takes part in every contact that can occur."""
        model = self.compiled
        moving = model.body_weldid[model.geom_bodyid] != 0
        others = np.arange(model.ngeom) != geom
        may_touch = (model.geom_contype[:, None] & model.geom_conaffinity != 0) & (moving[:, None] | moving)
        np.fill_diagonal(may_touch, False)
        return not model.npair and not may_touch[np.ix_(others, others)].any()
