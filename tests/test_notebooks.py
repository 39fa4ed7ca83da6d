import json
import re
import runpy
from pathlib import Path

import matplotlib
import pytest

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")), ids=lambda x: x.stem
)
def test_a_notebook_runs_and_draws_at_a_small_size(path, tmp_path):
    matplotlib.use("agg")
    cells = json.loads(path.read_text("utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    small, replaced = re.subn(r"(?m)^SIZE = \d+", "SIZE = 16", code)
    (tmp_path / "cells.py").write_text(small, "utf-8")
    pyplot = runpy.run_path(str(tmp_path / "cells.py"))["plt"]
    assert replaced == 1
    assert pyplot.gca().get_xlabel()
    pyplot.close("all")
