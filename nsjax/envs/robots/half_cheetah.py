"""Gymnasium's HalfCheetah-v5 (Wawrzyński, 2009)."""

from pathlib import Path
from typing import ClassVar

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.robots.robot import model_file
from nsjax.envs.robots.runner import Runner
from nsjax.settings import Number, setting

_LIMBS = ("bthigh", "bshin", "bfoot", "fthigh", "fshin", "ffeet")


class HalfCheetah(Runner):
    """Drive six joints to run along x, in a plane."""

    xml_file: str | Path = model_file("half_cheetah.xml")
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.1)

    horizontal_positions = 1
    normal_start_velocities = True
    listed = (
        "gravity",
        *(f"{body}_mass" for body in ("torso", *_LIMBS)),
        "floor_friction",
        *(f"{joint}_damping" for joint in _LIMBS),
    )
    aliases: ClassVar = {"ffeet_mass": "ffoot_mass", "ffeet_damping": "ffoot_damping"}
