"""Makes the PyTorch exports here, each with an npz of inputs and PyTorch's own scores.

Run it in this folder, in an environment of its own:
    pip install torch==2.13.0 brevitas==0.13.4 onnx onnxscript onnxoptimizer onnxruntime
"""

from types import SimpleNamespace

import brevitas.nn as qnn
import numpy as np
import onnx
import torch
from brevitas.export import export_onnx_qcdq, export_qonnx
from brevitas.quant import (
    Int8ActPerTensorFloat,
    Int8WeightPerChannelFloat,
    Int32Bias,
    ShiftedUint8ActPerTensorFloat,
    ShiftedUint8WeightPerChannelFloat,
    Uint8ActPerTensorFloat,
)
from brevitas.quant import SignedBinaryActPerTensorConst as BinaryAct
from brevitas.quant import SignedBinaryWeightPerTensorConst as BinaryWeight
from onnxruntime import InferenceSession, quantization
from torch import nn


class PerChannelWeight(BinaryWeight):
    scaling_impl_type = "parameter_from_stats"
    scaling_stats_op = "ave"
    scaling_per_output_channel = True
    restrict_scaling_type = "fp"


class Centre(nn.Module):
    def forward(self, x):
        return 2 * x.permute(0, 2, 1).reshape(x.shape[0], -1) - torch.linspace(0.5, 1.5, 12)


class StraightThrough(nn.Module):
    def forward(self, x):
        return x + (torch.where(x >= 0, 1.0, -1.0) - x).detach()


class SignLinear(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight.sign(), self.bias)


def norm(width):
    layer = nn.BatchNorm1d(width)
    layer.weight.data.normal_()
    layer.bias.data.normal_(0, 0.3)
    layer.running_mean.normal_(0, 0.2)
    layer.running_var.uniform_(0.5, 2)
    return layer


def brevitas_model(first, weights):
    return nn.Sequential(
        Centre(),
        first,
        qnn.QuantLinear(12, 16, bias=False, weight_quant=weights),
        norm(16),
        qnn.QuantIdentity(act_quant=BinaryAct),
        nn.Dropout(),
        qnn.QuantLinear(16, 4, bias=True, weight_quant=weights),
    )


def strip(path):
    """The exporters record stack traces, with the paths of the machine that ran them."""
    model = onnx.load(path)
    graph = model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        item.ClearField("doc_string")
        item.ClearField("metadata_props")
    onnx.save(model, path)


torch.manual_seed(0)
x = torch.rand(64, 3, 4)
models = {
    "brevitas_binary": brevitas_model(qnn.QuantIdentity(act_quant=BinaryAct), BinaryWeight),
    "brevitas_int4": brevitas_model(
        qnn.QuantIdentity(act_quant=Int8ActPerTensorFloat, bit_width=4), PerChannelWeight
    ),
    "brevitas_uint8": brevitas_model(qnn.QuantReLU(act_quant=Uint8ActPerTensorFloat), BinaryWeight),
    "torch_plain": nn.Sequential(
        Centre(),
        StraightThrough(),
        SignLinear(12, 16),
        norm(16),
        nn.Hardtanh(),
        StraightThrough(),
        SignLinear(16, 4),
        norm(4),
        nn.LogSoftmax(1),
    ),
}
for name, model in models.items():
    with torch.no_grad():
        model[:2].train()(x)  # Sets the scale of the input's quantiser.
        model.eval()(x)  # Brevitas clamps the weights on its first call.
        np.savez_compressed(name, x=x, scores=model(x))
    for exporter, dynamo in (("script", False), ("dynamo", True)):
        path = f"{name}.{exporter}.onnx"
        if name.startswith("brevitas"):
            export_qonnx(model, x[:1], path, dynamo=dynamo, external_data=False)
        else:
            torch.onnx.export(model, (x[:2],), path, dynamo=dynamo, external_data=False)
        strip(path)


def linear(inputs, outputs, bits, **options):
    if bits is None:
        return nn.Linear(inputs, outputs)
    kind = {"weight_quant": BinaryWeight} if bits == 1 else {"weight_bit_width": bits}
    return qnn.QuantLinear(inputs, outputs, **{"bias": True} | kind | options)


def signed(bits, **options):
    if bits == 1:
        return qnn.QuantIdentity(act_quant=BinaryAct)
    return qnn.QuantIdentity(bit_width=bits, **options)


def few_bits(weights, activations, **options):
    """Three layers, with the bits of each one's weights and the quantiser of each one's inputs."""
    first, second, last = (
        linear(inputs, outputs, bits, **options if (bits or 1) > 1 else {})
        for inputs, outputs, bits in zip((12, 24, 16), (24, 16, 4), weights, strict=True)
    )
    a, b, c = activations
    return nn.Sequential(
        Centre(), a, first, nn.BatchNorm1d(24), b, second, nn.BatchNorm1d(16), c, last
    )


def column_sums(count):
    batch = torch.rand(count, 3, 4)
    return batch, batch.sum(1).argmax(1)


def trained(model, task=column_sums):
    """A short training on a task of four classes, with some batch norms made to fall."""
    for layer in model:
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.weight.data[::3] *= -1
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        batch, labels = task(128)
        loss = nn.functional.cross_entropy(model(batch), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return model.eval()


def relu(bits, **options):
    return qnn.QuantReLU(bit_width=bits, **options)


per_channel = {"weight_quant": Int8WeightPerChannelFloat}
shifted = {"weight_quant": ShiftedUint8WeightPerChannelFloat}
carried = {"return_quant_tensor": True}
models = {
    "w1a2": few_bits((1, 1, 1), [signed(2, narrow_range=True) for _ in range(3)]),
    "w2a1": few_bits((2, 2, 2), [signed(1) for _ in range(3)]),
    "w2a2": few_bits((2, 2, 2), [signed(2), relu(2), signed(2)]),
    "first8": few_bits((8, 1, 1), [signed(8), signed(1), signed(1)], **per_channel),
    "last8": few_bits((1, 1, 8), [signed(1) for _ in range(3)], **per_channel),
    "float_last": few_bits((1, 1, None), [signed(1), signed(1), relu(2)]),
    "zero_points": few_bits(
        (4, 3, 5),
        [
            signed(6, act_quant=ShiftedUint8ActPerTensorFloat),
            signed(4, act_quant=ShiftedUint8ActPerTensorFloat),
            relu(3, float_to_int_impl_type="floor"),
        ],
        **shifted,
    ),
    "w4a4": few_bits(
        (4, 4, 4),
        [signed(8, **carried), relu(4, **carried), relu(4, **carried)],
        bias_quant=Int32Bias,
    ),
}
x = torch.randint(0, 256, (256, 3, 4)) / 256  # Few digits keep the files small.
for name, model in models.items():
    model = trained(model)
    with torch.no_grad():
        model(x)
        np.savez_compressed(f"brevitas_{name}", x=x, scores=model(x))
    exporters = {"script": export_qonnx} | ({"qcdq": export_onnx_qcdq} if name == "w4a4" else {})
    for exporter, export in exporters.items():
        path = f"brevitas_{name}.{exporter}.onnx"
        export(model, x[:1], path, dynamo=False, external_data=False)
        strip(path)

# A float model that onnxruntime quantises after training, with a quantiser on its scores too.
path = "onnxruntime.qdq.onnx"
model = trained(nn.Sequential(nn.Flatten(), nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 4)))
torch.onnx.export(model, (x,), path, input_names=["x"], dynamo=False)
batches = iter([{"x": x.numpy()}])
reader = SimpleNamespace(get_next=lambda: next(batches, None))
quantization.quantize_static(path, path, reader, per_channel=True)
strip(path)
np.savez_compressed(
    "onnxruntime", x=x, scores=InferenceSession(path).run(None, {"x": x.numpy()})[0]
)


def bars(count):
    """Noisy images of 12 x 12 x 3 bytes. The class is a bar's direction and its colour."""
    images, labels = torch.randint(0, 8, (count, 3, 12, 12)) * 16, torch.randint(0, 4, (count,))
    for image, label in zip(images, labels, strict=True):
        plane = image[label // 2]
        (plane.T if label % 2 else plane)[torch.randint(2, 10, ())] = 255
    return images / 255, labels


class Normalise(nn.Module):
    def forward(self, x):
        mean, deviation = torch.tensor([[0.3, 0.4, 0.2], [0.25, 0.3, 0.2]])[..., None, None]
        return (x - mean) / deviation


class Mean(nn.Module):
    def forward(self, x):
        return x.mean((2, 3))


binary = {"weight_quant": BinaryWeight, "bias": False}
models = {
    # The model of docs/tutorial-cnn.md.
    "cnn": nn.Sequential(
        qnn.QuantIdentity(act_quant=Uint8ActPerTensorFloat, bit_width=4),
        qnn.QuantConv2d(3, 8, 3, padding=1, **binary),
        nn.BatchNorm2d(8),
        signed(1),
        nn.MaxPool2d(2),
        qnn.QuantConv2d(8, 16, 3, **binary),
        nn.BatchNorm2d(16),
        signed(1),
        nn.MaxPool2d(2),
        nn.Flatten(),
        qnn.QuantLinear(64, 4, bias=True, weight_quant=BinaryWeight),
    ),
    "cnn_w3a3": nn.Sequential(
        Normalise(),
        signed(6),
        qnn.QuantConv2d(3, 8, (3, 2), stride=(1, 2), padding=(2, 1), weight_bit_width=3),
        nn.MaxPool2d(3, 2, padding=1, ceil_mode=True),
        nn.BatchNorm2d(8),
        relu(3),
        nn.ConstantPad2d((1, 0, 0, 2), 0),
        qnn.QuantConv2d(8, 8, 2, dilation=2, weight_bit_width=3, **per_channel),
        nn.BatchNorm2d(8),
        signed(3),
        Mean(),
        linear(8, 4, 3),
    ),
}
x = bars(64)[0]
for name, model in models.items():
    model = trained(model, bars)
    with torch.no_grad():
        model(x)
        np.savez_compressed(f"brevitas_{name}", x=x, scores=model(x))
    for exporter, dynamo in (("script", False), ("dynamo", True)):
        path = f"brevitas_{name}.{exporter}.onnx"
        export_qonnx(model, x[:1], path, dynamo=dynamo, external_data=False)
        strip(path)


class SignConv(nn.Conv1d):
    def forward(self, x):
        return self._conv_forward(x, self.weight.sign(), self.bias)


model = nn.Sequential(
    nn.BatchNorm1d(3),
    StraightThrough(),
    SignConv(3, 8, 4, padding="same"),
    norm(8),
    StraightThrough(),
    nn.MaxPool1d(3, 2),
    nn.ConstantPad1d((2, 0), -1),
    SignConv(8, 8, 3),
    norm(8),
    StraightThrough(),
    nn.AdaptiveAvgPool1d(1),
    nn.Flatten(),
    SignLinear(8, 4),
).eval()
x = torch.randint(-8, 8, (64, 3, 15)) / 8 + torch.randint(-4, 5, (64, 3, 1)) / 4
with torch.no_grad():
    np.savez_compressed("torch_signal", x=x, scores=model(x))
for exporter, dynamo in (("script", False), ("dynamo", True)):
    path = f"torch_signal.{exporter}.onnx"
    torch.onnx.export(model, (x[:2],), path, dynamo=dynamo, external_data=False)
    strip(path)
