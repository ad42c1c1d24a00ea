"""What the triad report opens with: the facts behind its first sentences."""

from typing import NamedTuple

from triads_cli.nulls.monte_carlo import samples_for_a_lone_layer
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.results import Row, matching


class Finding(NamedTuple):
    """The result under the strictest model that has one, for the first statistic, by the leading rule."""

    model: str
    statistic: str
    rule: str
    alpha: float
    tested: int
    found: int
    overview: Row
    # For `motif` and `anti-motif`: (triad, layers in which it is one), the commonest first.
    commonest: dict[str, list[tuple[int, int]]]

    @property
    def exceeds_chance(self) -> bool:
        """Whether so many layers would rarely have a finding, if each had one with probability alpha."""
        from scipy.special import bdtrc  # slow to import, and only some pages ask

        return self.found > 0 and bool(bdtrc(self.found - 1, self.tested, self.alpha) <= self.alpha)

    @property
    def samples_for_a_lone_layer(self) -> int:
        return samples_for_a_lone_layer(self.tested, self.alpha)


def lead_finding(results: TriadResults) -> Finding | None:
    """None when no layer could be tested."""
    rule, statistic, alpha = results.rules[0], results.statistics[0], results.settings["alpha"]
    for model in reversed(results.models):
        for overview in matching(results.rows("overview"), model=model, statistic=statistic):
            if tested := overview["tested" if rule == "verdict" else "layers"]:
                prevalence = matching(results.rows("prevalence"), model=model, statistic=statistic, rule=rule)
                commonest = {"motif": _ranked(prevalence, "c_h"), "anti-motif": _ranked(prevalence, "c_l")}
                return Finding(
                    model, statistic, rule, alpha, tested, int(overview[f"with_{rule}"]), overview, commonest
                )
    return None


def _ranked(prevalence: list[Row], column: str) -> list[tuple[int, int]]:
    return sorted(((row["triad"], row[column]) for row in prevalence if row[column]), key=lambda pair: -pair[1])
