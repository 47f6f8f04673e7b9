"""keras_before.py with Stoker. Only the imports and the two generators differ.

    python examples/keras_after.py FOLDER [EPOCHS]

FOLDER has train/ and validation/, each with a folder for each class. The first run packs them.
"""

import sys

import keras

import stoker.keras
from stoker import transforms as T

folder = sys.argv[1]
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 30

resize = T.Resize((150, 150))
warp = T.RandomAffine(20, (0.1, 0.1), (0.8, 1.2), interpolation="bilinear", padding_mode="edge")
train = stoker.keras.PyDataset(
    stoker.pack(f"{folder}/train", f"{folder}/train.stoker"),
    batch_size=32,
    transform=[resize, warp, T.RandomHorizontalFlip(), T.ToTensor()],
    one_hot=True,
    shuffle=True,
)
validation = stoker.keras.PyDataset(
    stoker.pack(f"{folder}/validation", f"{folder}/validation.stoker"),
    batch_size=32,
    transform=[resize, T.ToTensor()],
    one_hot=True,
)

model = keras.Sequential([keras.Input((150, 150, 3))])
for filters in (16, 32, 64):
    model.add(keras.layers.Conv2D(filters, 3, strides=2, activation="relu"))
model.add(keras.layers.GlobalAveragePooling2D())
model.add(keras.layers.Dense(train.num_classes, activation="softmax"))
model.compile("adam", "categorical_crossentropy")
model.fit(train, validation_data=validation, epochs=epochs, verbose=2)

right = model.predict(validation, verbose=0).argmax(1) == validation.classes
print(f"{right.sum()} of {validation.samples} right, in {validation.class_indices}")
