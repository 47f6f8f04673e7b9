"""A run's folder in memory: a virtual machine may drop its page cache in mid-run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
# OpenMP leaves one of these for each of the peers' processes, named ..._PID_UID.
OPENMP_FILES = "__KMP_REGISTERED_LIB_*_*"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    earlier = set(SHARED_MEMORY.glob(OPENMP_FILES))
    try:
        with tempfile.TemporaryDirectory(prefix="stoker-bench-", dir=SHARED_MEMORY) as folder:
            yield Path(folder)
    finally:
        for path in set(SHARED_MEMORY.glob(OPENMP_FILES)) - earlier:
            pid = path.name.split("_")[-2]
            if path.stat().st_uid == os.getuid() and not Path("/proc", pid, "exe").exists():
                path.unlink(missing_ok=True)
