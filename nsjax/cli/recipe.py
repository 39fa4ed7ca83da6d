"""A run as the command line describes it. Its checkpoint keeps this, so a folder needs no other settings."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import nsjax
from nsjax import checkpoints
from nsjax.agents import Learner
from nsjax.core.make import notified
from nsjax.errors import check_choice
from nsjax.experiments.catalogue import LEARNERS
from nsjax.experiments.expressions import built, parsed

CHECKPOINT = checkpoints.FILE_NAME
_SPELLINGS = {name.lower(): name for name in LEARNERS} | {"dqn": "DoubleDQN", "ddqn": "DoubleDQN"}


@dataclass(frozen=True)
class Recipe:
    """The dictionaries hold text as it was typed."""

    algorithm: str = ""
    environment: str = ""
    steps: float = 500_000
    seed: int = 0
    notification: str = "none"
    drift: dict[str, str] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def stored(cls, checkpoint: Path) -> Self:
        notes = checkpoints.load_notes(checkpoint)
        if not (isinstance(notes, dict) and "recipe" in notes):
            raise ValueError(
                f"{checkpoint} is not from nsjax train. Open it with nsjax.checkpoints in Python"
            )
        return cls(**notes["recipe"])

    @property
    def notes(self) -> dict[str, Any]:
        return {"recipe": asdict(self)}

    def updated(self, **given: Any) -> Self:
        """With what is given in place of what was. `None` is not given, and dictionaries are merged."""
        merged = {
            name: getattr(self, name) | value for name, value in given.items() if isinstance(value, dict)
        }
        return replace(self, **{name: value for name, value in given.items() if value is not None} | merged)

    def env(self) -> nsjax.Env:
        told, options = notified(self.notification), _values(self.options)
        for name in options.keys() & {"id", "drift", "change_notification", "delta_change_notification"}:
            raise ValueError(f"{name} is not for --option; see ENVIRONMENT, --drift and --notification")
        return nsjax.make(self.environment, _values(self.drift), **told, **options)

    def learner(self) -> Learner:
        name = check_choice("algorithm", _SPELLINGS.get(self.algorithm.lower(), self.algorithm), LEARNERS)
        told = self.notification != "none" and bool(self.drift)
        return built(LEARNERS[name], (), {"notified": told} | _values(self.settings))


def _values(texts: dict[str, str]) -> dict[str, Any]:
    return {name: parsed(text) for name, text in texts.items()}
