"""Plot what one and two hidden layers can do with x² - y² on the square from -1 to 1.

Needs matplotlib (`pip install ".[plots]"`). Usage: python examples/plot_approximation.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from xnorforge.model import golden
from xnorforge.model.constructions import approximate, fixed_point_head
from xnorforge.model.network import BitsHead, IntegerEncoder, Layer, Network

BOX = [(-1, 1), (-1, 1)]
LIPSCHITZ = 8**0.5
TOLERANCES = [2, 1, 0.5, 0.25, 0.125, 0.0625]
SIDE = 129
POINTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2), axis=-1).reshape(-1, 2)


def saddle(x, y):
    return x * x - y * y


WANTED = saddle(*POINTS.T)


def one_hidden_layer(cuts):
    """Even cuts along x + y and x - y, with least-squares output weights."""
    encoder = IntegerEncoder(8, True, np.zeros(2), np.full(2, 1 / 64))
    thresholds = np.linspace(-128, 128, cuts + 2)[1:-1].astype(np.int64)
    layer = Layer(np.int8([[1, 1], [1, -1]]).repeat(cuts, axis=0), np.tile(thresholds, 2)[:, None])
    hidden = 2.0 * golden.predict(Network(encoder, (layer,), BitsHead()), POINTS) - 1
    inputs = np.column_stack([hidden, np.ones(len(POINTS))])
    weights = np.linalg.solve(inputs.T @ inputs, inputs.T @ WANTED)
    head, _ = fixed_point_head(weights[:-1], weights[-1], tolerance=1e-4)
    return Network(encoder, (layer,), head)


def answers(network):
    return golden.predict(network, POINTS)[:, 0]


def neurons(network):
    return sum(network.widths[1:-1])


def plot_errors(shallow, deep):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.axhline(1, color="grey", linestyle=":", label="floor for one hidden layer")
    networks = [built.network for built in deep]
    for label, group in (("one hidden layer", shallow), ("two hidden layers", networks)):
        errors = [abs(answers(network) - WANTED).max() for network in group]
        axes.loglog([neurons(network) for network in group], errors, "o-", label=label)
        for network, error in zip(group, errors, strict=True):
            print(f"{label}: widths {network.widths}, largest error {error:.4f}")
    bounds = [built.error_bound for built in deep]
    axes.loglog([neurons(network) for network in networks], bounds, "C1--", label="their bound")
    axes.set(xlabel="hidden neurons", ylabel=f"largest error on a {SIDE} by {SIDE} grid")
    axes.set_title("Approximating x² - y²")
    axes.legend()
    return figure


def plot_surfaces(shallow, deep):
    figure = Figure(figsize=(9, 3), layout="constrained")
    surfaces = {
        "x² - y²": WANTED,
        f"one hidden layer, {neurons(shallow)} neurons": answers(shallow),
        f"two hidden layers, {neurons(deep)} neurons": answers(deep),
    }
    for axes, (title, values) in zip(figure.subplots(1, 3), surfaces.items(), strict=True):
        style = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "origin": "lower"}
        image = axes.imshow(values.reshape(SIDE, SIDE), extent=(-1, 1, -1, 1), **style)
        axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        axes.set_title(title, fontsize=10)
    figure.colorbar(image, ax=figure.axes)
    return figure


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shallow = [one_hidden_layer(cuts) for cuts in (3, 7, 15, 31, 63, 127)]
    deep = [approximate(saddle, BOX, LIPSCHITZ, tolerance) for tolerance in TOLERANCES]
    plot_errors(shallow, deep).savefig(folder / "approximation-error.png")
    plot_surfaces(shallow[-1], deep[3].network).savefig(folder / "approximation-surfaces.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
