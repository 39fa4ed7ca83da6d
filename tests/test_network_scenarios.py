"""Loading and generating networks."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from networks import DATA, SCRIPT, recorded

import nsjax
from nsjax.envs.networks import ScenarioError, benchmark_scenario, generate_scenario, load_scenario
from nsjax.envs.networks.benchmarks import NAMES

GENERATOR = recorded("generator.json")


def test_every_benchmark_has_an_id():
    assert [id for id in nsjax.registered() if id.startswith("nasim/")] == [f"nasim/{name}" for name in NAMES]


@pytest.mark.parametrize("case", recorded("validation.json")["cases"], ids=lambda case: str(case["path"]))
def test_the_loaders_verdicts(case, tmp_path):
    tiny = benchmark_scenario("tiny").definition()
    for host in tiny["host_configurations"].values():
        del host["value"]
    path = tmp_path / "edited.yaml"
    path.write_text(yaml.safe_dump(SCRIPT["edited"](tiny, case["path"], case["value"]), sort_keys=False))
    if case["valid"]:
        assert load_scenario(path).name == "edited"
    else:
        with pytest.raises(ScenarioError, match=f"edited.yaml.*{case['path'][0]}"):
            load_scenario(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_alike_however_it_is_typed(tmp_path, encoding):
    clean = (DATA / "host-rules.yaml").read_text()
    typed = clean
    for old, new in {
        "(1, 0)": "(1,0)",
        "(2, 1)": "( 2 , 1 )",
        "0.7": "7e-1",
        "None": "nONE",
        "user": "User",
        "\n": "\r\n",
    }.items():
        assert old in typed
        typed = typed.replace(old, new)
    (tmp_path / "typed.yaml").write_bytes(typed.encode(encoding))
    assert load_scenario(tmp_path / "typed.yaml") == load_scenario(DATA / "host-rules.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subnets: [2000, 2000]", "4,000 hosts"),
        ("subnets: [1]\nsubnets: [2]", "stands twice"),
        ("#" * 5_000_000, "bytes"),
        ("[" * 5000, "not valid YAML"),
        ("!!python/object/apply:print [1]", "not valid YAML"),
        (
            "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60)),
            "Unknown key",
        ),
    ],
    ids=range(6),
)
def test_a_hopeless_file_is_refused_at_once(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(ScenarioError, match=message):
        load_scenario(tmp_path / "bad.yaml")


def test_a_generated_scenario_is_saved_whole(tmp_path):
    scenario = generate_scenario(12, 4, exploit_probs=None, address_space_bounds=(9, 9), seed=0)
    scenario.save(tmp_path / "made.yaml")
    assert load_scenario(tmp_path / "made.yaml") == scenario


@pytest.mark.parametrize("case", GENERATOR["structure"], ids=lambda case: case["num_hosts"])
def test_the_generators_structure(case):
    scenario = generate_scenario(case["num_hosts"], 2, seed=0)
    assert list(scenario.subnets[1:]) == case["subnets"]
    assert list(map(list, scenario.sensitive_hosts)) == case["sensitive"]
    assert np.argwhere(np.triu(scenario.topology, 1)).tolist() == case["edges"]


@pytest.mark.parametrize("name", GENERATOR["statistics"])
def test_the_generators_statistics(name):
    rows, seeds = [], GENERATOR["n_seeds"]
    for scenario in (benchmark_scenario(name, seed) for seed in range(seeds)):
        hosts = [
            (host.os, frozenset(host.services), frozenset(host.processes)) for host in scenario.hosts.values()
        ]
        attacks = ([x._asdict() for x in kind.values()] for kind in (scenario.exploits, scenario.privescs))
        rows.append(SCRIPT["figures"](hosts, *attacks, scenario.firewall[1, 3]))
    for key, theirs in GENERATOR["statistics"][name].items():
        error = theirs["sd"] * (2 / seeds) ** 0.5
        assert np.mean([row[key] for row in rows]) == pytest.approx(theirs["mean"], abs=3 * error), key


def test_one_seed_gives_one_network_in_any_process():
    program = "from nsjax.envs.networks import *; print(benchmark_scenario('huge-gen', 3))"
    elsewhere = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert (
        elsewhere.strip() == str(benchmark_scenario("huge-gen", 3)) != str(benchmark_scenario("huge-gen", 4))
    )


def test_the_generator_always_ends():
    for seed in range(20):
        full = generate_scenario(
            5, 2, 5, 3, num_exploits=12, num_privescs=18, alpha_V=1.0, exploit_probs=1, seed=seed
        )
        assert (len(full.exploits), len(full.privescs)) == (12, 18)
    with pytest.raises(ScenarioError, match="num_exploits must be a whole number from 1 to 6"):
        generate_scenario(5, 2, num_exploits=7)
    with pytest.raises(TypeError, match="num_sevrices"):
        generate_scenario(5, 2, num_sevrices=7)
