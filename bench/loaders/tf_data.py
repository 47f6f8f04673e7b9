"""tf.data over a TFRecord file, after TensorFlow's own ImageNet recipe."""

from collections.abc import Iterator
from typing import Any

from harness.contender import Contender, Kind, Work
from harness.environments import Environment

ENVIRONMENT = Environment("tensorflow", conda=("python 3.11.*",), pip=("tensorflow-cpu==2.22.*",))
RECORDS = "photos.tfrecord"
SHUFFLE_BUFFER = 1000  # samples, still encoded


def pack(work: Work) -> None:
    import tensorflow as tf

    with tf.io.TFRecordWriter(str(work.data / RECORDS)) as writer:
        for path, label in work.samples():
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(path.read_bytes())
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())


def batches(work: Work) -> Iterator[Any]:
    import tensorflow as tf

    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }

    def load(record: Any) -> tuple[Any, Any]:
        example = tf.io.parse_single_example(record, features)
        start, extent, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(example["image"]),
            bounding_boxes=tf.zeros([1, 0, 4]),
            use_image_if_no_bounding_boxes=True,
            min_object_covered=0.0,
            area_range=(0.08, 1.0),
            aspect_ratio_range=(3 / 4, 4 / 3),
            max_attempts=10,
        )
        window = tf.concat([start[:2], extent[:2]], axis=0)
        # Decodes only the crop, with both of libjpeg's shortcuts.
        image = tf.io.decode_and_crop_jpeg(
            example["image"], window, channels=3, fancy_upscaling=False, dct_method="INTEGER_FAST"
        )
        image = tf.cast(tf.image.resize(image, (work.size, work.size)), tf.uint8)
        return tf.image.random_flip_left_right(image), example["label"]

    dataset = (
        tf.data.TFRecordDataset(str(work.data / RECORDS))
        .repeat()  # before the shuffle, whose buffer then never has to refill
        .shuffle(SHUFFLE_BUFFER)
        # Fixing the number of calls, or the threads within an operation, gained nothing.
        .map(load, num_parallel_calls=tf.data.AUTOTUNE, deterministic=False)
        .batch(work.batch_size, drop_remainder=True)
        .prefetch(2)
    )
    for images, _labels in dataset:
        yield images


CONTENDERS = [
    Contender(
        name="tf-data",
        title="tf.data",
        kind=Kind.JPEG_PEER,
        environment=ENVIRONMENT,
        packages=("tensorflow-cpu",),
        batches=batches,
        pack=pack,
        note="fast IDCT and upsampling, no antialiasing, smaller crops",
    ),
]
