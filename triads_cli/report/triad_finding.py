"""What the triad report opens with: the facts behind its first sentences."""

from typing import NamedTuple

from triads_cli.measures import significance
from triads_cli.report.tables import Row, matching
from triads_cli.report.triad_study import TriadStudy


class Finding(NamedTuple):
    """The result under the strictest model that has one, for the first statistic, by the leading rule."""

    model: str
    statistic: str
    rule: str
    tested: int
    found: int
    overview: Row
    # For `motif` and `anti-motif`: (triad, layers in which it is one), the commonest first.
    commonest: dict[str, list[tuple[int, int]]]

    def exceeds_chance(self, alpha: float) -> bool:
        """Whether so many layers would rarely have a finding, if each had one with probability alpha."""
        from scipy.special import bdtrc

        return self.found > 0 and bool(bdtrc(self.found - 1, self.tested, alpha) <= alpha)

    def samples_for_a_lone_layer(self, alpha: float) -> int:
        return significance.samples_for_a_lone_layer(self.tested, alpha)


def lead_finding(study: TriadStudy) -> Finding | None:
    """None when no layer could be tested."""
    rule, statistic = study.rules[0], study.statistics[0]
    for model in reversed(study.models):
        for overview in matching(study.rows("overview"), model=model, statistic=statistic):
            if tested := overview["tested" if rule == "verdict" else "layers"]:
                prevalence = matching(study.rows("prevalence"), model=model, statistic=statistic, rule=rule)
                commonest = {"motif": _ranked(prevalence, "c_h"), "anti-motif": _ranked(prevalence, "c_l")}
                return Finding(model, statistic, rule, tested, int(overview[f"with_{rule}"]), overview, commonest)
    return None


def _ranked(prevalence: list[Row], column: str) -> list[tuple[int, int]]:
    return sorted(((row["triad"], row[column]) for row in prevalence if row[column]), key=lambda pair: -pair[1])
