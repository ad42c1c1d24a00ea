"""`triads compare` on two synergy runs."""

from functools import cache

import pytest

from tests.stages import synergy_stages as stages
from tests.synergy.reference import tables
from triads_cli.example.panels import write_panels
from triads_cli.pipeline.comparing import compare_runs


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Runs the example, with an edit to its products, once for each set of arguments."""
    folder = tmp_path_factory.mktemp("example")
    write_panels(folder, 0)

    @cache
    def run(edit=str, **given):
        out = tmp_path_factory.mktemp("run")
        (out / "products.csv").write_text(edit((folder / "products.csv").read_text()))
        regions = [{"name": "planted", "technologies": ["energy/b*", "energy/e*"], "products": ["vehicles/e*"]}]
        given = {"regions": regions, "jobs": 1, "samples": 99, "permutations": 999, **given}
        stages.run([folder / "technologies.csv"], [out / "products.csv"], out, given)
        return out

    return run


def compared(old, new):
    said = []
    return compare_runs(old, new, said.append), said[0]


def test_compare_takes_other_random_numbers_for_noise(example):
    def edit(text):
        return text.replace("2015,Country 01,food/fish,", "2015,Country 01,food/fish,1")

    def p_values(out):
        return tables(out / "report")["links"].p_adjusted

    for change in (str, edit):
        p, other = p_values(example()), p_values(example(change, seed=1))
        link = p[p != other].idxmin()
        alpha = float(p[link] + other[link]) / 2  # so that this link flips
        is_changed, text = compared(example(alpha=alpha), example(change, alpha=alpha, seed=1))
        assert not is_changed
        assert "flipped within sampling noise" in text
    assert "Layers whose data changed: 1" in text
    assert "products 2015" in text


def test_compare_finds_a_synergy_that_moved(example, triads):
    def swap(text):
        cars, wine = "vehicles/electric cars", "food/wine"
        return text.replace(cars, "@").replace(wine, cars).replace("@", wine)

    old, new = example(alpha=0.05), example(swap, alpha=0.05)
    text = triads("compare", old, new, "--check", status=3).stdout
    assert "Regions whose verdict changed: 1" in text
    links = text.partition("Links whose validation changed")[2]
    assert "food/wine" in links
    assert "vehicles/electric cars" in links
    assert not compared(old, old)[0]


def test_phi_alone_decides_nothing(example):
    old, new = example(samples=20), example(samples=500)
    assert tables(old / "report")["signal"].phi.max() == 0
    assert tables(new / "report")["signal"].phi.max() > 0.5
    assert not compared(old, new)[0]
