"""A small synergy report from the real pipeline, with names that would break a careless page or figure."""

import numpy as np
import pytest

from tests.report.names import HOSTILE
from tests.stages import synergy_stages as stages
from tests.synergy.reference import panel
from triads_cli.example.panels import write_panels
from triads_cli.pipeline.settings import gather


@pytest.fixture(scope="package")
def synergy_out(tmp_path_factory):
    """The example, scanned at lag 0. Its planted triple, its first region and one country have hostile names."""
    folder = tmp_path_factory.mktemp("synergy")
    write_panels(folder, 0)
    names = {
        "energy/batteries": f"energy/{HOSTILE[0]}",
        "Country 01": HOSTILE[3],
        "energy and vehicles": HOSTILE[0] + "&#",
    }
    for file in (folder / "technologies.csv", folder / "products.csv", folder / "synergy.toml"):
        text = file.read_text(encoding="utf-8")
        for old, new in names.items():
            text = text.replace(old, new)
        file.write_text(text, encoding="utf-8")
    given = {"lags": "0-1", "samples": 199, "permutations": 999, "alpha": 0.05, "jobs": 1}
    inputs = [folder / "technologies.csv"], [folder / "products.csv"]
    stages.run(*inputs, folder / "out", gather(folder / "synergy.toml", given))
    stages.scan(folder / "out", {"jobs": 1}, top=150)
    return folder / "out"


@pytest.fixture(scope="package")
def bare_out(tmp_path_factory):
    """Unrelated panels of one year and few samples, with no region and more codes than a heat map has cells."""
    out = tmp_path_factory.mktemp("bare")
    panels = panel(1, "T", 90, 20, np.array([2000])), panel(2, "P", 3, 20, np.array([2000]))
    stages.run(*panels, out, {"samples": 50, "permutations": 199, "jobs": 1})
    return out
