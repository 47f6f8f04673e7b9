"""What the tests of archives and record files share."""

import io
import tarfile
import zipfile

import images
import stoker
from support import assert_same, cli


def picture(seed):
    return images.save(images.photo(24 + seed % 5, 32, seed), "JPEG")


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_tar(path, files, compression="", **options):
    """A value is a file's bytes, or a link's type and target."""
    with tarfile.open(path, f"w:{compression}", **options) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                member.type, member.linkname = data
                archive.addfile(member)
            else:
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path


def out_of(source):
    return source.with_name(source.name.replace("*", "") + ".stoker")


def pack_one(source, *options):
    """Gives the data set and the warnings."""
    result = cli("pack", source, out_of(source), *options)
    return stoker.Dataset(out_of(source)), result.stderr


def pack_splits(source, *options):
    cli("pack", source, out_of(source), *options)
    folders = sorted(path for path in out_of(source).iterdir() if path.is_dir())
    return {folder.name: stoker.Dataset(folder) for folder in folders}


def refusal(source, *options):
    """The message of a run that must fail and leave no data set."""
    result = cli("pack", source, out_of(source), *options, status=1)
    assert not list(out_of(source).rglob("manifest.json"))
    return result.stderr


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


def assert_holds(dataset, files, labels):
    """`files` are the images by key, in order."""
    assert list(dataset.keys) == list(files)
    assert list(dataset.targets) == list(labels)
    for index, data in enumerate(files.values()):
        assert_same(dataset.get(index, "image"), images.decode(data), index)
