"""Writes synthetic data to try the commands on."""

import filecmp
import shutil
import tempfile
from pathlib import Path

from triads_cli.errors import InputError
from triads_cli.example.economy import economy, economy_by_year, industry_table
from triads_cli.example.panels import write_panels

_README = """\
# Synthetic example data

Everything here is synthetic. The names are invented, and no figure describes a real economy.
It was written by `triads example DIR --industries {industries} --layers {layers} --seed {seed}`.

| File | Content |
| --- | --- |
| `flows.csv` | Sales from a supplier (`source`) to a user (`target`), with one `layer` for each commodity |
| `planted.csv` | The layers of `flows.csv` with a planted motif. The others are draws from the null models |
| `regions.csv`, `places.csv` | Each industry's region and coordinates, for `--given-groups` and `--given-places` |
| `flows_by_year.csv` | Two layers from 2018 to 2023, for `--period-column year` |
| `technologies.csv`, `products.csv` | Patents and exports by country and year |
| `synergy.toml` | Settings for those two |
| `planted_synergy.csv` | The two technologies that a product needs together |
| `additive_links.csv` | Two technologies whose effects on a product merely add up |

Cement's triangles come from distance alone. In `flows_by_year.csv`, Timber gains one-way cycles from 2020 on.
Planting one triad also shifts the counts of its neighbours, so a planted layer may show several findings.
Each test of an unplanted layer still has a 5% chance of a finding.
Below about 100 industries, a planted motif may be too weak to find.
"""


def write_examples(folder: Path, industries: int, layers: int, seed: int) -> None:
    """Write all the example's files. Nothing is written if the folder has another file under one of their names."""
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary)
        flows, planted = economy(industries, layers, seed)
        flows.to_csv(draft / "flows.csv", index=False)
        planted.to_csv(draft / "planted.csv", index=False)
        economy_by_year(industries, seed).to_csv(draft / "flows_by_year.csv", index=False)
        table = industry_table(industries, seed)
        table[["node", "group"]].to_csv(draft / "regions.csv", index=False)
        table[["node", "latitude", "longitude"]].to_csv(draft / "places.csv", index=False)
        write_panels(draft, seed)
        (draft / "README.md").write_text(_README.format(industries=industries, layers=layers, seed=seed))

        names = [file.name for file in draft.iterdir()]
        _, different, absent = filecmp.cmpfiles(draft, folder, names, shallow=False)
        if taken := [name for name in sorted(different + absent) if (folder / name).exists()]:
            raise InputError(f"{folder} already has other {', '.join(taken)}. Choose another folder, or delete them.")
        folder.mkdir(parents=True, exist_ok=True)
        for name in absent:
            shutil.move(draft / name, folder / name)
