"""Where compiled code and other costly, rebuildable files are kept."""

import os
import tempfile
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path:
    """The first folder that is ours and writable: cron jobs often have no home, or a read-only one."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path.home may raise)
    chosen = os.environ.get("TRIADS_CACHE") or os.environ.get("NUMBA_CACHE_DIR")
    for folder in (Path(chosen or Path(home, "triads")), Path(tempfile.gettempdir(), f"triads-{user}")):
        try:
            if folder.is_absolute() or chosen:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                # Code is loaded from here, so a folder that someone else prepared will not do.
                if folder.stat().st_uid == user == folder.lstat().st_uid:
                    return folder.resolve()
        except OSError:
            continue
    return Path(tempfile.mkdtemp(prefix="triads-"))
