"""The tasks of each stage. Only a process that does one imports numba and SciPy, which is half of its start-up."""

from triads_cli.pipeline.motifs.plan import Job
from triads_cli.pipeline.runner import one_blas_thread


def fit(job: Job) -> None:
    from triads_cli.pipeline.motifs import fits

    with one_blas_thread():  # SciPy has just brought a BLAS of its own
        fits.fit(job)


def sample(job: Job, part: int) -> None:
    from triads_cli.pipeline.motifs import samples

    samples.write(job, part)


def count(job: Job, part: int, *, stored: bool) -> None:
    from triads_cli.pipeline.motifs import counting

    counting.count_part(job, part, stored=stored)


def calibrate(job: Job) -> None:
    from triads_cli.pipeline.motifs import counting

    with one_blas_thread():
        counting.count_calibration(job)
