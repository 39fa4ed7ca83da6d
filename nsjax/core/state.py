"""The records that an environment passes in and out."""

from typing import Any, NamedTuple

import equinox as eqx
from jax import Array

from nsjax.envs.dynamics import Params
from nsjax.random import Rng, Words


class Observation(NamedTuple):
    """All that a model-free agent is told. The dictionaries have a key for each drifting parameter.

    Attributes:
        state: the dynamics' own observation.
        env_change: 1 if an update took effect in the last step; always 0 at level none.
        delta_change: the size of that change; 0 unless the level is detailed.
        relative_time: steps taken in this episode.
        action_mask: which actions are legal, or `None` if the environment has no mask.
    """

    state: Array
    env_change: dict[str, Array]
    delta_change: dict[str, Array]
    relative_time: Array
    action_mask: Array | None = None


class Step(NamedTuple):
    obs: Observation
    reward: Array
    terminated: Array
    truncated: Array


class Truth(NamedTuple):
    """What really happened in the last step, whatever the notification level. No agent is given this.

    Attributes:
        changed: for each drifting parameter, whether an update took effect.
        delta: the size of each change.
        refused: whether an update fired but its value was out of range or not finite.
        diverged: whether the transition was not finite, which ended the episode.
        invalid_input: whether the action, or a setting that was traced and so could not raise, was invalid.
    """

    changed: dict[str, Array]
    delta: dict[str, Array]
    refused: dict[str, Array]
    diverged: Array
    invalid_input: Array


class State(eqx.Module):
    """One instance of an environment. Change a field with `dataclasses.replace`.

    Attributes:
        physical: the dynamics' own state.
        params: every parameter, at the value that governed the last transition.
        t: steps taken in this episode.
        age: steps taken since `reset`, over all episodes. It is the lifetime clock.
        episode: episodes finished since `reset`.
        terminated: whether this episode has terminated.
        truth: the last step's changes and flags.
        residuals, memories: the rest of each drifting parameter's `Track`.
        seed: the root of this instance's random streams.
        reports: what each monitor has told the agent, or `None` if there are none.
    """

    physical: Any
    params: Params
    t: Array
    age: Array
    episode: Array
    terminated: Array
    truth: Truth
    residuals: Params
    memories: dict[str, Any]
    seed: Words
    reports: Any = None

    def stream(self, name: str) -> Rng:
        """This step's place in one of the instance's independent streams."""
        return Rng(self.seed, (self.episode, self.t), name)
