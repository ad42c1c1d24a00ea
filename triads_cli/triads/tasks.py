"""The tasks of each stage. Only a process that does one imports numba and SciPy, which is half of its start-up."""

from triads_cli.runtime.runner import one_blas_thread
from triads_cli.triads.plan import Job


def fit(job: Job) -> None:
    from triads_cli.triads import fits

    with one_blas_thread():  # SciPy has just brought a BLAS of its own
        fits.fit(job)


def sample(job: Job, part: int) -> None:
    from triads_cli.triads import samples

    samples.write(job, part)


def count(job: Job, part: int, *, stored: bool) -> None:
    from triads_cli.triads import counting

    counting.count_part(job, part, stored=stored)


def calibrate(job: Job) -> None:
    from triads_cli.triads import counting

    with one_blas_thread():
        counting.count_calibration(job)
