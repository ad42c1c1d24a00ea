"""Rough seconds on one core, and bytes, for each kind of task. They place the work, and never change a result."""

from triads_cli.motifs.statistics import STATISTICS
from triads_cli.pipeline.motifs.plan import LayerPlan, ModelPlan
from triads_cli.pipeline.runner import Cost

_MOST_NODES_FOR_BITS = 2000  # beyond this the census walks from link to link


def fitting(plan: ModelPlan) -> Cost:
    layer = plan.of.layer
    pairs, class_pairs = layer.possible_links * plan.fits_weights, layer.classes**2
    return Cost(0.004 + 5e-8 * pairs + 3e-8 * class_pairs, 24 * pairs + min(100 * class_pairs, 4e8) + 150 * layer.links)


def sampling(plan: ModelPlan, part: int) -> Cost:
    per_link = sum(
        STATISTICS[name].seconds_per_link for name in (plan.of.statistics if plan.fits_weights else ["count"])
    )
    return _drawing(plan.of, len(plan.parts[part]), per_link)


def chain(plan: ModelPlan) -> Cost:
    """The cost of one arm."""
    return _drawing(plan.of, plan.of.settings.samples / len(plan.chain), 2e-8)


def given(plan: ModelPlan) -> Cost:
    seconds, memory = _drawing(plan.of, plan.of.settings.samples, 4e-8)
    return Cost(seconds, memory + 60 * plan.of.layer.nodes**2 * bool(plan.of.layer.others))


def money(plan: LayerPlan) -> Cost:
    return Cost(0.002 + 4e-6 * plan.layer.links, 1000 * plan.layer.links)


def sensitivity(plan: LayerPlan) -> Cost:
    seconds, _ = _drawing(plan, plan.settings.samples, 2e-8)
    return Cost(10 * seconds, money(plan).memory)


def scoring(plan: LayerPlan) -> Cost:
    per_sample = 4e-6 * len(plan.models) * len(plan.statistics)
    return Cost(0.002 + per_sample * plan.settings.samples + 3e-7 * plan.layer.links, 150 * plan.layer.links)


def assessing(plan: LayerPlan) -> Cost:
    return Cost(0.001 + 2e-6 * plan.layer.links, 600 * plan.layer.links)


def disk_needed(plan: ModelPlan, part: int) -> float:
    """The bytes of one file of samples."""
    layer = plan.of.layer
    links, node_bytes = layer.links * len(plan.parts[part]), layer.nodes.bit_length() / 8
    return links * (2 * node_bytes + 4 * plan.fits_weights + 0.2) + 40 * layer.nodes * (1 + links / 500_000) + 4096


def _drawing(plan: LayerPlan, samples: float, per_link: float) -> Cost:
    per_link *= 1 if plan.layer.nodes <= _MOST_NODES_FOR_BITS else 3
    return Cost(0.002 + samples * (3e-6 + per_link * plan.layer.links), 150 * plan.layer.links)
