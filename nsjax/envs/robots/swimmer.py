"""Gymnasium's Swimmer-v5 (Coulom, 2002)."""

from pathlib import Path
from typing import ClassVar

from nsjax.domains import NON_NEGATIVE
from nsjax.envs.robots.robot import model_file
from nsjax.envs.robots.runner import Runner
from nsjax.settings import Number, setting, size


class Swimmer(Runner):
    """Bend two joints to swim along x through a thick fluid."""

    xml_file: str | Path = model_file("swimmer.xml")
    frame_skip: int = size(4)
    reset_noise_scale: Number = setting(NON_NEGATIVE, default=0.1)
    ctrl_cost_weight: Number = setting(default=1e-4)

    listed = ("body_mid_mass",)
    aliases: ClassVar = {"body_mid_mass": "mid_mass"}
