"""tf.data over a TFRecord file, after TensorFlow's own ImageNet recipe."""

from functools import partial
from pathlib import Path
from typing import Any

from harness import draws
from harness.contender import Batches, Contender, Kind, Setting, Work, cores
from harness.environments import Environment
from harness.workloads import Crop, Workload

ENVIRONMENT = Environment("tensorflow", conda=("python 3.11.*",), pip=("tensorflow-cpu==2.22.*",))
RECORDS = "data.tfrecord"
SHUFFLE_BUFFER = 1000  # samples, still encoded; fewer if the data set has fewer
DECODING = {"channels": 3, "fancy_upscaling": False, "dct_method": "INTEGER_FAST"}


def pack(work: Work) -> None:
    import tensorflow as tf

    with tf.io.TFRecordWriter(str(work.data / RECORDS)) as writer:
        for path, target in work.samples():
            example = tf.train.Example()
            features = example.features.feature
            features["image"].bytes_list.value.append(path.read_bytes())
            if isinstance(target, Path):
                features["target"].bytes_list.value.append(target.read_bytes())
            else:
                features["target"].int64_list.value.append(target)
            writer.write(example.SerializeToString())


def _with_windows(work: Work, records: Any) -> Any:
    """Gives each record its crop: top, left, height, width, and the IDCT's shift.

    sample_distorted_bounding_box costs more, and its crops are a sixth smaller than torchvision's.
    """
    import numpy
    import tensorflow as tf

    workload = work.workload
    if workload.crop is Crop.NONE:
        return records
    shapes = [tf.io.extract_jpeg_shape(path.read_bytes()).numpy().tolist() for path in work.jpegs()]

    def window(height: int, width: int, _channels: int) -> tuple[int, ...]:
        box = draws.box(workload, width, height)
        shift = draws.idct_shift(workload, box)
        left, top, width, height = draws.shrunk(box, shift)
        return top, left, height, width, shift

    def draw() -> Any:
        return numpy.array([window(*shape) for shape in shapes], numpy.int32)

    def epoch(_number: Any) -> Any:
        drawn = tf.reshape(tf.numpy_function(draw, [], tf.int32), (len(shapes), 5))
        return drawn[:, :4], drawn[:, 4]

    return tf.data.Dataset.zip(records, tf.data.Dataset.counter().map(epoch).prefetch(1).unbatch())


def _decode_crop(workload: Workload, jpeg: Any, window: Any, shift: Any) -> Any:
    import tensorflow as tf

    decode = partial(tf.io.decode_and_crop_jpeg, jpeg, window, **DECODING)
    if not workload.scaled_idct:
        return decode()
    shifts = range(draws.LARGEST_IDCT_SHIFT + 1)
    return tf.switch_case(shift, [partial(decode, ratio=1 << each) for each in shifts])


def _load(workload: Workload, jpeg: Any, target: Any, crop: Any) -> tuple[Any, Any]:
    import tensorflow as tf

    size = (workload.size, workload.size)
    if workload.crop is Crop.NONE:
        image = tf.ensure_shape(tf.io.decode_jpeg(jpeg, **DECODING), (*size, 3))
    else:
        window, shift = crop
        image = tf.cast(
            tf.image.resize(_decode_crop(workload, jpeg, window, shift), size), tf.uint8
        )
    if workload.source.has_masks:
        top, left, height, width = tf.unstack(window)
        mask = tf.io.decode_png(target, channels=1)[top : top + height, left : left + width]
        pair = (image, tf.image.resize(mask, size, "nearest"))
        flipped = lambda: tuple(tf.reverse(each, [1]) for each in pair)  # noqa: E731
        image, target = tf.cond(tf.random.uniform([]) < 0.5, flipped, lambda: pair)
    elif workload.flip and not workload.affine:
        image = tf.image.random_flip_left_right(image)
    return image, target


def _warp(workload: Workload, images: Any, targets: Any) -> tuple[Any, Any]:
    """A whole batch in one operation, as Keras's layers do it."""
    import tensorflow as tf

    count = workload.batch_size
    drawn = tf.numpy_function(lambda: draws.affine_matrices(workload, count), [], tf.float32)
    images = tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.pad(tf.reshape(drawn, (count, 6)), [(0, 0), (0, 2)]),
        output_shape=(workload.size, workload.size),
        fill_value=0.0,
        interpolation="NEAREST" if workload.source.is_arrays else "BILINEAR",
    )
    return images, targets


def _array_batches(work: Work, parallel: Setting) -> Any:
    import tensorflow as tf

    workload = work.workload
    pixels, labels = work.arrays()
    count = len(pixels) - len(pixels) % workload.batch_size
    pixels, labels = tf.constant(pixels[..., None]), tf.constant(labels)

    def shuffled_rows(_epoch: Any) -> Any:
        order = tf.random.shuffle(tf.range(len(labels)))[:count]
        return tf.reshape(order, (-1, workload.batch_size))

    def load(rows: Any) -> tuple[Any, Any]:
        batch = tf.gather(pixels, rows), tf.gather(labels, rows)
        images, targets = _warp(workload, *batch) if workload.affine else batch
        return tf.cast(images, tf.float32) * (1 / 255), targets

    # Gathering a batch at once is many times faster than shuffling single samples.
    return tf.data.Dataset.counter().map(shuffled_rows).unbatch().map(load, **parallel)


def _record_batches(work: Work, parallel: Setting) -> Any:
    import tensorflow as tf

    workload = work.workload
    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "target": tf.io.FixedLenFeature([], tf.string if workload.source.has_masks else tf.int64),
    }

    def load(record: Any, crop: Any = None) -> tuple[Any, Any]:
        example = tf.io.parse_single_example(record, features)
        return _load(workload, example["image"], example["target"], crop)

    # Repeated before the shuffle, whose buffer then never has to refill.
    records = tf.data.TFRecordDataset(str(work.data / RECORDS)).repeat()
    dataset = (
        _with_windows(work, records)
        .shuffle(min(SHUFFLE_BUFFER, len(work.jpegs())))
        .map(load, **parallel)
        .batch(workload.batch_size, drop_remainder=True)
    )
    return dataset.map(partial(_warp, workload), **parallel) if workload.affine else dataset


def batches(work: Work, autotune: bool) -> Batches:
    import tensorflow as tf

    calls = tf.data.AUTOTUNE if autotune else cores()
    make = _array_batches if work.workload.source.is_arrays else _record_batches
    dataset = make(work, {"num_parallel_calls": calls, "deterministic": False})
    options = tf.data.Options()
    if not autotune:  # the calls already fill the cores
        options.threading.max_intra_op_parallelism = 1
    yield from dataset.prefetch(2).with_options(options)


def _settings(workload: Workload) -> list[Setting]:
    return [] if workload.trivial_augment else [{"autotune": False}, {"autotune": True}]


def _note(workload: Workload) -> str:
    if workload.source.is_arrays:
        return ""
    notes = {
        "scaled IDCT": workload.scaled_idct,
        "fast IDCT and upsampling": True,
        "no antialiasing": workload.crop is not Crop.NONE,
    }
    return ", ".join(note for note, holds in notes.items() if holds)


CONTENDERS = [
    Contender(
        name="tf-data",
        title="tf.data",
        kind=Kind.PEER,
        environment=ENVIRONMENT,
        packages=("tensorflow-cpu",),
        batches=batches,
        settings=_settings,
        pack=pack,
        note=_note,
    ),
]
