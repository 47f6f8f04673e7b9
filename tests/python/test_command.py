"""The stoker command's results, streams and exit statuses."""

import json
import os
import pty
import subprocess

import pytest

import stoker
from support import cli


def test_info_as_json_describes_the_dataset(pets):
    result = cli("info", pets.path, "--json")
    info, shards = json.loads(result.stdout), list(pets.path.glob("*.shard"))
    assert (info["format_version"], info["records"], info["shards"]) == (1, 53, len(shards))
    assert info["bytes"] == sum(shard.stat().st_size for shard in shards)
    assert info["classes"] == ["birds", "cats", "dogs"]
    assert (info["class_counts"], info["unlabelled"]) == ([20, 20, 13], 0)
    assert (info["codecs"]["tiles"], info["codecs"]["pixels"]) == (46, 7)
    assert info["width"]["max"] == max(image.shape[1] for image in pets.decode())
    assert result.stderr == ""


@pytest.mark.parametrize("command", ["info", "verify"])
def test_results_go_to_stdout(pets, command):
    assert "53" in cli(command, pets.path).stdout


def test_packing_into_a_pipe_draws_no_bar(pets, tmp_path):
    command = ["stoker", "pack", pets.source, tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, check=True)  # as bytes, which keep "\r"
    assert b"53" in result.stdout
    assert b"\r" not in result.stderr and b"\x1b" not in result.stderr


def test_packing_on_a_terminal_shows_progress(pets, tmp_path):
    screen, terminal = pty.openpty()
    command = ["stoker", "pack", pets.source, tmp_path / "out"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as file:
        assert b"53" in file.read(65536)


def test_help_and_version_succeed():
    commands = ["pack", "info", "verify", "unpack", "bench", "preview", "repair", "merge"]
    overview = cli("--help").stdout
    for command in commands:
        assert command in overview
        assert f"stoker {command}" in cli(command, "--help").stdout
    assert stoker.__version__ in cli("--version").stdout


@pytest.mark.parametrize(
    "line",
    [
        "",
        "frobnicate",
        "pack",
        "pack source",
        "pack source out extra",
        "pack source out --frobnicate",
        "pack source out --store slow",
        "pack source out --store",
        "pack source out --shard-size 12Q",
        "pack source out --shard-size -5",
        "pack source out --shard-size 99999999999999999999G",
        "pack source out --threads many",
        "pack source out --threads -1",
        "pack source out --max-side 0",
        "pack source out --max-side 99 --quality 101",
        "pack source out --quality 80",
        "pack source out --append --overwrite",
        "pack source out --label-type numbers",
        "pack source out --labels table --label-type floats",
        "pack source out --labels table --label-separator=",
        "pack source out --mask-suffix _mask",
        "pack source out --labels one --labels two",
        "pack source out --masks one --masks two",
        "pack source out --labels table --label-type none",
        "info",
        "verify one two",
        "unpack dataset",
        "repair dataset",
        "repair dataset out --classes-from one --classes-from two",
        "merge out",
        "bench dataset --shuffle lanes",
    ],
)
def test_bad_usage_exits_with_2(line, tmp_path):
    result = cli(*line.split(), status=2, cwd=tmp_path)
    assert result.stdout == "" and result.stderr != ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "line",
    ["info missing", "verify missing"]
    + [f"{command} missing out" for command in ["pack", "unpack", "repair", "merge"]],
)
def test_a_missing_input_is_named_and_exits_with_1(line, tmp_path):
    result = cli(*line.split(), status=1, cwd=tmp_path)
    assert result.stdout == "" and "missing" in result.stderr


@pytest.mark.parametrize(
    "line", ["pack gs://b/in out", "pack . gs://b/out", "merge gs://b/1 out", "repair . gs://b/out"]
)
def test_a_url_is_not_taken_for_a_path(line, tmp_path):
    assert "s3://" in cli(*line.split(), status=1, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_destination_that_cannot_be_made_is_named_and_exits_with_1(pets, tmp_path):
    blocker = tmp_path / "a-file"
    blocker.write_text("mine")
    for command, source in [("pack", pets.source), ("unpack", pets.path)]:
        assert "a-file" in cli(command, source, blocker, status=1).stderr
    assert blocker.read_text() == "mine"


def test_results_that_cannot_be_written_exit_with_1(pets):
    with open("/dev/full", "w") as full:
        command = ["stoker", "info", pets.path, "--json"]
        assert subprocess.call(command, stdout=full, stderr=subprocess.DEVNULL) == 1
