"""The best return on a network where only the goals pay, by a shortest-path search."""

import heapq
import itertools

from nsjax.envs.networks import Scenario
from nsjax.interop.nasim.envs import NASimEnv
from nsjax.interop.nasim.envs.action import Action
from nsjax.interop.nasim.envs.state import State


def best_return(scenario: Scenario) -> float:
    env, order = NASimEnv(scenario), itertools.count()
    useful = [
        x for x in env.actions.values() if x.is_exploit() or x.is_privilege_escalation() or x.is_subnet_scan()
    ]
    first, prize = env.generate_initial_state(), sum(scenario.sensitive_hosts.values())
    frontier, seen = [(0.0, next(order), first)], set()
    while frontier:
        cost, _, state = heapq.heappop(frontier)
        if env.goal_reached(state):
            return prize - cost
        if state not in seen:
            seen.add(state)
            for action in (x for x in useful if _helps(scenario, state, x)):
                heapq.heappush(frontier, (cost + action.cost, next(order), env.successor(state, action)))
    raise ValueError(f"The goals of {scenario.name} cannot be reached")


def _helps(scenario: Scenario, state: State, action: Action) -> bool:
    """But for the goals, one host of a subnet serves as well as all of them."""
    held = state.host_compromised
    subnet = action.target[0]
    if action.target in scenario.sensitive_hosts or action.is_subnet_scan():
        return True
    return action.is_exploit() and not any(held((subnet, i)) for i in range(scenario.subnets[subnet]))
