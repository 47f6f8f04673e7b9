"""Runs the command on small sources, and reads what it made with the independent reader."""

import format_reader
import images
from support import cli

PHOTO = images.save(images.photo(12, 16), "JPEG")


def write_photos(folder, *keys):
    return images.write_files(folder, dict.fromkeys(keys, PHOTO))


def classes_of(path):
    return format_reader.read_manifest(path)["fields"][1].get("classes")


def labels_of(path):
    """Each key's label: a class's name or None, a list of names, or numbers."""
    classes = classes_of(path)

    def plain(label):
        if isinstance(label, list):
            return [classes[place] for place in label]
        if isinstance(label, int):
            return None if label == -1 else classes[label]
        return None if label is None else label.tolist()

    records = format_reader.read_dataset(path)
    labels = {record.key: plain(record.label) for record in records}
    assert len(labels) == len(records)
    return labels


def refusal(source, out, *options, status=1):
    """Gives the message of a run that must fail and leave nothing."""
    message = cli("pack", source, out, *options, status=status).stderr.splitlines()[-1]
    assert not out.exists()
    return message
