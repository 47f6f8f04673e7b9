"""A Ray cluster on loopback that asks no other address. Import this before Ray."""

import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

# Despite its name it acts on Linux too. Without it, Ray finds its address by a route to 8.8.8.8.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

CPUS = 2
SMALLEST_OBJECT_STORE = 80 << 20


@contextlib.contextmanager
def cluster():
    """Gives its address."""
    with (
        # A socket's path must be short, which pytest's folders are not.
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        mock.patch.dict(os.environ, HOME=home),
    ):
        # Without this file Ray asks the clouds' metadata addresses, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with ray.init(
            address="local",
            num_cpus=CPUS,
            num_gpus=0,
            resources={"TPU": 0},  # or Ray asks a metadata address about any that it finds
            include_dashboard=False,
            object_store_memory=SMALLEST_OBJECT_STORE,
            log_to_driver=False,
            _system_config={"memory_monitor_refresh_ms": 0},  # only the tests may kill workers
            _temp_dir=home,
        ):
            yield ray.get_runtime_context().gcs_address
