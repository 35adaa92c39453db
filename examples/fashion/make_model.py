"""Makes sideways.tflite, the model that scripts/demo fine-tunes.

It plays a classifier that shipped and then met a camera mounted another way: it learns, briefly,
from Fashion-MNIST training images turned by a quarter, so it does badly on upright ones. It takes
raw 28x28x1 pixels from 0 to 255 and gives ten probabilities.

From the repository root, with requirements/bench.txt installed:

    python -m examples.fashion.make_model
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bench.fashion_data import load_split

TRAINING_IMAGES = 20_000
WHITE = 255


def define() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((28, 28, 1), name="pixels"),
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(48, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(64, 2, activation="relu"),
            layers.GlobalAveragePooling2D(),
            layers.Dense(10, activation="softmax"),
        ]
    )


def train_sideways(model: keras.Model) -> None:
    images, labels = load_split("train", TRAINING_IMAGES)
    model.compile(keras.optimizers.Adam(2e-3), "sparse_categorical_crossentropy")
    model.fit(np.rot90(images, axes=(1, 2)) / WHITE, labels, batch_size=32, verbose=0)
    # With the scaling folded into the first layer, the file takes pixels as they come.
    kernel = model.layers[0].kernel
    kernel.assign(kernel / WHITE)


def main() -> None:
    keras.utils.set_random_seed(0)
    model = define()
    train_sideways(model)

    images, labels = load_split("t10k")
    for view, turns in [("sideways", 1), ("upright", 0)]:
        guesses = model.predict(np.rot90(images, turns, (1, 2)), 500, verbose=0).argmax(axis=1)
        print(f"accuracy on {view} test images: {np.mean(guesses == labels):.1%}")

    pixels = keras.Input((28, 28, 1), batch_size=1, name="pixels")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(pixels, model(pixels)))
    Path(__file__).with_name("sideways.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    main()
