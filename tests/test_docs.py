"""The docs' examples run, and their tables say what the code does."""

import re
import runpy
from pathlib import Path

import pytest

import nsjax
from nsjax.envs import registry

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


@pytest.mark.parametrize(
    "page", [path for path in PAGES if "```python" in PAGES[path]], ids=lambda path: path.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_FACTORIES", dict(registry._FACTORIES))
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "examples.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), "utf-8")
    runpy.run_path(str(script))


def test_parameter_tables_are_current():
    assert runpy.run_path(str(ROOT / "docs/parameters.py"))["page"]() == PAGES[ROOT / "docs/environments.md"]


def test_every_scheduler_and_update_is_documented():
    named = set(re.findall(r"`(\w+)\(", PAGES[ROOT / "docs/drift.md"]))
    assert set(nsjax.drift.__all__) - named == {
        "Scheduler",
        "Update",
        "DistributionUpdate",
        "Track",
        "Situation",
    }


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", text):
            path = page.parent / target if target else page
            assert path.exists()
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            assert not anchor or anchor in [re.sub("[`.]", "", x.lower()).replace(" ", "-") for x in headings]
