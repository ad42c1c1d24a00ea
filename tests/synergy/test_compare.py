"""`triads compare` on two synergy runs."""

import pytest

from tests.stages import synergy_stages as stages
from tests.synergy.reference import tables
from triads_cli.example.panels import write_panels
from triads_cli.pipeline.differences import finished_pair
from triads_cli.pipeline.synergy.compare import compare


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Runs the example, with an edit to its products, in a new folder."""
    folder = tmp_path_factory.mktemp("example")
    write_panels(folder, 0)

    def run(edit=str, **given):
        out = tmp_path_factory.mktemp("run")
        (out / "products.csv").write_text(edit((folder / "products.csv").read_text()))
        regions = [{"name": "planted", "technologies": ["energy/b*", "energy/e*"], "products": ["vehicles/*"]}]
        stages.run([folder / "technologies.csv"], [out / "products.csv"], out, {"regions": regions, "jobs": 1, **given})
        return out

    return run


def compared(old, new):
    said = []
    return compare(*finished_pair(old, new), said.append), said[0]


def test_compare_takes_other_random_numbers_for_noise(example):
    old = example(alpha=0.2)
    is_changed, text = compared(old, example(alpha=0.2, seed=1))
    assert not is_changed
    assert "seed" in text
    assert "within sampling noise" in text

    def edit(text):
        return text.replace("2015,Country 01,food/fish,", "2015,Country 01,food/fish,1")

    is_changed, text = compared(old, example(edit, alpha=0.2, seed=2))
    assert not is_changed
    assert "Layers whose data changed: 1" in text
    assert "products 2015" in text


def test_compare_finds_a_synergy_that_moved(example, triads):
    def swap(text):
        return (
            text.replace("vehicles/electric cars", "@")
            .replace("food/wine", "vehicles/electric cars")
            .replace("@", "food/wine")
        )

    old, new = example(), example(swap)
    assert tables(new / "report")["signal"].phi.max() < 0.02
    text = triads("compare", old, new, "--check", status=3).stdout
    for heading in ("Signals whose place above chance changed: 1", "Links whose significance changed: 4", "planted"):
        assert heading in text
    assert compared(old, example(alpha=0.2))[0]
    assert not compared(old, old)[0]
