"""What the pages and figures call things."""

from collections import Counter
from collections.abc import Mapping

from triads_cli.ingest.spec import AGGREGATE
from triads_cli.report.synergy.schemas import ALL, RANDOM

MODELS = {"directed": "Directed model", "reciprocal": "Reciprocal model"}
STATISTICS = {"count": "Count", "flux": "Flux", "intensity": "Intensity"}
RULES = {"verdict": "Calibrated test", "band": "Published band"}
REGIONS = {RANDOM: "random triples", ALL: "all triples"}


def amount(number: float | None) -> str:
    """Whole from 100 upwards, three significant digits below."""
    if number is None:
        return ""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def percent(share: float) -> str:
    return f"{amount(float(f'{100 * share:.2g}') if share < 0.1 else 100 * share)}%"


def layer_title(name: str) -> str:
    """A name that can stand alone as a heading, as a bare `2` cannot."""
    if name == AGGREGATE:
        return f"{name}, the sum of all layers"
    return f"Layer {name}" if name.replace(".", "").isdigit() else name


def distinct_names(labels: Mapping[str, str]) -> dict[str, str]:
    """Each code's label, with the code added where two codes share a label."""
    uses = Counter(labels.values())
    return {code: label if uses[label] == 1 else f"{label} ({code})" for code, label in labels.items()}
