"""Makes the Keras 2 files here, each with an npz of inputs and TensorFlow's own scores.

Run it in this folder, in an environment of its own:
    pip install tensorflow-cpu==2.15.1 larq==0.14.0 qkeras==0.9.0 tf2onnx==1.17.0 onnx==1.16.2
    pip install pyparsing
"""

from pathlib import Path

import larq
import numpy as np
import qkeras
import tf2onnx
from tensorflow import keras
from tensorflow.keras import layers

rng = np.random.default_rng(0)
x = rng.random((64, 3, 4), np.float32)


def record(name, model, x=x):
    for weight in model.weights:
        values = rng.normal(0, 0.4, weight.shape)
        weight.assign(abs(values) + 0.5 if "variance" in weight.name else values)
    for layer in model.layers:
        layer.finalize_state()
    for _ in range(400):
        model(x, training=True)  # Settles the batch norms, so that every class occurs.
    np.savez_compressed(name, x=x, scores=model(x))
    return model


def larq_dense(units, kernel, **options):
    return larq.layers.QuantDense(units, kernel_quantizer=kernel, **options)


model = record(
    "larq",
    keras.Sequential(
        [
            keras.Input((3, 4)),
            layers.Rescaling(2, -1),
            layers.Normalization(),
            layers.Permute((2, 1)),
            layers.Flatten(),
            larq_dense(16, "ste_sign", input_quantizer="ste_sign", use_bias=False),
            larq_dense(12, "magnitude_aware_sign", input_quantizer="approx_sign"),
            layers.BatchNormalization(scale=False),
            layers.Dropout(0.1),
            larq_dense(4, "swish_sign", input_quantizer="ste_heaviside"),
            layers.BatchNormalization(),
            layers.Softmax(),
        ]
    ),
)
model.save("larq.whole.h5")
model.save("larq.whole.keras")
Path("larq.split.json").write_text(model.to_json())
model.save_weights("larq.split_weights.h5")
tf2onnx.convert.from_keras(model, output_path="larq.tf2onnx.onnx")

inner = keras.Sequential(
    [
        qkeras.QDense(16, kernel_quantizer="binary", bias_quantizer="quantized_bits(6,1)"),
        layers.BatchNormalization(center=False),
        qkeras.QActivation("binary_tanh"),
        qkeras.QDense(9, kernel_quantizer=qkeras.binary(alpha="auto"), activation="binary(True)"),
    ]
)
start = keras.Input((3, 4))
flat = layers.Flatten(data_format="channels_first")(layers.Rescaling(4, -2)(start))
hidden = inner(qkeras.QActivation(qkeras.quantized_bits(5, 1))(flat))
end = qkeras.QDense(4, kernel_quantizer="quantized_bits(1, alpha=1)")(hidden)
model = record("qkeras", keras.Model(start, end))
model.save("qkeras.nested.h5")
model.save("qkeras.nested.keras")

model = record(
    "larq_ternary",
    keras.Sequential(
        [
            keras.Input((3, 4)),
            layers.Rescaling(2, -1),
            layers.Flatten(),
            larq_dense(16, "ste_tern", input_quantizer=larq.quantizers.SteTern(0.4)),
            layers.BatchNormalization(),
            larq_dense(
                12,
                larq.quantizers.SteTern(ternary_weight_networks=True),
                input_quantizer="ste_tern",
            ),
            layers.BatchNormalization(),
            larq_dense(
                4,
                larq.quantizers.DoReFa(3, "weights"),
                input_quantizer=larq.quantizers.DoReFa(2),
            ),
            layers.BatchNormalization(),
        ]
    ),
)
model.save("larq_ternary.whole.h5")
tf2onnx.convert.from_keras(model, output_path="larq_ternary.tf2onnx.onnx")


def qkeras_model(name, *blocks):
    """Each block has a layer's quantisers: of its inputs, its kernel and its bias."""
    model = keras.Sequential([keras.Input((3, 4)), layers.Flatten(), layers.Rescaling(4, -2)])
    for number, (inputs, kernel, bias) in enumerate(blocks, 1):
        units = 4 if number == len(blocks) else 10
        model.add(qkeras.QActivation(inputs))
        model.add(qkeras.QDense(units, kernel_quantizer=kernel, bias_quantizer=bias))
        model.add(layers.BatchNormalization())
    record(name, model).save(f"{name}.whole.keras")


qkeras_model(
    "qkeras_bits",
    ("quantized_bits(8,1)", "quantized_bits(4)", "quantized_bits(6)"),
    ("quantized_relu(4,1)", "quantized_bits(6,0,alpha=1)", "quantized_po2(4)"),
    ("quantized_relu(5,0,0,0.25)", "quantized_bits(3,1,alpha='auto')", None),
    ("quantized_tanh(3)", "quantized_bits(8,0,1,alpha=1)", "quantized_bits(4,alpha='auto_po2')"),
)
qkeras_model(
    "qkeras_ternary",
    ("ternary()", "ternary()", "ternary()"),
    ("quantized_relu(3,0,1)", "ternary(alpha='auto')", None),
    ("quantized_sigmoid(3)", "stochastic_ternary(alpha=0.5,threshold=0.2)", None),
    ("ternary(alpha=1,threshold=0.1)", "quantized_po2(3,1)", None),
)


def larq_conv(kind, *sizes, **options):
    return kind(*sizes, **{"kernel_quantizer": "ste_sign", "input_quantizer": "ste_sign"} | options)


def pixels(*shape):
    """Each sample has its own brightness in each channel, which outlasts a global pool."""
    bright = rng.random((128, *[1] * (len(shape) - 1), shape[-1]))
    return np.float32(np.floor(rng.random((128, *shape)) * bright * 16) / 16)


conv1d, conv2d = larq.layers.QuantConv1D, larq.layers.QuantConv2D
models = {
    "larq_cnn": [
        keras.Input((11, 10, 2)),
        layers.Rescaling(4, -1),
        larq_conv(conv2d, 6, (3, 2), padding="same", pad_values=1.0),
        layers.MaxPooling2D(3, 2, "same"),
        layers.BatchNormalization(),
        layers.ZeroPadding2D(((1, 0), (0, 2))),  # The next quantiser makes this +1.
        larq_conv(conv2d, 8, 2, dilation_rate=(1, 2), kernel_quantizer="magnitude_aware_sign"),
        layers.BatchNormalization(),
        larq_conv(conv2d, 5, 3, strides=2, padding="same"),
        layers.BatchNormalization(),
        layers.Flatten(),
        larq_dense(4, "ste_sign", input_quantizer="ste_sign"),
        layers.BatchNormalization(),
    ],
    "larq_signal": [
        keras.Input((21, 3)),
        layers.Rescaling(4, -1),
        larq_conv(conv1d, 8, 3, dilation_rate=2, padding="causal"),
        layers.BatchNormalization(),
        layers.MaxPooling1D(2),
        larq_conv(conv1d, 8, 4, padding="same", pad_values=-1.0),
        layers.BatchNormalization(),
        larq_conv(conv1d, 4, 1),
        layers.BatchNormalization(),
        layers.GlobalAveragePooling1D(),
        layers.Softmax(),
    ],
}
for name, chain in models.items():
    model = keras.Sequential(chain)
    record(name, model, pixels(*model.input_shape[1:])).save(f"{name}.whole.h5")
    tf2onnx.convert.from_keras(model, output_path=f"{name}.tf2onnx.onnx")

chain = [
    keras.Input((9, 8, 3)),
    qkeras.QActivation("quantized_relu(4)"),
    qkeras.QConv2D(6, 3, padding="same", kernel_quantizer="quantized_bits(4)"),
    layers.BatchNormalization(),
    qkeras.QActivation("quantized_relu(3,1)"),
    layers.MaxPooling2D(),
    qkeras.QConv2D(8, (2, 3), padding="same", kernel_quantizer="ternary()"),
    layers.BatchNormalization(),
    qkeras.QActivation("quantized_bits(3,1)"),
    layers.AveragePooling2D(4),
    layers.Flatten(),
    qkeras.QDense(4, kernel_quantizer="quantized_bits(4)"),
    layers.BatchNormalization(),
]
record("qkeras_cnn", keras.Sequential(chain), pixels(9, 8, 3)).save("qkeras_cnn.whole.keras")
