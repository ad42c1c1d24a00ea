"""The catalogue of null models. Equation numbers are those of Di Vece, Pijpers and Garlaschelli (2024)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Floats
from triads_cli.data.patterns import IN, MUTUAL, OUT


class WeightPart(NamedTuple):
    """One part of a weighted model: the links in these pair states, which share one pair of strength constraints."""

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
        """The matrix that turns multipliers into one term for each of the three linked states."""
        return _design(tuple(self.degrees.values()))

    @property
    def degree_columns(self) -> list[str]:
        """The names under which a fit's arrays are stored, row by row."""
        return [f"{kind}_{name}" for kind in ("log_x", "level", "degree", "expected_degree") for name in self.degrees]

    @property
    def fixes_reciprocity(self) -> bool:
        """Whether the model keeps each node's number of mutual partners."""
        return (MUTUAL,) in self.degrees.values()


@cache
def _design(degrees: tuple[tuple[int, ...], ...]) -> Floats:
    return np.array([[state in states for states in degrees] for state in (OUT, IN, MUTUAL)], float)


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
