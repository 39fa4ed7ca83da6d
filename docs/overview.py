"""Draws the README's picture: python docs/overview.py"""

from pathlib import Path

import jax
import matplotlib
import numpy as np
from matplotlib.figure import Figure

import nsjax
from nsjax import render
from nsjax.agents import MCTS
from nsjax.analysis import ClairvoyantOracle, record_episodes
from nsjax.core.make import notified
from nsjax.drift import ContinuousScheduler, Intended, RegimeSwitching
from nsjax.experiments.plots import COLOURS, STYLE

KEY, STEPS = jax.random.key(3), 60
ICE = Intended(RegimeSwitching(ContinuousScheduler(), [1, 0.4], [[0.75, 0.25], [0.08, 0.92]]))


def lake(level: str, delay: int = 0) -> nsjax.Env:
    options = {
        "modified_rewards": {"H": -1},
        "max_episode_steps": STEPS,
        "monitor": nsjax.Monitor(delay, max_delay=4),
    }
    return nsjax.make("FrozenLake-v1", {"P": ICE}, **options, **notified(level))


late = lake("detailed", 4)
states = jax.lax.scan(lambda state, _: (late.step(state, 0)[0],) * 2, late.reset(KEY)[0], length=STEPS)[1]
told = jax.vmap(late.planning_model)(states).state.params["P"]
players = {
    "MCTS, not told": (lake("none"), MCTS(200)),
    "MCTS, told late": (late, MCTS(200)),
    "MCTS, told at once": (lake("detailed"), MCTS(200)),
    "clairvoyant oracle": (late, ClairvoyantOracle()),
}

with matplotlib.rc_context(STYLE):
    figure = Figure((11, 3.1))
    world, path, regret = figure.subplots(1, 3, width_ratios=(1, 1.7, 1.7))
    world.imshow(render.frame(late, late.reset(KEY)[0], width=400, height=400))
    world.set_title("An environment", loc="left")
    world.axis("off")
    path.step(range(STEPS), states.params["P"][:, 0], where="post", color="0.15", label="the truth")
    path.step(range(STEPS), told[:, 0], "--", where="post", color=COLOURS[1], label="what the agent is told")
    path.set(xlabel="step", ylabel="chance of the intended move", ylim=(0.2, 1.05))
    path.set_title("whose parameters drift,", loc="left")
    path.legend(loc="lower center", ncols=2)
    for (name, (env, agent)), colour in zip(players.items(), COLOURS, strict=False):
        regret.plot(np.cumsum(record_episodes(env, agent, KEY, 512).gaps.mean(0)), label=name, color=colour)
    regret.set(xlabel="step", ylabel="exact regret")
    regret.set_title("and what that costs each agent", loc="left")
    regret.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=130)
