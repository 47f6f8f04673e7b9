import pytest

pytest.register_assert_rewrite("installing")

from installing import ROOT, run  # noqa: E402


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A new repository of the checkout's files as they are now, whatever its own history holds."""
    folder = tmp_path_factory.mktemp("repository")
    unconfigured = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    for command in (
        ("init",),
        ("--work-tree", ROOT, "add", "--all"),
        ("-c", "user.name=test", "-c", "user.email=", "commit", "--message", "Snapshot"),
        ("checkout", "."),
    ):
        run("git", *command, cwd=folder, **unconfigured)
    return folder
