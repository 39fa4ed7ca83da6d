"""Uniform actions."""

from typing import Any

from nsjax.interop.nasim.agents.episode import play


def run_random_agent(env: Any, step_limit: float = 1e6, verbose: bool = True) -> tuple[int, float, bool]:
    return play(env, lambda obs: env.action_space.sample(), step_limit, verbose)
