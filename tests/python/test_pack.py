"""What the packer takes from a folder, and what it leaves at its destination."""

import os
import signal
import subprocess
import time

import pytest

import format_reader
import images
import stoker
from support import (
    HANG_SECONDS,
    assert_same,
    cli,
    flip_bit,
    python_command,
    samples,
    training_loader,
)

PICTURE = images.photo(40, 50)
GOOD = images.save(PICTURE, "JPEG")
UNREADABLE = {
    "empty.jpg": b"",
    "text.jpg": b"<html>404 Not Found</html>",
    "header-only.jpg": GOOD[:100],
    "cut-short.jpg": GOOD[:-200],
    "cut-short.png": images.png(PICTURE)[:-200],
    "bad-crc.png": images.png(PICTURE)[:200] + b"?" * 8 + images.png(PICTURE)[208:],
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.stoker"


@pytest.fixture
def folder_of(tmp_path):
    return lambda *keys: images.write_files(tmp_path / "source", dict.fromkeys(keys, GOOD))


def assert_does_not_open(path):
    with pytest.raises(stoker.Error):
        stoker.Dataset(path)


def test_classes_and_records_are_in_string_order(folder_of, out):
    keys = [
        "10/x.jpg",
        "2/10.jpg",
        "2/9.jpg",
        "2/z.jpg",
        "2/a/x.jpg",
        "B/x.jpg",
        "a/x.jpg",
        "é/x.jpg",
    ]
    dataset = stoker.pack(folder_of(*reversed(keys)), out)
    assert dataset.classes == ["10", "2", "B", "a", "é"]
    assert list(dataset.keys) == keys
    assert list(dataset.targets) == [0, 1, 1, 1, 1, 2, 3, 4]


def test_a_flat_folder_has_no_classes(folder_of, out):
    dataset = stoker.pack(folder_of("b.jpg", "a.jpg"), out)
    assert (dataset.classes, list(dataset.keys)) == ([], ["a.jpg", "b.jpg"])
    ((_, labels),) = stoker.Loader(dataset, batch_size=2)
    assert list(dataset.targets) == labels.tolist() == [-1, -1]


def test_images_are_known_by_their_content(folder_of, out):
    source = folder_of("a/1.JPG", "a/2.jpeg", "a/3.png", "a/4")
    images.write_files(source, {"a/notes.txt": b"not an image", "a/.DS_Store": b"nor this"})
    cli("pack", source, out, "--strict")
    dataset = stoker.Dataset(out)
    assert list(dataset.keys) == ["a/1.JPG", "a/2.jpeg", "a/3.png", "a/4"]
    assert_same(dataset[2][0], images.decode(GOOD))


def test_a_hidden_folder_is_left_out_and_mentioned(folder_of, out):
    result = cli("pack", folder_of(".ipynb_checkpoints/x.jpg", "cats/x.jpg"), out)
    assert ".ipynb_checkpoints" in result.stderr
    assert stoker.Dataset(out).classes == ["cats"]


def test_an_empty_class_keeps_its_number_and_a_loose_image_is_named(folder_of, out):
    source = folder_of("loose.jpg", "b/x.jpg")
    (source / "a").mkdir()
    assert "loose.jpg" in cli("pack", source, out, "--strict", status=1).stderr
    assert "loose.jpg" in cli("pack", source, out).stderr
    dataset = stoker.Dataset(out)
    assert (dataset.classes, list(dataset.targets)) == (["a", "b"], [1])


def test_links_are_followed_but_not_in_circles(folder_of, out):
    source = folder_of("a/x.jpg")
    (source / "a/y.jpg").symlink_to("x.jpg")
    (source / "a/circle").symlink_to(".")
    (source / "b").symlink_to("a")
    cli("pack", source, out)
    assert list(stoker.Dataset(out).keys) == ["a/x.jpg", "a/y.jpg", "b/x.jpg", "b/y.jpg"]


def test_odd_file_names_survive(folder_of, out, tmp_path):
    keys = ['a "b"\\/new\nline.jpg', 'a "b"\\/' + os.fsdecode(b"\xff.jpg"), "猫/%s -x.jpg"]
    dataset = stoker.pack(folder_of(*keys), out)
    assert (dataset.classes, list(dataset.keys)) == (['a "b"\\', "猫"], keys)
    cli("unpack", out, tmp_path / "back")
    assert list(images.read_files(tmp_path / "back")) == keys


def test_unreadable_files_are_named_and_skipped(folder_of, out, store):
    source = folder_of("a/first.jpg", "a/z-last.jpg")
    images.write_files(source / "a", UNREADABLE)
    (source / "a/dangling.jpg").symlink_to("nowhere")
    os.mkfifo(source / "a/pipe.jpg")
    result = cli("pack", source, out, "--store", store)
    assert list(stoker.Dataset(out).keys) == ["a/first.jpg", "a/z-last.jpg"]
    assert [name for name in [*UNREADABLE, "dangling.jpg"] if name not in result.stderr] == []
    cli("verify", out)


@pytest.mark.parametrize("name", UNREADABLE)
def test_strict_stops_at_an_unreadable_file(folder_of, out, store, name):
    source = images.write_files(folder_of("a.jpg", "z.jpg"), {name: UNREADABLE[name]})
    assert name in cli("pack", source, out, "--strict", "--store", store, status=1).stderr
    assert_does_not_open(out)


def test_python_names_an_unreadable_file_or_raises_if_strict(folder_of, out, capsys):
    source = images.write_files(folder_of("a.jpg"), {"empty.jpg": b""})
    with pytest.raises(stoker.Error, match=r"empty\.jpg"):
        stoker.pack(source, out, strict=True)
    assert len(stoker.pack(source, out, progress=False)) == 1
    assert "empty.jpg" in capsys.readouterr().err


@pytest.mark.parametrize("files", [{}, {"notes.txt": b"x"}, {"a/empty.jpg": b""}], ids=str)
def test_a_folder_with_no_usable_image_is_an_error(tmp_path, out, files):
    source = tmp_path / "source"
    source.mkdir()
    assert str(source) in cli("pack", images.write_files(source, files), out, status=1).stderr
    assert_does_not_open(out)


@pytest.mark.parametrize("options", [[], ["--shuffle"]], ids=str)
def test_any_thread_count_packs_the_same_bytes(pets, tmp_path, store, options):
    results = []
    for threads in [1, 2, 9]:
        out = tmp_path / str(threads)
        common = ["--store", store, "--shard-size", "64K", *options]
        cli("pack", pets.source, out, "--threads", threads, *common)
        results.append(images.read_files(out))
    assert results[0] == results[1] == results[2]


def test_python_and_the_command_pack_the_same_bytes(pets, out):
    cli("pack", pets.source, out, "--shard-size", "64K")
    assert images.read_files(out) == images.read_files(pets.path)


def test_shuffling_stores_every_record_in_another_order(pack, pet_files):
    packed = pack(pet_files, shuffle=True)
    assert list(packed.files) != sorted(pet_files)
    for (image, label), (key, data) in zip(packed.dataset, packed.files.items(), strict=True):
        assert packed.dataset.classes[label] == key.split("/")[0]
        assert_same(image, images.decode(data))


def test_shards_are_filled_up_to_their_size(pets):
    sizes = [shard["bytes"] for shard in format_reader.read_manifest(pets.path)["shards"]]
    assert max(sizes) <= 64 * 1024
    assert min(sizes[:-1]) > 16 * 1024


def test_real_photos_take_little_more_room_than_their_files(pack, real_photos):
    packed = pack(real_photos, store="original")
    stored = sum(map(len, images.read_files(packed.path).values()))
    assert stored <= 1.01 * sum(map(len, real_photos))


def identities(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_packing_an_unchanged_source_again_writes_nothing(folder_of, out):
    source = folder_of("a/x.jpg", "b/x.jpg")
    stoker.pack(source, out)
    before = identities(out)
    assert len(stoker.pack(source, out, threads=3)) == 2
    cli("pack", source, out)
    assert identities(out) == before


def test_packing_again_replaces_a_lost_shard(pets, out):
    stoker.pack(pets.source, out, shard_size="64K")
    min(out.glob("*.shard")).unlink()
    stoker.pack(pets.source, out, shard_size="64K")
    assert images.read_files(out) == images.read_files(pets.path)


CHANGES = {
    "one bit changed": lambda source: flip_bit(source / "a/y.jpg", 15),  # of its density
    "file added": lambda source: images.write_files(source, {"a/z.jpg": GOOD}),
    "file removed": lambda source: (source / "a/y.jpg").unlink(),
    "file renamed": lambda source: (source / "a/y.jpg").rename(source / "a/z.jpg"),
    "file rewritten": lambda source: images.write_files(source, {"a/y.jpg": images.png(PICTURE)}),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_different_source_needs_overwrite(folder_of, out, tmp_path, change):
    source = folder_of("a/x.jpg", "a/y.jpg")
    stoker.pack(source, out)
    before = images.read_files(out)
    change(source)
    with pytest.raises((stoker.Error, ValueError), match="overwrite"):
        stoker.pack(source, out)
    assert images.read_files(out) == before

    stoker.pack(source, out, overwrite=True)
    stoker.pack(source, tmp_path / "fresh")
    assert images.read_files(out) == images.read_files(tmp_path / "fresh")


def test_different_options_need_overwrite(folder_of, out):
    source = folder_of("x.jpg")
    cli("pack", source, out)
    assert "--overwrite" in cli("pack", source, out, "--store", "original", status=1).stderr
    cli("pack", source, out, "--store", "original", "--overwrite")
    assert format_reader.read_file(*format_reader.read_dataset(out)) == GOOD


def test_overwrite_deletes_nobody_elses_files(folder_of, out):
    source = folder_of("x.jpg")
    stoker.pack(source, out)
    (out / "README").write_text("mine")
    stoker.pack(source, out, store="original", overwrite=True)
    assert (out / "README").read_text() == "mine"


def test_a_folder_of_other_files_is_never_packed_into(folder_of, out):
    images.write_files(out, {"thesis.tex": b"mine"})
    cli("pack", folder_of("x.jpg"), out, "--overwrite", status=1)
    assert images.read_files(out) == {"thesis.tex": b"mine"}


def pack_onto_a_full_disk(source, out, *options):
    return cli("pack", source, out, *options, status=1, limits=["--fsize=100000"])


def test_a_failed_write_is_reported_and_leaves_nothing(pets, out):
    assert str(out) in pack_onto_a_full_disk(pets.source, out).stderr
    assert_does_not_open(out)
    assert list(out.glob("*")) == []


def test_a_failed_overwrite_leaves_the_old_dataset(pets, folder_of, out):
    stoker.pack(folder_of("x.jpg"), out)
    before = images.read_files(out)
    pack_onto_a_full_disk(pets.source, out, "--overwrite")
    assert images.read_files(out) == before


@pytest.fixture(scope="module")
def slow_source(tmp_path_factory):
    """Takes many seconds to pack on one thread, and little room."""
    source = tmp_path_factory.mktemp("slow")
    (source / "0.jpg").write_bytes(images.jpeg(images.photo(600, 800), quality=20))
    for number in range(1, 10_000):
        os.link(source / "0.jpg", source / f"{number}.jpg")
    return source


def stop_in_mid_pack(command, out, stop):
    """Sends the signal once a few new files are there. Gives the exit status and stderr."""
    before = len(list(out.glob("*")))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while len(list(out.glob("*"))) < before + 3:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            process.send_signal(stop)
            _, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    return process.returncode, errors


def slow_command(source, out, *options):
    return ["stoker", "pack", source, out, "--threads", "1", "--shard-size", "100K", *options]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=repr)
def test_a_killed_pack_never_opens_and_another_can_take_its_place(slow_source, pets, out, stop):
    status, _ = stop_in_mid_pack(slow_command(slow_source, out), out, stop)
    assert status != 0
    assert_does_not_open(out)
    cli("verify", out, status=1)
    stoker.pack(pets.source, out, shard_size="64K")
    assert images.read_files(out) == images.read_files(pets.path)


def test_a_killed_overwrite_leaves_the_old_dataset(slow_source, pets, out):
    stoker.pack(pets.source, out)
    stop_in_mid_pack(slow_command(slow_source, out, "--overwrite"), out, signal.SIGKILL)
    cli("verify", out)
    assert samples(training_loader(out)) == samples(training_loader(pets.dataset))


def test_ctrl_c_interrupts_packing_in_python(slow_source, out):
    code = "stoker.pack(sys.argv[1], sys.argv[2], threads=1, shard_size='100K')"
    _, errors = stop_in_mid_pack(python_command(code, slow_source, out), out, signal.SIGINT)
    assert errors.endswith("KeyboardInterrupt\n")
    assert_does_not_open(out)
