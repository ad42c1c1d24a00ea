"""Rough seconds and bytes for each kind of task. They order and place the work, and never change a result."""

from triads_cli.pipeline.motifs.plan import Job


def fitting(job: Job) -> tuple[float, float]:
    pairs = job.layer.possible_links * job.is_weighted
    class_pairs = job.layer.classes**2
    return 0.003 + 5e-8 * pairs + 3e-8 * class_pairs, 24 * pairs + min(100 * class_pairs, 4e8) + 150 * job.layer.links


def sampling(job: Job, part: int) -> tuple[float, float]:
    return 0.002 + len(job.parts[part]) * _per_sample(job), 150 * job.layer.links


def disk_needed(job: Job, part: int) -> float:
    links = job.layer.links * len(job.parts[part])
    node_bytes = job.layer.nodes.bit_length() / 8
    return links * (2 * node_bytes + 4 * job.is_weighted + 0.2) + 40 * job.layer.nodes * (1 + links / 500_000) + 4096


def calibrating(job: Job) -> tuple[float, float]:
    seconds, memory = fitting(job)
    return 2 * seconds + 1.5 * job.settings.samples * (_per_sample(job) + 5e-6), memory + 100 * job.layer.links


def scoring(job: Job) -> float:
    return 0.001 + 2e-6 * job.settings.samples * len(job.statistics)


def _per_sample(job: Job) -> float:
    is_walked = "intensity" in job.statistics or (job.is_weighted and job.layer.nodes > 2000)
    return 1e-6 + job.layer.links * (7e-8 if is_walked else 1.5e-8 if job.layer.nodes <= 2000 else 3e-8)
