"""Trains on MNIST-sized arrays with random affine transforms, with JAX.

    python examples/mnist_arrays.py mnist.npz

The file has x_train, y_train, x_test and y_test, as keras.datasets.mnist keeps it. The images are
N x 28 x 28 bytes. Nothing is packed: the data sets borrow the arrays.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np

import stoker
import stoker.jax
from stoker import transforms as T

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("npz")
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--batch-size", type=int, default=128)
args = parser.parse_args()

arrays = np.load(args.npz)
train = stoker.jax.Loader(
    stoker.Dataset.from_arrays(arrays["x_train"], arrays["y_train"]),
    args.batch_size,
    shuffle=True,
    transform=[T.RandomAffine(10, translate=(0.07, 0.07), scale=(0.9, 1.1)), T.ToTensor()],
)
# Asking for "valid" pads the last batch, so that every image counts and jit compiles once.
test = stoker.jax.Loader(
    stoker.Dataset.from_arrays(arrays["x_test"], arrays["y_test"]),
    args.batch_size,
    transform=T.ToTensor(),
    fields=("image", "label", "valid"),
)

Weights = tuple[jax.Array, jax.Array]


def predict(weights: Weights, images: jax.Array) -> jax.Array:
    return jax.nn.relu(images.reshape(len(images), -1) @ weights[0]) @ weights[1]


def loss(weights: Weights, images: jax.Array, labels: jax.Array) -> jax.Array:
    scores = jax.nn.log_softmax(predict(weights, images))
    return -jnp.take_along_axis(scores, labels[:, None], axis=1).mean()


@jax.jit
def step(weights: Weights, images: jax.Array, labels: jax.Array) -> Weights:
    slopes = jax.grad(loss)(weights, images, labels)
    return weights[0] - 0.1 * slopes[0], weights[1] - 0.1 * slopes[1]


@jax.jit
def count_right(
    weights: Weights, images: jax.Array, labels: jax.Array, valid: jax.Array
) -> jax.Array:
    return ((predict(weights, images).argmax(1) == labels) & valid).sum()


rng = np.random.default_rng(0)
weights = rng.normal(0, 0.05, (28 * 28, 512)), rng.normal(0, 0.05, (512, 10))
for epoch in range(args.epochs):
    for images, labels in train:
        weights = step(weights, images, labels)
    right = sum(int(count_right(weights, *batch)) for batch in test)
    print(f"epoch {epoch}: {right} of {len(test.dataset)} right")
