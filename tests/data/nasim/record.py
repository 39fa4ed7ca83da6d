"""Record the walks, the loader's verdicts and the generator's figures again from the published NASim:

    python -m venv .venv-nasim && .venv-nasim/bin/pip install nasim==0.12.0
    .venv-nasim/bin/python tests/data/nasim/record.py

Each case's inputs are read from the files beside this script, and what NASim gives for them is written back,
so `git diff` shows where a version differs. The best returns and plans are kept, as they come from a
shortest-path search and not from NASim.
"""

import ast
import copy
import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import yaml

HERE = Path(__file__).parent


def sparse(vector, before=0):
    return [x for index in np.flatnonzero(vector != before) for x in (int(index), float(vector[index]))]


def walked(env, walk):
    """Each step's results, with the draws forced."""
    yield env.reset()
    for action, luck in zip(walk["action"], walk["luck"], strict=True):
        with mock.patch("numpy.random.rand", return_value=1.0 - luck):
            yield env.step(action)


def edited(definition, path, value):
    definition = parent = copy.deepcopy(definition)
    for key in path[:-1]:
        parent = parent[key]
    if value == "<delete>":
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return definition


def figures(hosts, exploits, privescs, allowed):
    """Of one generated network. A host is its system and its sets of services and processes."""
    return {
        "services_per_host": np.mean([len(host[1]) for host in hosts]),
        "processes_per_host": np.mean([len(host[2]) for host in hosts]),
        "distinct_host_configs": len(set(hosts)),
        "exploit_prob": np.mean([x["prob"] for x in exploits]),
        "exploit_root_share": np.mean([x["access"] == 2 for x in exploits]),
        "exploit_any_os_share": np.mean([x["os"] is None for x in exploits]),
        "privesc_any_os_share": np.mean([x["os"] is None for x in privescs]),
        "services_allowed_1_to_3": len(allowed),
    }


def scenario_of(source):
    from nasim import scenarios
    from nasim.scenarios.host import Host

    if "file" in source:
        scenario = scenarios.load_scenario(str(HERE / source["file"]))
        for host in scenario.hosts.values() if source["host_rules"] == "enforced" else ():
            host.firewall = {ast.literal_eval(key): rule for key, rule in host.firewall.items()}
        return scenario
    if not (given := source.get("definition")):
        return scenarios.make_benchmark_scenario(source["benchmark"])

    def keyed(key):
        return {ast.literal_eval(pair): value for pair, value in given[key].items()}

    hosts = {
        address: Host(
            address,
            {name: name == host["os"] for name in given["os"]},
            *({name: name in host[kind] for name in given[kind]} for kind in ("services", "processes")),
            {},
            host["value"],
            host["discovery_value"],
        )
        for address, host in keyed("host_configurations").items()
    }
    parsed = {key: keyed(key) for key in ("sensitive_hosts", "firewall")}
    return scenarios.Scenario(given | parsed | {"subnets": [1, *given["subnets"]], "host": hosts})


def record_walks(case):
    from nasim.envs import NASimEnv

    scenario = scenario_of(case["scenario"])
    for walk in case["walks"]:
        (first, _), *steps = walked(NASimEnv(scenario, False, walk["flat_actions"]), walk)
        env = NASimEnv(scenario, True, walk["flat_actions"])
        wholes = [step[0] for step in walked(env, walk)]
        obs, rewards, dones, cuts, infos = zip(*steps, strict=True)
        keys = dict(
            zip("SCPU", ("success", "connection_error", "permission_error", "undefined_error"), strict=True)
        )
        walk.update(
            reward=list(map(float, rewards)),
            done=list(map(int, dones)),
            truncated=list(map(int, cuts)),
            flags="".join(next((letter for letter, key in keys.items() if info[key]), "-") for info in infos),
            value=[float(info["value"]) for info in infos],
            partial=list(map(sparse, obs)),
            full_delta=list(map(sparse, wholes[1:], wholes)),
        )
    case.update(
        reset_partial=sparse(first), reset_full=sparse(wholes[0]), n_actions=len(env.action_space.actions)
    )
    case.update(
        minimum_hops=int(env.get_minimum_hops()), score_upper_bound=float(env.get_score_upper_bound())
    )


def record_verdict(case):
    from nasim import scenarios

    tiny = yaml.safe_load((Path(scenarios.__file__).parent / "benchmark" / "tiny.yaml").read_text())
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump(edited(tiny, case["path"], case["value"]), file, sort_keys=False)
        try:
            scenarios.load_scenario(file.name)
            case["nasim"] = "accepted"
        except Exception as error:
            case["nasim"] = type(error).__name__


def record_statistics(name, seeds):
    from nasim import scenarios

    def on(switches):
        return frozenset(key for key in switches if switches[key])

    rows = []
    for scenario in (scenarios.make_benchmark_scenario(name, seed) for seed in range(seeds)):
        hosts = [(on(host.os), on(host.services), on(host.processes)) for host in scenario.hosts.values()]
        rows.append(
            figures(hosts, scenario.exploits.values(), scenario.privescs.values(), scenario.firewall[1, 3])
        )
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {key: {"mean": round(np.mean(x), 4), "sd": round(np.std(x), 4)} for key, x in columns.items()}


def rewrite(name, record):
    whole = json.loads((HERE / name).read_text())
    record(whole)
    text = json.dumps(whole, separators=(",", ":")).replace('{"name":', '\n{"name":')
    (HERE / name).write_text(text.replace(".0,", ",").replace(".0]", "]") + "\n")


if __name__ == "__main__":
    rewrite("walks.json", lambda whole: list(map(record_walks, whole["cases"])))
    rewrite("validation.json", lambda whole: list(map(record_verdict, whole["cases"])))
    rewrite(
        "generator.json",
        lambda whole: whole["statistics"].update(
            {x: record_statistics(x, whole["n_seeds"]) for x in whole["statistics"]}
        ),
    )
