"""Creates a conda-forge environment: conda_install.py PREFIX PACKAGE_CACHE SPEC...

py-rattler installs from PyPI, so the machine needs no conda of its own.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, package_cache: Path, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=package_cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # rattler's threads can abort Python as it shuts down, so this leaves without that.
    os._exit(0)
