"""Makes the Keras 3 files here, with an npz of inputs and Keras's own scores.

Run it in this folder, in an environment of its own, with KERAS_BACKEND=torch:
    pip install torch==2.13.0 keras==3.16.0
"""

import keras
import numpy as np
from keras import layers, ops


@keras.saving.register_keras_serializable()
def binary_tanh(x):
    return 2 * ops.round(ops.clip(0.5 * x + 0.5, 0, 1)) - 1


@keras.saving.register_keras_serializable()
class BinaryDense(layers.Dense):
    def call(self, x):
        kernel = ops.cast(binary_tanh(self.kernel), self.compute_dtype)
        return self.activation(x @ kernel + self.bias)


def record(name, chain, suffixes, shape=(3, 4)):
    rng = np.random.default_rng(0)
    x = rng.random((64, *shape), np.float32)
    start = end = keras.Input(shape)
    for layer in chain:
        end = layer(end)
    model = keras.Model(start, end)
    for weight in model.weights:
        values = rng.normal(0, 0.4, weight.shape)
        if "alpha" in weight.name:
            values = abs(values) / 4
        if "conv" in weight.path and "kernel" in weight.name:
            values = np.sign(values)
        weight.assign(abs(values) + 0.5 if "variance" in weight.name else values)
    np.savez_compressed(name, x=x, scores=model.predict(x))
    for suffix in suffixes:
        model.save(f"{name}.whole.{suffix}")


plain = (
    layers.Normalization(mean=np.linspace(0.3, 0.7, 4), variance=np.ones(4)),
    layers.Reshape((12,)),
    layers.Activation(binary_tanh),
    BinaryDense(16),
    layers.BatchNormalization(),
    layers.Activation(binary_tanh),
    BinaryDense(4, activation="softmax"),
)
record("keras3", plain, ("keras", "h5"))

first = {"data_format": "channels_first"}
convolutional = (
    layers.Rescaling(2, -1),
    layers.Activation(binary_tanh),
    layers.ZeroPadding2D((1, 2), **first),
    layers.Conv2D(6, (3, 4), strides=(1, 2), **first),
    layers.MaxPooling2D(2, 1, **first),
    layers.BatchNormalization(axis=1),
    layers.Activation(binary_tanh),
    layers.Conv2D(5, 2, padding="same", activation=binary_tanh, **first),
    layers.Flatten(),
    BinaryDense(4),
)
record("keras3_cnn", convolutional, ["keras"], (2, 6, 7))

keras.config.set_floatx("float64")
keras.config.set_dtype_policy("float64")
rectified = [layers.Cropping1D((1, 0)), layers.Rescaling(2, -1), layers.Flatten()]
for rectifier in (layers.PReLU(), layers.LeakyReLU(0.1), layers.ReLU(3, 0.5), layers.ELU()):
    rectified += [layers.Activation(binary_tanh), BinaryDense(31), rectifier]
    rectified.append(layers.BatchNormalization())
record("keras3_float64", [*rectified, layers.Activation(binary_tanh), BinaryDense(4)], ["keras"])
