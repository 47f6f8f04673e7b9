"""Trains a small Keras classifier on 150x150 photos.

    python examples/keras_before.py FOLDER [EPOCHS]

FOLDER has train/ and validation/, each with a folder for each class.
"""

import sys

import keras
from tensorflow.keras.preprocessing.image import ImageDataGenerator

folder = sys.argv[1]
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 30

train = ImageDataGenerator(
    rescale=1 / 255,
    rotation_range=20,
    width_shift_range=0.1,
    height_shift_range=0.1,
    zoom_range=0.2,
    horizontal_flip=True,
).flow_from_directory(f"{folder}/train", target_size=(150, 150), batch_size=32)
validation = ImageDataGenerator(rescale=1 / 255).flow_from_directory(
    f"{folder}/validation", target_size=(150, 150), batch_size=32, shuffle=False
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
