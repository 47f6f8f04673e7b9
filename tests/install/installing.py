"""What the tests of installations share. tools/test-install makes the environments named here."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OLDEST_PYTHON = ROOT / ".venv-oldest/bin/python"
NEWEST_PYTHON = ROOT / ".venv-newest/bin/python"
FRAMEWORKS_PYTHON = ROOT / ".venv-frameworks/bin/python"
SYSROOT = ROOT / ".venv-manylinux" / f"{os.uname().machine}-conda-linux-gnu/sysroot"

# As deep as the tests' own build folder, so that ccache has the objects already.
BUILD = "build/installed"


def run(*command, cwd=None, **variables):
    """Runs a command as a user would, with none of the checkout's tools or packages in sight."""
    path = [part for part in os.environ["PATH"].split(":") if not Path(part).is_relative_to(ROOT)]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment = inherited | {"PATH": ":".join(path)} | variables
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, *arguments):
    return run(sys.executable, "-m", "pip", "--python", python, *arguments)


def install(python, folder, *arguments):
    """Makes an empty environment, installs into it, and returns its Python."""
    run(python, "-m", "venv", "--without-pip", folder)
    pip(folder / "bin/python", "install", "--no-compile", *arguments)
    return folder / "bin/python"


def assert_does_the_main_job(python, folder):
    """With nothing but cffi and NumPy at first, and then beside Pillow."""
    listed = pip(python, "list", "--format", "freeze").lower().split()
    assert {line.split("==")[0] for line in listed} == {"stoker", "cffi", "pycparser", "numpy"}
    version = run(python, "-c", "import stoker; print(stoker.__version__)", cwd=folder)
    assert run(python.with_name("stoker"), "--version") == f"stoker {version}"

    pip(python, "install", "--no-compile", "pillow")
    run(python, HERE / "main_job.py", python.with_name("stoker"), cwd=folder)
