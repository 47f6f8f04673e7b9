import gc
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import images
import stoker

pytest.register_assert_rewrite("format_reader", "support")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def settle_garbage():
    """Left to itself, the collector strikes in any test. It then warns there of what another file
    left open, and stops the tests' servers for as long as it takes to walk the frameworks."""
    gc.collect()
    gc.freeze()


def pytest_collection_finish():
    settle_garbage()


@pytest.fixture(scope="module", autouse=True)
def leave_no_garbage():
    yield
    settle_garbage()


@dataclass
class Packed:
    """Source files by key, in their records' order, and the data set made of them."""

    files: dict
    source: Path
    path: Path
    dataset: stoker.Dataset

    def decode(self, upright=True):
        return [images.decode(data, upright) for data in self.files.values()]


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Packs files, given as a dict by key or as a list. Options go to stoker.pack."""

    def pack_files(files, **options):
        if isinstance(files, list):
            files = {
                f"{number:04}.{'png' if data.startswith(images.PNG_SIGNATURE) else 'jpg'}": data
                for number, data in enumerate(files)
            }
        folder = tmp_path_factory.mktemp("packed")
        source, path = images.write_files(folder / "source", files), folder / "data.stoker"
        dataset = stoker.pack(source, path, **options)
        assert sorted(dataset.keys) == sorted(files)
        return Packed({key: files[key] for key in dataset.keys}, source, path, dataset)

    return pack_files


@pytest.fixture(scope="session", params=["fast", "original"])
def store(request):
    return request.param


@pytest.fixture(scope="session")
def pet_files():
    """Three classes of JPEGs and PNGs, of many sizes. 53 is a multiple of no batch size."""
    rng = np.random.default_rng(1)
    samplings = list(images.SAMPLINGS)
    files = {}
    for number in range(53):
        pixels = images.photo(*rng.integers(40, 130, 2), seed=number)
        stem = f"{['birds', 'cats', 'dogs'][number // 20]}/{number:02}"
        if number % 7 == 6:
            files[f"{stem}.png"] = images.png(pixels)
        else:
            files[f"{stem}.jpg"] = images.jpeg(pixels, samplings[number % 7])
    return files


@pytest.fixture(scope="session")
def pets(pack, pet_files):
    """In several shards. Shared between tests, so not to be changed."""
    return pack(pet_files, shard_size="64K")


@pytest.fixture(scope="session")
def large_photo():
    """24 megapixels: 72 MB when decoded."""
    return images.jpeg(np.tile(images.photo(400, 600), (10, 10, 1)), quality=60)


def _shared_folder(name):
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"../shared/data/{name} is not present")
    return folder


@pytest.fixture(scope="session")
def real_photos():
    return [path.read_bytes() for path in sorted(_shared_folder("clothing").rglob("*.jpg"))[::12]]


@pytest.fixture(scope="session")
def pngsuite():
    return {path.name: path.read_bytes() for path in _shared_folder("pngsuite").glob("*.png")}


@pytest.fixture(scope="session")
def build():
    if not os.environ.get("STOKER_BUILD"):
        pytest.skip("STOKER_BUILD doesn't name a Meson build folder with -Dtests=true")
    return Path(os.environ["STOKER_BUILD"]).resolve()
