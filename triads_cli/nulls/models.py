"""The catalogue of null models. Equation numbers are those of Di Vece, Pijpers and Garlaschelli (2024)."""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.data.patterns import IN, MUTUAL, OUT


class WeightPart(NamedTuple):
    """The links in these pair states share one pair of strength constraints."""

    name: str
    states: tuple[int, ...]
    strengths: tuple[str, str]


class Model(NamedTuple):
    """A binary model, and the weighted model that is annealed over it.

    `degrees` names each constraint with the pair states that add one to it.
    `weight_parts` is one part for all links, or one for the one-way links and then one for the mutual ones.
    """

    name: str
    binary: str
    degrees: dict[str, tuple[int, ...]]
    weight_parts: tuple[WeightPart, ...]

    @property
    def design(self) -> Floats:
        """Turns multipliers into one term for each of the three linked states."""
        return np.array([[state in states for states in self.degrees.values()] for state in (OUT, IN, MUTUAL)], float)

    @property
    def degree_columns(self) -> list[str]:
        """The names under which a fit's arrays are stored, row by row."""
        return [f"{kind}_{name}" for kind in ("log_x", "level", "degree", "expected_degree") for name in self.degrees]

    @property
    def fixes_reciprocity(self) -> bool:
        return (MUTUAL,) in self.degrees.values()


DIRECTED = Model(
    "directed",
    "DBCM",
    {"out": (OUT, MUTUAL), "in": (IN, MUTUAL)},  # Eq. 10
    (WeightPart("CReMa", (OUT, MUTUAL), ("out", "in")),),  # Eq. 26
)
RECIPROCAL = Model(
    "reciprocal",
    "RBCM",
    {"one_way_out": (OUT,), "one_way_in": (IN,), "mutual": (MUTUAL,)},  # Eq. 15
    (
        WeightPart("CRWCM one-way", (OUT,), ("one_way_out", "one_way_in")),  # Eqs. 31 and 32
        WeightPart("CRWCM mutual", (MUTUAL,), ("mutual_out", "mutual_in")),  # Eqs. 33 and 34
    ),
)
MODELS = {model.name: model for model in (DIRECTED, RECIPROCAL)}
