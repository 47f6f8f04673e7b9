"""device="cuda" and pin_memory, on the stand-in driver of the C tests.

The stand-in runs a stream's work only when something waits for it, so a missing wait shows as wrong
bytes. A process finds its driver once, so each test runs in a process of its own.
"""

import ctypes
import gc
import io
import tempfile
import warnings
from ctypes import c_char_p, c_int, c_long, c_size_t, c_ssize_t, c_void_p

import numpy as np
import pytest
from PIL import Image

import stoker
from dlpack_consumer import consume, delete
from stoker import transforms as T
from support import MEAN, STD, assert_same, python, samples, training_loader

DL_CUDA = 2
DL_KINDS = {0: "int", 1: "uint", 2: "float"}
DL_BFLOAT = 4
LEGACY_STREAM = 1
CUDA_ERROR_LAUNCH_FAILED = 719
KERNELS_ERR = 2
CAPTURE_RELAXED = 2


def load_driver():
    driver = ctypes.CDLL("libcuda.so.1")
    for name, result, arguments in [
        ("stream_create", c_ssize_t, [c_int, c_int]),
        ("queue_read", None, [c_ssize_t, c_void_p, c_void_p, c_size_t]),
        ("synchronize", None, [c_ssize_t]),
        ("live_objects", c_long, []),
        ("violation", c_char_p, []),
        ("fail_call", None, [c_long, c_int]),
        ("set_kernels", None, [c_int]),
        ("limit_memory", None, [c_size_t, c_size_t]),
    ]:
        function = getattr(driver, f"stand_in_{name}")
        function.restype, function.argtypes = result, arguments
        setattr(driver, name, function)
    return driver


def on_stand_in(check):
    """Makes a test that calls check(driver, path of a data set) in a new process."""

    def test(build, pets):
        code = f"""
            import test_cuda
            driver = test_cuda.load_driver()
            test_cuda.{check.__name__}.check(driver, sys.argv[1])
            assert driver.violation() is None, driver.violation()
        """
        result = python(code, pets.path, LD_LIBRARY_PATH=str(build / "tests/c/cuda/driver"))
        assert result.stderr == ""

    test.check = check
    return test


def queue_read(driver, item, stream, versioned=False, device=0):
    """Imports, reads and drops a tensor. The array is filled once the stream has run."""
    managed = consume(item, versioned, stream=stream)
    tensor = managed.tensor
    assert tuple(tensor.device) == item.__dlpack_device__() == (DL_CUDA, device)
    assert (tensor.lanes, tensor.byte_offset) == (1, 0)
    kind = "uint" if tensor.code == DL_BFLOAT else DL_KINDS[tensor.code]
    array = np.zeros(tensor.shape[: tensor.ndim], f"{kind}{tensor.bits}")
    assert array.shape == item.shape
    assert tensor.strides[: tensor.ndim] == [step // array.itemsize for step in array.strides]
    driver.queue_read(stream or LEGACY_STREAM, array.ctypes.data, tensor.data, array.nbytes)
    delete(managed)
    return array


@on_stand_in
def test_device_batches_equal_host_batches(driver, path):
    steps = [T.RandomResizedCrop(17), T.Normalize(MEAN, STD)]
    for device, stream, versioned, options in [
        (0, None, False, {}),
        (0, None, False, {"decode": "cpu"}),
        (0, driver.stream_create(0, 0), True, {"transform": steps, "layout": "NCHW"}),
        (1, driver.stream_create(1, 0), False, {"transform": steps, "dtype": "float16"}),
    ]:
        loader = training_loader(path, device=f"cuda:{device}" if device else "cuda", **options)
        for batch, expected in zip(loader, training_loader(path, **options), strict=True):
            arrays = [queue_read(driver, item, stream, versioned, device) for item in batch]
            driver.synchronize(stream or LEGACY_STREAM)
            for array, wanted in zip(arrays, expected, strict=True):
                assert_same(array, wanted)


def read_epoch(driver, loader):
    read = [[queue_read(driver, item, LEGACY_STREAM) for item in batch] for batch in loader]
    driver.synchronize(LEGACY_STREAM)
    return samples(read)


@on_stand_in
def test_the_gpu_decodes_any_transform_to_the_cpus_bytes(driver, path):
    for steps in [
        [T.Resize(48, "bicubic"), T.CenterCrop(40), T.ToTensor()],
        [T.Resize((33, 57), "nearest"), T.RandomVerticalFlip(), T.Resize((20, 21))],
        [T.RandomCrop(140, padding=4, pad_if_needed=True, padding_mode="reflect")],
        [T.Crop(-5, 20, 50, 60), T.RandomResizedCrop(31), T.Normalize(MEAN, STD)],
        [T.Resize((30, 30)), T.RandAugment(), T.ToTensor(), T.RandomErasing(), T.MixUp()],
    ]:
        loader = training_loader(path, transform=steps, device="cuda", gpu_scratch="2M")
        assert read_epoch(driver, loader) == samples(training_loader(path, transform=steps))
        assert loader.stats()["decode"] == "gpu"
        assert loader.stats()["gpu_images"] >= 40


@on_stand_in
def test_the_gpu_decodes_blocks_that_were_read_ahead(driver, path):
    warnings.filterwarnings("ignore", ".*sorted by class")
    loader = training_loader(path, shuffle="blocks", device="cuda")
    assert read_epoch(driver, loader) == samples(training_loader(path, shuffle="blocks"))
    assert loader.stats()["decode"] == "gpu"


@on_stand_in
def test_masks_move_and_are_cut_with_images_that_the_gpu_makes(driver, path):
    def record(image):
        file = io.BytesIO()
        Image.fromarray(image).save(file, "JPEG")
        return {"image": file.getvalue(), "mask": image[..., 0] // 64}

    photos = stoker.Dataset(path)
    steps = [T.RandomResizedCrop(24), T.RandomRotation(30), T.ColorJitter(0.4), T.CutMix()]
    options = {"transform": steps, "fields": ("index", "image", "mask"), "batch_size": 4}
    with tempfile.TemporaryDirectory() as folder:
        records = (record(photos[i][0]) for i in range(10))
        dataset = stoker.pack(records, f"{folder}/masks.stoker", progress=False)
        loader = stoker.Loader(dataset, device="cuda", gpu_scratch="2M", **options)
        assert read_epoch(driver, loader) == samples(stoker.Loader(dataset, **options))
        assert loader.stats()["gpu_images"] > 0


@on_stand_in
def test_a_gpu_that_fails_the_check_is_named_in_stats_or_in_an_error(driver, path):
    driver.set_kernels(KERNELS_ERR)
    with pytest.raises(stoker.Error, match="differs from the CPU's"):
        training_loader(path, device="cuda", decode="gpu", gpu_scratch="1M")
    loader = training_loader(path, device="cuda", gpu_scratch="1M")
    assert read_epoch(driver, loader) == samples(training_loader(path))
    stats = loader.stats()
    assert (stats["decode"], stats["gpu_images"]) == ("cpu", 0)
    assert "differs from the CPU's" in stats["decode_reason"]


@on_stand_in
def test_scratch_that_does_not_fit_names_the_ways_out(driver, path):
    driver.limit_memory(100 << 20, 100 << 20)
    with pytest.raises(MemoryError, match=r"gpu_scratch.*out of memory"):
        training_loader(path, device="cuda")
    assert training_loader(path, device="cuda", gpu_scratch="8M").stats()["decode"] == "gpu"
    assert training_loader(path, device="cuda", decode="cpu").stats()["decode"] == "cpu"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decode": "gpu"}, 'needs device="cuda"'),
        ({"decode": "cuda"}, "decode must be one of"),
        ({"gpu_scratch": 1000}, "gpu_scratch must be from"),
        ({"gpu_scratch": "much"}, "gpu_scratch must be a count"),
    ],
)
def test_wrong_decoding_options_are_value_errors(pets, options, cause):
    with pytest.raises(ValueError, match=cause):
        training_loader(pets.dataset, **options)


@on_stand_in
def test_bfloat16_is_float32_rounded_to_even(driver, path):
    options = {"transform": [T.CenterCrop(37), T.Normalize(MEAN, STD)], "fields": ("image",)}
    (item,) = training_loader(path, device="cuda", dtype="bfloat16", **options).batch(0)
    bits = training_loader(path, **options).batch(0)[0].view(np.uint32)
    array = queue_read(driver, item, LEGACY_STREAM)
    driver.synchronize(LEGACY_STREAM)
    assert item.dtype == "bfloat16"
    assert_same(array, ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16))


@on_stand_in
def test_a_dropped_batch_is_not_reused_before_its_stream_has_read_it(driver, path):
    stream, loader = driver.stream_create(0, 0), training_loader(path, device="cuda", prefetch=1)
    read = [[queue_read(driver, x, stream) for x in batch] for _ in range(3) for batch in loader]
    driver.synchronize(stream)
    reference = training_loader(path)
    assert samples(read) == [row for _ in range(3) for row in samples(reference)]


@on_stand_in
def test_record_stream_protects_a_second_consumer(driver, path):
    first, second = driver.stream_create(0, 0), driver.stream_create(0, 0)
    options = {"fields": ("image",), "prefetch": 1}
    copies = []
    for (item,) in training_loader(path, device="cuda", **options):
        managed = consume(item, stream=first)
        item.record_stream(second)
        copies.append(np.zeros(item.shape, np.uint8))
        driver.queue_read(second, copies[-1].ctypes.data, managed.tensor.data, copies[-1].nbytes)
        delete(managed)
        driver.synchronize(first)
    driver.synchronize(second)
    for copy, (expected,) in zip(copies, training_loader(path, **options), strict=True):
        assert_same(copy, expected)


@on_stand_in
def test_device_batches_outlive_their_loader_and_then_free_everything(driver, path):
    stream = driver.stream_create(0, 0)
    before = driver.live_objects()
    with training_loader(path, device="cuda", prefetch=1) as loader:
        batches = list(loader)
    read = [[queue_read(driver, item, stream) for item in batch] for batch in batches]
    driver.synchronize(stream)
    assert samples(read) == samples(training_loader(path))
    batches[0][1].__dlpack__(stream=stream)  # a capsule that nobody takes
    batches[1][1].__dlpack__(stream=stream, max_version=(1, 0))
    assert driver.live_objects() > before
    del batches, loader
    gc.collect()
    assert driver.live_objects() == before


@on_stand_in
def test_pinned_batches_are_arrays_in_the_drivers_memory(driver, path):
    before = driver.live_objects()
    with training_loader(path, pin_memory=True) as loader:
        batches = list(loader)
    assert {type(item) for batch in batches for item in batch} == {np.ndarray}
    assert samples(batches) == samples(training_loader(path))
    assert driver.live_objects() > before
    del batches, loader
    gc.collect()
    assert driver.live_objects() == before


@on_stand_in
def test_cuda_without_a_number_is_the_current_gpu(driver, path):
    def gpu():
        return training_loader(path, device="cuda").batch(0)[0].__dlpack_device__()[1]

    assert gpu() == 0
    device, context = c_int(), c_void_p()
    assert driver.cuDeviceGet(ctypes.byref(device), 1) == 0
    # The stand-in lets only a thread in this mode take a context.
    assert driver.cuThreadExchangeStreamCaptureMode(ctypes.byref(c_int(CAPTURE_RELAXED))) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert gpu() == 1


@on_stand_in
def test_text_and_previews_come_with_batches_that_are_on_the_gpu(driver, path):
    with tempfile.TemporaryDirectory() as folder:
        items = [{"image": np.zeros((4, 4), np.uint8), "note": str(number)} for number in range(9)]
        dataset = stoker.pack(items, f"{folder}/notes", progress=False)
        loader = training_loader(dataset, fields=("index", "note"), device="cuda")
        stream = driver.stream_create(0, 0)
        read = [(queue_read(driver, indices, stream), notes) for indices, notes in loader]
        driver.synchronize(stream)
        assert [list(map(str, indices)) for indices, _ in read] == [notes for _, notes in read]
        assert len(loader.preview().captions) == 9


@on_stand_in
def test_a_gpu_that_is_not_there_is_named(driver, path):
    with pytest.raises(stoker.Error, match=r"\b2\b"):
        training_loader(path, device="cuda:2")


@on_stand_in
def test_a_failed_driver_call_is_an_error_or_harmless(driver, path):
    stream, expected = driver.stream_create(0, 0), samples(training_loader(path))
    messages = []
    for nth in range(1, 60):
        read = []
        with training_loader(path, device="cuda", prefetch=1, threads=1) as loader:
            driver.fail_call(nth, CUDA_ERROR_LAUNCH_FAILED)
            try:
                for batch in loader:
                    read.append([])
                    read[-1].extend(queue_read(driver, item, stream) for item in batch)
            except stoker.Error as error:
                messages.append(str(error))
        driver.synchronize(stream)
        whole = samples(batch for batch in read if len(batch) == 3)
        assert whole == expected[: len(whole)]
    assert messages and all("CUDA" in message for message in messages)


def test_exit_while_holding_device_batches_is_quiet(build, pets):
    code = """
        batches = iter(support.training_loader(sys.argv[1], device="cuda"))
        batch = next(batches)
        capsule = batch[1].__dlpack__()
    """
    assert python(code, pets.path, LD_LIBRARY_PATH=str(build / "tests/c/cuda/driver")).stderr == ""


@pytest.mark.parametrize("option", ["device='cuda'", "pin_memory=True"])
def test_without_a_gpu_making_the_loader_fails_clearly(pets, option):
    code = f"""
        try:
            support.training_loader(sys.argv[1], {option})
        except stoker.Error as error:
            print(error)
    """
    assert "GPU" in python(code, pets.path, CUDA_VISIBLE_DEVICES="").stdout
