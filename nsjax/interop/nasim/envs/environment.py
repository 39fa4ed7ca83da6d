"""`NASimEnv`."""

import functools
from typing import Any

import gymnasium
import numpy as np

from nsjax.core.env import Env
from nsjax.core.make import make
from nsjax.envs.networks import Network, Scenario
from nsjax.envs.networks.scenario import ROOT
from nsjax.envs.networks.views import FLAGS, SUCCESS
from nsjax.errors import check_choice, invalid
from nsjax.interop.actions import Actions
from nsjax.interop.calls import Place
from nsjax.interop.nasim.envs import kernels, render
from nsjax.interop.nasim.envs.action import (
    Action,
    FlatActionSpace,
    ParameterisedActionSpace,
    load_action_list,
)
from nsjax.interop.nasim.envs.state import Observation, State
from nsjax.interop.packed import Packed
from nsjax.spaces import Discrete


class NASimEnv(gymnasium.Env):
    """A stationary network. `to_native` gives it drift, and batches.

    Args:
        options: `host_firewalls` and `strict_firewalls`, as in `Network`.
    """

    metadata = {"render_modes": ["human", "ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        scenario: Scenario,
        fully_obs: bool = False,
        flat_actions: bool = True,
        flat_obs: bool = True,
        render_mode: str | None = None,
        **options: bool,
    ) -> None:
        self.scenario, self._options = scenario, options
        self.fully_obs, self.flat_actions, self.flat_obs = fully_obs, flat_actions, flat_obs
        self.render_mode = render_mode and check_choice(
            "render_mode", render_mode, self.metadata["render_modes"]
        )
        self._place = place = Place.current("cpu")._replace(x64=False)
        with place.active():
            network = Network(scenario, fully_obs, **options)
        self.name, self._at, self._network = scenario.name, network.columns, place.pack(network)

        listed = load_action_list(scenario)
        self.actions, self._indices = (
            dict(enumerate(listed)),
            {_what(x): index for index, x in enumerate(listed)},
        )
        self._by_identity = {id(action): index for index, action in enumerate(listed)}
        self._orders = Actions(place, Discrete(2 * len(listed) + 2))
        nvec = np.add(network.variant(flat_actions=False).action_space.high, 1).tolist()  # pyright: ignore
        index_of = functools.partial(_flat_index, place, self._network, {})
        self.action_space: Any = (
            FlatActionSpace(listed) if flat_actions else ParameterisedActionSpace(listed, nvec, index_of)
        )

        self._first = place.call(kernels.first, self._network)[0].read()
        self._refused: tuple[bytes, tuple] = b"", ()
        self._tensor_layout = place.pack(self._first[0]).layout
        shape = (self._first[1].size,) if flat_obs else self._first[1].shape
        self.observation_space = gymnasium.spaces.Box(*network.bounds, shape)
        self.reset()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.steps, self.current_state = 0, self.generate_initial_state()
        return self._shown(Observation(self._first[1].copy(), self.scenario, self._at)), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Takes an index, a vector or an `Action`. It never resets."""
        self.current_state, obs, reward, done, info = self.generative_step(self.current_state, action)
        self.steps, limit = self.steps + 1, self.scenario.step_limit
        return self._shown(obs), reward, done, limit is not None and self.steps >= limit, info

    def generative_step(
        self, state: State, action: Any
    ) -> tuple[State, Observation, float, bool, dict[str, Any]]:
        """A step from any state, which leaves the environment's own alone."""
        action = self._resolved(action)
        tensor, shown, value, done, outcome = self._advanced(
            state, action, self.np_random.random() < action.prob
        )
        after, obs = State(tensor, self.scenario, self._at), Observation(shown, self.scenario, self._at)
        info: dict[str, Any] = {
            "value": value,
            "services": {},
            "os": {},
            "processes": {},
            "access": {},
            "discovered": {},
            "newly_discovered": {},
        }
        info.update({flag: outcome == index for index, flag in enumerate(FLAGS)})
        if outcome == SUCCESS and not action.is_noop():
            info |= self._findings(action, state.tensor, tensor)
        return after, obs, value - action.cost, done, info

    def successor(self, state: State, action: Any) -> State:
        """The next state, if the draw passes."""
        return State(self._advanced(state, self._resolved(action), True)[0], self.scenario, self._at)

    def generate_initial_state(self) -> State:
        return State(self._first[0].copy(), self.scenario, self._at)

    def generate_random_initial_state(self) -> State:
        """The first state, with a uniform system on each host, and a fair coin for each of its programs."""
        state, at, rng = self.generate_initial_state(), self._at, self.np_random
        hosts, systems = len(state.tensor), len(self.scenario.os)
        state.tensor[:, at.os : at.services] = np.eye(systems)[rng.integers(systems, size=hosts)]
        state.tensor[:, at.services :] = rng.integers(2, size=(hosts, at.end - at.services))
        return state

    def goal_reached(self, state: State | None = None) -> bool:
        state = state or self.current_state
        return all(state.host_has_access(address, ROOT) for address in self.scenario.sensitive_hosts)

    def get_action_mask(self) -> np.ndarray:
        """1 for each flat action on a discovered host."""
        if not self.flat_actions:
            raise ValueError("An action mask needs flat_actions=True")
        discovered = self.current_state.tensor[:, self._at.discovered]
        return np.repeat(discovered, len(self.actions) // len(discovered)).astype(np.int64)

    def get_minimum_hops(self) -> int:
        return self.scenario.minimum_hops()

    def get_score_upper_bound(self) -> float:
        """NASim's estimate. It leaves out the values of other hosts, so an episode can earn more."""
        discoveries = sum(host.discovery_value for host in self.scenario.hosts.values())
        return sum(self.scenario.sensitive_hosts.values()) + discoveries - self.get_minimum_hops()

    def to_native(self, drift: Any = None, **keywords: Any) -> Env:
        """What `nsjax.make` gives for this scenario and these options."""
        options = self._options | {"reveal_network": keywords.pop("reveal_network", False)}
        network = Network(self.scenario, self.fully_obs, self.flat_actions, self.flat_obs, **options)
        return make(network, drift, **keywords)

    def render(self) -> Any:
        return self.render_mode and self.render_obs(self.render_mode)

    def render_obs(self, mode: str = "human", obs: Any = None) -> str | None:
        hosts, flags = self._as(Observation, self.last_obs if obs is None else obs).get_readable()
        return render.text(mode, "Observation:", [flags], hosts)

    def render_state(self, mode: str = "human", state: Any = None) -> str | None:
        return render.text(
            mode, "State:", self._as(State, self.current_state if state is None else state).get_readable()
        )

    def render_action(self, action: Any) -> None:
        print(self._resolved(action))

    def render_network_graph(self, ax: Any = None, show: bool = False) -> Any:
        """Draws the hosts, coloured by their status, and gives the axes."""
        return render.graph(self.scenario, self.current_state, ax, show)

    def render_episode(self, episode: list[tuple], width: float = 7, height: float = 7) -> Any:
        """Shows `(state, action, reward, done)` tuples one at a time. The arrow keys move between them."""
        return render.episode(self.scenario, episode, width, height)

    def _shown(self, obs: Observation) -> np.ndarray:
        self.last_obs = obs
        return obs.tensor.ravel() if self.flat_obs else obs.tensor

    def _as(self, kind: Any, value: Any) -> Any:
        return (
            kind(np.reshape(value, (-1, self._at.end)), self.scenario, self._at)
            if isinstance(value, np.ndarray)
            else value
        )

    def _resolved(self, action: Any) -> Action:
        return action if isinstance(action, Action) else self.action_space.get_action(action)

    def _index(self, action: Action) -> int:
        index = self._by_identity.get(id(action))
        if index is not None and self.actions[index] is action:
            return index
        if (index := len(self.actions) if action.is_noop() else self._indices.get(_what(action))) is None:
            raise ValueError(f"{self.name} has no such action as {action}")
        return index

    def _advanced(self, state: State, action: Action, lucky: bool) -> tuple:
        if not isinstance(state, State) or state.tensor.shape != self._first[0].shape:
            raise invalid("state", state, f"a State of {self.name}")
        matrix, index = np.ascontiguousarray(state.tensor, np.float32), self._index(action)
        host = index * len(matrix) // len(self.actions)
        if host == len(matrix) or matrix[host, self._at.discovered]:
            return self._called(matrix, 2 * index + lucky)
        # Every action outside the mask ends alike, so one call serves until the state changes.
        if (key := matrix.tobytes()) != self._refused[0]:
            self._refused = key, self._called(matrix, 2 * index)
        after, shown, *rest = self._refused[1]
        return after.copy(), shown.copy(), *rest

    def _called(self, matrix: np.ndarray, order: int) -> tuple:
        tensor = Packed(self._tensor_layout, matrix.ravel().view(np.uint32))
        words = Packed(self._orders.layout, self._orders.words(order))
        return self._place.call(kernels.advance, self._network, tensor, words)[0].read()

    def _findings(self, action: Any, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
        """What a successful action adds to `info`."""
        at, scenario = self._at, self.scenario
        if action.is_subnet_scan():
            linked, new = scenario.topology[action.target[0]], (after - before)[:, at.discovered] > 0
            return {
                "discovered": {address: bool(linked[address[0]]) for address in scenario.hosts},
                "newly_discovered": dict(zip(scenario.hosts, new.tolist(), strict=True)),
            }
        row = after[self._index(action) * len(after) // len(self.actions)].tolist()
        found = {
            key: dict(zip(getattr(scenario, key), row[getattr(at, key) :], strict=False))
            for key in _FOUND[type(action).__name__]
        }
        return (
            found
            if action.is_remote() and action.is_scan()
            else found | {"access": getattr(action, "access", int(row[at.access]))}
        )


_FOUND = {
    "ServiceScan": ("services",),
    "OSScan": ("os",),
    "ProcessScan": ("processes",),
    "Exploit": ("services", "os"),
    "PrivilegeEscalation": ("processes", "os"),
}


def _what(action: Action) -> tuple:
    """What it does to the network. A program's own object may have another name, cost or chance."""
    return type(action), *(
        value for key, value in vars(action).items() if key not in ("name", "cost", "prob")
    )


def _flat_index(place: Place, network: Packed, known: dict[tuple, int], vector: tuple) -> int | None:
    if vector not in known:
        known[vector] = place.call(kernels.flat_index, network, place.pack(np.array(vector, np.int32)))[
            0
        ].read()
    return known[vector] if known[vector] >= 0 else None
