import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("TRIADS_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TRIADS_REAL_DATA does not name the folder of third-party data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def triads():
    """Run the command in a process of its own and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "triads_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
