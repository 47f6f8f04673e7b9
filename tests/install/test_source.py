"""pip, building Stoker against the system's libraries."""

import sys

from installing import BUILD, assert_does_the_main_job, install, run


def assert_installs(source, folder):
    options = ("--config-settings", f"build-dir={BUILD}")
    assert_does_the_main_job(install(sys.executable, folder / "env", source, *options), folder)


def test_an_sdist_does_the_main_job(repository, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, repository)
    (sdist,) = tmp_path.glob("stoker-*.tar.gz")
    assert_installs(sdist, tmp_path)


def test_a_git_url_does_the_main_job(repository, tmp_path):
    assert_installs(f"git+{repository.as_uri()}", tmp_path)
