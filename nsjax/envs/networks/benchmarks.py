"""NASim's eighteen benchmarks. The facts of the nine static ones are Jonathon Schwartz's (MIT licence)."""

from types import SimpleNamespace
from typing import Any, NamedTuple

from nsjax.envs.networks.generator import generate_scenario
from nsjax.envs.networks.loader import parse_scenario
from nsjax.envs.networks.network import Network
from nsjax.envs.networks.scenario import ROOT, SCANS, USER, Address, Attack, Scenario
from nsjax.errors import check_choice


class _Kit(NamedTuple):
    """An exploit for each service, an escalation for each process, and the step limit."""

    exploits: tuple[Attack, ...]
    privescs: tuple[Attack, ...]
    step_limit: int


class _Facts(NamedTuple):
    """A static benchmark.

    Attributes:
        hosts: each one's system and software, with bars between subnets.
        links: such as "1-2 ssh/ftp+http", for the services allowed from 1 to 2, and back.
        denied: a host, a source, and the service that the host denies to it.
    """

    kit: _Kit
    hosts: str
    links: str
    denied: tuple[tuple[Address, Address, str], ...] = ()


_SSH, _HTTP = Attack("ssh", "linux", 0.9, 3, USER), Attack("http", None, 0.9, 2, USER)
_FTP = Attack("ftp", "windows", 0.6, 1, ROOT)
_PRIVESCS = tuple(
    Attack(process, os, 1.0, 1, ROOT)
    for process, os in {"tomcat": "linux", "daclsvc": "windows", "schtask": "windows"}.items()
)
_TINY = _Kit((Attack("ssh", "linux", 0.8, 1, USER),), _PRIVESCS[:1], 1000)
_SMALL = _Kit((_SSH, _FTP, _HTTP), _PRIVESCS[:2], 1000)
_SMALL_USER = _SMALL._replace(exploits=(_SSH, _FTP._replace(access=USER), _HTTP))
_MEDIUM = _Kit(
    (*_SMALL.exploits, Attack("samba", "linux", 0.3, 2, ROOT), Attack("smtp", "windows", 0.6, 3, USER)),
    _PRIVESCS,
    2000,
)

_STATIC = {
    "tiny": _Facts(
        _TINY,
        "linux ssh tomcat | linux ssh tomcat goal | linux ssh tomcat goal",
        "0-1 ssh/, 1-2 /ssh, 1-3 ssh/ssh, 2-3 ssh/ssh",
        denied=(((1, 0), (3, 0), "ssh"), ((2, 0), (1, 0), "ssh")),
    ),
    "tiny-hard": _Facts(
        _SMALL,
        "linux http | linux ssh ftp tomcat goal | windows ftp daclsvc goal",
        "0-1 http/, 1-2 ssh/ssh, 1-3 /ssh, 2-3 ftp+ssh/ftp+ssh",
    ),
    "tiny-small": _Facts(
        _SMALL,
        "linux http tomcat | linux ssh ftp tomcat goal | windows ftp, windows ftp http daclsvc | "
        "windows ssh ftp goal",
        "0-1 http/, 1-2 ssh/ssh, 1-3 /ssh, 2-3 http/ftp, 3-4 ssh+ftp/ftp",
    ),
    "small": _Facts(
        _SMALL_USER,
        "linux http | linux ssh ftp tomcat goal | windows ftp, windows ftp http daclsvc, windows "
        "ftp daclsvc, windows ftp, windows ftp daclsvc | linux ssh ftp tomcat goal",
        "0-1 http/, 1-2 ssh/ssh, 1-3 /ssh, 2-3 http/ftp, 3-4 ssh+ftp/ftp",
    ),
    "small-honeypot": _Facts(
        _SMALL_USER,
        "linux http | linux ssh ftp tomcat goal | windows ftp, windows ftp http daclsvc, windows "
        "ftp http daclsvc honeypot, windows ftp, windows ftp daclsvc | linux ssh ftp tomcat goal",
        "0-1 http/, 1-2 ssh/ssh, 1-3 /ssh, 2-3 http/ftp, 3-4 ssh+ftp/ftp",
    ),
    "small-linear": _Facts(
        _SMALL,
        "linux http | linux ssh ftp tomcat | windows ftp goal, linux ssh | windows http daclsvc "
        "goal | linux ftp ssh, windows ftp daclsvc | linux http tomcat",
        "0-1 http/, 0-6 http/, 1-2 ssh+ftp/http, 2-3 ssh/ssh+ftp, 3-4 /, 4-5 ftp/ftp+http, 5-6 http/ssh",
    ),
    "medium": _Facts(
        _MEDIUM,
        "linux http | windows smtp schtask goal | windows ftp schtask, windows ftp http daclsvc, "
        "windows ftp, windows ftp schtask, windows ftp schtask | linux ssh, linux ssh, linux ssh, "
        "windows ssh ftp tomcat, windows ssh ftp tomcat | linux ssh samba goal, linux ssh http "
        "tomcat, linux ssh, linux ssh",
        "0-1 http/, 1-2 smtp/ssh, 1-3 /ssh, 2-3 http/smtp, 3-4 ssh+ftp/ftp+ssh, 3-5 ssh+ftp/ftp+ssh",
    ),
    "medium-single-site": _Facts(
        _MEDIUM,
        "linux ftp tomcat, linux ftp ssh tomcat, windows ftp schtask, windows smtp schtask goal, "
        "windows ftp schtask, linux ftp ssh tomcat, windows ftp daclsvc, windows http, linux ssh "
        "tomcat goal, windows ftp schtask, windows ssh, windows ftp daclsvc, windows ftp ssh, "
        "windows ftp, windows ftp schtask, linux http",
        "0-1 http/",
    ),
    "medium-multi-site": _Facts(
        _MEDIUM,
        "linux ssh tomcat, linux ssh tomcat | windows smtp, windows smtp schtask goal | linux ssh "
        "tomcat, linux ssh http, linux ssh, linux ssh, linux ssh tomcat goal, linux ssh | windows "
        "ftp daclsvc, windows ftp daclsvc | windows ftp daclsvc schtask, windows ftp http | linux "
        "ssh tomcat, windows ssh samba",
        "0-1 /, 0-4 /, 0-5 http/, 0-6 samba/, 1-2 /ssh, 1-3 /ssh, 2-3 http/smtp, 2-4 ftp/smtp, 2-5 "
        "ftp/smtp, 2-6 ftp+ssh/smtp",
    ),
}

_SIZES = (
    "num_hosts",
    "num_os",
    "num_services",
    "num_processes",
    "num_exploits",
    "restrictiveness",
    "step_limit",
)
_GENERATED = {
    "tiny-gen": (3, 1, 1, 1, 1, 1, 1000),
    "tiny-gen-rgoal": (3, 1, 1, 1, 1, 1, 1000),
    "small-gen": (8, 2, 3, 2, 3, 2, 1000),
    "small-gen-rgoal": (8, 2, 3, 2, 3, 2, 1000),
    "medium-gen": (16, 2, 5, 2, 5, 3, 2000),
    "large-gen": (23, 3, 7, 3, 7, 3, 5000),
    "huge-gen": (38, 4, 10, 4, 10, 3, 10_000),
    "pocp-1-gen": (35, 2, 50, 2, 60, 5, 30_000),
    "pocp-2-gen": (95, 3, 10, 3, 30, 5, 30_000),
}
NAMES = (*_STATIC, *_GENERATED)


def benchmark_scenario(name: str, seed: int | None = 0) -> Scenario:
    """`seed` picks a generated benchmark's network. `None` draws one."""
    if check_choice("benchmark", name, NAMES) in _STATIC:
        return parse_scenario(_definition(_STATIC[name]), name)
    sizes: dict[str, Any] = dict(zip(_SIZES, _GENERATED[name], strict=True))
    return generate_scenario(
        **sizes,
        r_sensitive=100,
        r_user=100,
        exploit_probs="mixed",
        random_goal=name.endswith("-rgoal"),
        seed=seed,
        name=name.replace("-rgoal", "-rangoal"),
    )


def _definition(facts: _Facts) -> dict[str, Any]:
    kit, subnets = facts.kit, [part.split(",") for part in facts.hosts.split("|")]
    services, processes = ([attack.needs for attack in attacks] for attacks in kit[:2])
    words = {(s, i): host.split() for s, hosts in enumerate(subnets, 1) for i, host in enumerate(hosts)}
    firewall = {}
    for ends, allowed in map(str.split, facts.links.split(",")):
        a, b = map(int, ends.split("-"))
        firewall[a, b], firewall[b, a] = (way.replace("+", " ").split() for way in allowed.split("/"))
    side = range(len(subnets) + 1)
    return {
        "subnets": list(map(len, subnets)),
        "topology": [[int(a == b or (a, b) in firewall) for b in side] for a in side],
        "sensitive_hosts": {address: 100 for address in words if "goal" in words[address]},
        "os": sorted({system for system, *_ in words.values()}),
        "services": services,
        "processes": processes,
        "exploits": {f"e_{x.needs}": x._asdict() | {"service": x.needs} for x in kit.exploits},
        "privilege_escalation": {f"pe_{x.needs}": x._asdict() | {"process": x.needs} for x in kit.privescs},
        **{f"{scan}_cost": 1 for scan in SCANS},
        "host_configurations": {
            address: {
                "os": system,
                "services": [word for word in rest if word in services],
                "processes": [word for word in rest if word in processes],
                "value": -100 if "honeypot" in rest else None,
                "firewall": {source: [service] for host, source, service in facts.denied if host == address},
            }
            for address, (system, *rest) in words.items()
        },
        "firewall": firewall,
        "step_limit": kit.step_limit,
    }


class _Factory:
    """What the registry builds a benchmark with."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.max_episode_steps = _STATIC[name].kit.step_limit if name in _STATIC else _GENERATED[name][-1]

    def __call__(
        self,
        seed: int = 0,
        fully_obs: bool = False,
        flat_actions: bool = True,
        flat_obs: bool = True,
        host_firewalls: bool = True,
        strict_firewalls: bool = False,
        reveal_network: bool = False,
    ) -> Network:
        options = fully_obs, flat_actions, flat_obs, host_firewalls, strict_firewalls, reveal_network
        return Network(benchmark_scenario(self._name, seed), *options)


factories = SimpleNamespace(**{name.replace("-", "_"): _Factory(name) for name in NAMES})
