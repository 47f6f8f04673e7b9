"""Builds and caches the Python environments that the loaders run in."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]


class SetupError(Exception):
    """An environment, or the data, could not be made."""


@dataclass(frozen=True)
class Environment:
    name: str
    conda: tuple[str, ...] = ()  # conda-forge specs; with none, a venv of the running Python
    pip: tuple[str, ...] = ()
    checkout: Path | None = None  # a source tree, installed afresh at every run
    lends_libraries: bool = False  # conda's, to a wheel that expects the system to have them


_CONDA_CLIENT = Environment("conda-client", pip=("py-rattler==0.30.*",))


class Cache:
    """A folder of environments. Each is rebuilt only when its package list changes."""

    def __init__(self, root: Path, builds_checkout: bool = True) -> None:
        """Without `builds_checkout`, the running Python stands in for Stoker's environment."""
        self.root = root
        self._builds_checkout = builds_checkout
        (root / "logs").mkdir(parents=True, exist_ok=True)

    def log(self, name: str) -> Path:
        return self.root / "logs" / f"{name}.log"

    def python(self, environment: Environment) -> Path:
        if self._is_borrowed(environment):
            return Path(sys.executable)
        return self._prefix(environment) / "bin" / "python"

    def variables(self, environment: Environment) -> dict[str, str]:
        """The process environment under which `environment` is built and used."""
        if self._is_borrowed(environment):
            paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
            return dict(os.environ, PYTHONPATH=os.pathsep.join(map(os.path.abspath, paths)))
        prefix = self._prefix(environment)
        variables = dict(os.environ, PYTHONNOUSERSITE="1")
        variables.pop("PYTHONPATH", None)
        variables["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        if environment.conda and not environment.checkout:  # Stoker links the system's libraries
            variables["PKG_CONFIG_PATH"] = str(prefix / "lib" / "pkgconfig")
        if environment.lends_libraries:
            variables["LD_LIBRARY_PATH"] = str(prefix / "lib")
        return variables

    def install(self, environment: Environment) -> None:
        """Brings `environment` up to date, or raises SetupError."""
        if self._is_borrowed(environment):
            return
        self.log(f"install-{environment.name}").write_text("")
        stamp = self._prefix(environment) / "installed.txt"
        packages = repr((environment.conda, environment.pip))
        built = stamp.exists() and self.python(environment).exists()
        if not built or stamp.read_text() != packages:
            self._build(environment)
            stamp.write_text(packages)
        if environment.checkout:
            # pip rebuilds a local folder even when its version is already installed.
            self._pip_install(environment, environment.checkout)

    def _is_borrowed(self, environment: Environment) -> bool:
        return bool(environment.checkout) and not self._builds_checkout

    def _prefix(self, environment: Environment) -> Path:
        return self.root / "environments" / environment.name

    def _build(self, environment: Environment) -> None:
        prefix = self._prefix(environment)
        shutil.rmtree(prefix, ignore_errors=True)
        if environment.conda:
            self.install(_CONDA_CLIENT)
            script = BENCH.parent / "tools" / "conda_install.py"
            command = (self.python(_CONDA_CLIENT), "-I", script, prefix, self.root / "packages")
            self.run(environment, *command, "pip", *environment.conda)
        else:
            self.run(environment, sys.executable, "-m", "venv", prefix)
        if environment.pip:
            self._pip_install(environment, *environment.pip)

    def _pip_install(self, environment: Environment, *packages: str | Path) -> None:
        self.run(environment, self.python(environment), "-m", "pip", "install", *packages)

    def run(self, environment: Environment, *command: str | Path) -> None:
        log = self.log(f"install-{environment.name}")
        with log.open("a") as output:
            variables = self.variables(environment)
            done = subprocess.run(
                command, stdout=output, stderr=output, cwd=BENCH, env=variables, check=False
            )
        if done.returncode != 0:
            raise SetupError(f"could not be set up; see {log}")
