"""A whole study, from its file to its plots."""

import tempfile
from pathlib import Path

import jax

from benchmarks.contenders import Work
from nsjax import experiments

EPISODES = 2048


def study(rates: int, agent: str) -> Work:
    """Each run compiles, as a user's would."""
    text = f"""
env: CartPole-v1
drift:
  masspole: {{update: IncrementUpdate, k: {{sweep: {{from: 0.01, to: 0.02, count: {rates}}}}}}}
agents: [{agent}]
episodes: {EPISODES // rates}
"""

    def run() -> None:
        jax.clear_caches()
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / "study.yaml").write_text(text, "utf-8")
            experiments.run(file, Path(folder) / "out")

    return Work(run, EPISODES)
