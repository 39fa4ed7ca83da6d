"""The PPO that nsjax, rejax and Stable-Baselines3 all run, and how long each must run it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from benchmarks.contenders import Work

MASS_STEP = 0.001
TARGET, EPISODES, SEEDS, MOST_STEPS = 475, 32, 10, 500_000


class Sizes(NamedTuple):
    """The rest is the same in all: 64 x 64 tanh networks, normalised observations and rewards, a constant
    learning rate, gamma 0.99, lambda 0.95, clip 0.2, entropy 0.01, value 0.5 and gradients clipped at 0.5."""

    num_envs: int
    num_steps: int
    minibatches: int
    epochs: int
    learning_rate: float

    @property
    def batch(self) -> int:
        return self.num_envs * self.num_steps


DEFAULTS = {
    "nsjax": Sizes(64, 32, 8, 4, 5e-4),
    "rejax": Sizes(64, 64, 16, 8, 3e-4),
    "Stable-Baselines3": Sizes(1, 2048, 32, 10, 3e-4),
}
SIZES = DEFAULTS | {"wide": DEFAULTS["nsjax"]._replace(num_envs=4096)}


def to_target(
    sizes: Sizes, returns: Callable[[int], Iterable[float]], train: Callable[[int, int], Any]
) -> Work:
    """Each seed trains for the iterations that it needs to reach `TARGET`. The rate is in runs a minute.

    `returns(seed)` gives the policy's mean return after each iteration. It is called here, off the clock.
    """
    most = MOST_STEPS // sizes.batch
    needed = [
        next(done for done, mean in enumerate(returns(seed), 1) if mean >= TARGET or done == most)
        for seed in range(SEEDS)
    ]
    note = f"{sum(needed) * sizes.batch // SEEDS:,} steps a run"
    note += f", {needed.count(most)} of {SEEDS} cut off" * (most in needed)
    return Work(lambda: [train(seed, iterations) for seed, iterations in enumerate(needed)], 60 * SEEDS, note)
