"""Builds and caches the Python environments that the loaders run in."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


class SetupError(Exception):
    """An environment could not be built."""


@dataclass(frozen=True)
class Environment:
    name: str
    conda: tuple[str, ...] = ()  # conda-forge specs; with none, a venv of the running Python
    pip: tuple[str, ...] = ()
    checkout: Path | None = None  # a source tree, installed afresh at every run


_CONDA_CLIENT = Environment("conda-client", pip=("py-rattler==0.30.*",))


class Cache:
    """A folder of environments. Each is rebuilt only when its package list changes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        (root / "logs").mkdir(parents=True, exist_ok=True)

    def log(self, name: str) -> Path:
        return self.root / "logs" / f"{name}.log"

    def python(self, environment: Environment) -> Path:
        return self._prefix(environment) / "bin" / "python"

    def variables(self, environment: Environment) -> dict[str, str]:
        """The process environment under which `environment` is built and used."""
        prefix = self._prefix(environment)
        variables = dict(os.environ, PYTHONNOUSERSITE="1")
        variables.pop("PYTHONPATH", None)
        variables["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        if environment.conda and not environment.checkout:  # Stoker links the system's libraries
            variables["PKG_CONFIG_PATH"] = str(prefix / "lib" / "pkgconfig")
        return variables

    def install(self, environment: Environment) -> None:
        """Brings `environment` up to date, or raises SetupError."""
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

    def _prefix(self, environment: Environment) -> Path:
        return self.root / "environments" / environment.name

    def _build(self, environment: Environment) -> None:
        prefix = self._prefix(environment)
        shutil.rmtree(prefix, ignore_errors=True)
        if environment.conda:
            self.install(_CONDA_CLIENT)
            script = Path(__file__).with_name("conda_install.py")
            command = (self.python(_CONDA_CLIENT), "-I", script, prefix, self.root / "packages")
            self._run(environment, *command, "pip", *environment.conda)
        else:
            self._run(environment, sys.executable, "-m", "venv", prefix)
        if environment.pip:
            self._pip_install(environment, *environment.pip)

    def _pip_install(self, environment: Environment, *packages: str | Path) -> None:
        self._run(environment, self.python(environment), "-m", "pip", "install", *packages)

    def _run(self, environment: Environment, *command: str | Path) -> None:
        log = self.log(f"install-{environment.name}")
        with log.open("a") as output:
            done = subprocess.run(
                command, stdout=output, stderr=output, env=self.variables(environment), check=False
            )
        if done.returncode != 0:
            raise SetupError(f"could not be installed; see {log}")
