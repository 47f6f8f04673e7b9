"""The samples of the README and the manual work. scenes.py makes what they take for granted."""

import importlib
import re
import shutil

import pytest

from samples import PAGES, ROOT, samples
from support import run

SAMPLES = [sample for page in PAGES for sample in samples(page)]
RUNNING = {
    page: running for page in PAGES if (running := [each for each in samples(page) if each.runs])
}


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_a_sample_is_well_formed(sample):
    assert sample.language in ("python", "sh", "c")
    if sample.language == "python":
        sample.compiled()
    if sample.language == "sh":
        run(["bash", "-n"], input=sample.code)
    if sample.runs:
        assert not re.search(r"://|\bray\b", sample.code), "it may use the network: mark it no-run"


def run_shell(sample, folder):
    # A page may show several ways to make the data set that the other pages start with.
    if re.search(r"stoker pack \S+ train\.stoker(?!.*--(append|overwrite))", sample.code):
        shutil.rmtree(folder / "train.stoker")
    run(["bash", "-e", "-o", "pipefail", "-c", sample.code])


def run_c(code, libraries):
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", "sample"]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lstoker", "-lstoker-pack"]
    run(["cc", *flags, "-x", "c", "-", *linking], input=code)
    run(["./sample"])


@pytest.mark.parametrize("page", RUNNING, ids=lambda page: page.name)
def test_a_page_s_samples_run_in_order(page, build, tmp_path, monkeypatch):
    scenes = importlib.import_module("scenes")  # skips the test without the frameworks
    monkeypatch.chdir(tmp_path)
    names = scenes.set_scene(page.stem)
    for sample in RUNNING[page]:
        print("Running", sample)
        if sample.language == "python":
            exec(sample.compiled(), names)  # noqa: S102
        elif sample.language == "sh":
            run_shell(sample, tmp_path)
    functions = [sample.code for sample in RUNNING[page] if sample.language == "c"]
    if functions:
        run_c("\n".join([scenes.C_PRELUDE, *functions, scenes.C_MAINS[page.stem]]), build / "src")
