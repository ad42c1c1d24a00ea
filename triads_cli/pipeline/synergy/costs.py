"""Rough seconds on one core and bytes of memory for each kind of task, and the sizes that are refused."""

from triads_cli.errors import InputError
from triads_cli.kernels.assist.draws import CHUNK, STRIP, padded
from triads_cli.pipeline.runner import Cost
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.workspace import size_text
from triads_cli.synergy.panels import Pair, Year
from triads_cli.synergy.shuffling import BLOCK

MOST_ROWS = 16_000_000  # of links and motifs together, as the report holds them all
MOST_MOTIF_ROWS = 5_000_000
MOST_MEMORY = 1.6e9  # in arrays: with Python and the libraries, a process then stays within 2 GB


FITTING = Cost(0.02, 0)


def ensemble_bytes(plan: Plan, year: Year) -> int:
    countries, activities = plan.shape(year)
    return padded(plan.settings.samples, CHUNK) * countries * padded(activities, STRIP) // 8


def drawing(plan: Plan, year: Year) -> Cost:
    size = ensemble_bytes(plan, year)
    return Cost(3e-8 * size, size + 32 * plan.settings.samples * len(plan.contents.countries))


def counting(plan: Plan) -> Cost:
    links, motifs = plan.rows
    ensembles = sum(ensemble_bytes(plan, year) for year in plan.pairs[0].years)
    seconds = plan.settings.samples * (8e-12 * links * len(plan.contents.countries) + 5e-11 * motifs)
    return Cost(
        0.01 + seconds,
        ensembles + _column_bytes(plan) + _holder_bytes(plan, len(plan.codes.products)) + 60 * (links + motifs),
    )


def reporting(plan: Plan, lag: int) -> Cost:
    links, motifs = plan.rows
    return Cost(1e-8 * (links + 5 * motifs) * len(plan.pairs_at(lag)), 130 * links + 250 * motifs)


def testing_regions(plan: Plan) -> Cost:
    countries, technologies, products = map(len, plan.codes)
    cells, shuffled = countries * (technologies + products), countries * plan.settings.permutations
    return Cost(
        1e-7 * cells * min(countries, 200) + 1.5e-7 * shuffled * len(plan.regions), 100 * cells + 2e5 * countries
    )


def testing_links(plan: Plan) -> Cost:
    countries, technologies, products = map(len, plan.codes)
    return Cost(0.002 + 3e-11 * BLOCK * countries * technologies * products, 30 * countries * (technologies + products))


def scanning(plan: Plan, pairs: list[Pair], products: int) -> Cost:
    technologies = len(plan.codes.technologies)
    held, exported = (ensemble_bytes(plan, year) for year in pairs[0].years)
    seconds = plan.settings.samples * technologies * (1e-11 * len(plan.contents.countries) + 2e-12 * technologies)
    each_pair = held + 2.05 * _column_bytes(plan) + _holder_bytes(plan, products) + 16 * products * technologies
    return Cost(seconds * products * len(pairs), len(pairs) * each_pair + exported + 60 * technologies**2)


def refuse_oversized(plan: Plan) -> None:
    """Stop, with a remedy, if the report would be too long or a task would need too much memory."""
    lags = len(plan.lags)
    links, motifs = plan.rows
    remedy = "Give fewer --lags or smaller regions. `triads synergy scan` covers all motifs without listing them."
    _refuse_rows("table lambda", motifs, lags, MOST_MOTIF_ROWS, remedy)
    _refuse_rows("report", links + motifs, lags, MOST_ROWS, "Give fewer --lags, or cut the codes with `digits`.")
    refuse_memory("The report of one lag", reporting(plan, plan.lags[0]).memory, "Give smaller regions")
    costs = [counting(plan), *(drawing(plan, year) for year in plan.pairs[0].years)]
    refuse_memory("One year pair", max(cost.memory for cost in costs), "Give fewer --samples")


def refuse_memory(work: str, memory: float, remedy: str) -> None:
    if memory > MOST_MEMORY:
        raise InputError(
            f"{work} would need {size_text(memory)} of memory, and the limit is {size_text(MOST_MEMORY)}. "
            f"{remedy}, or cut the codes with `digits`."
        )


def _refuse_rows(table: str, each_lag: int, lags: int, most: int, remedy: str) -> None:
    if each_lag * lags > most:
        raise InputError(
            f"The {table} would have {each_lag * lags:,} rows, {each_lag:,} for each lag, "
            f"and the limit is {most:,}. {remedy}"
        )


def _column_bytes(plan: Plan) -> int:
    """Count the bytes of a float for each sample and technology."""
    return 4 * padded(plan.settings.samples, CHUNK) * padded(len(plan.codes.technologies), STRIP)


def _holder_bytes(plan: Plan, products: int) -> int:
    return padded(plan.settings.samples, CHUNK) * padded(len(plan.contents.countries), 64) * (32 + products) // 8
