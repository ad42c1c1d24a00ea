from pathlib import Path

from triads_cli.api import find_motifs

SAMPLES = Path(__file__).parents[1] / "data_samples"


def test_the_years_show_what_the_worked_study_says():
    flows, places = SAMPLES / "flows_by_year.csv", SAMPLES / "places.csv"
    settings = {"models": ["reciprocal"], "statistics": ["count"], "aggregate": False, "jobs": 1}
    effects = find_motifs(flows, period_column="year", given_places=places, **settings)["effects"]
    triangles = effects.query("layer == 'Cement' and measure == 'triangles'").set_index("baseline")
    assert (triangles.verdict["degrees"] == "motif").all()
    assert triangles.explained["given"].between(0.8, 1.2).all()
    cycles = effects.query("layer == 'Timber' and measure == 'count' and triad == 9").set_index("period")
    assert (cycles.verdict[["2018", "2019"]] == "none").all()
    assert (cycles.verdict[["2022", "2023"]] == "motif").all()
