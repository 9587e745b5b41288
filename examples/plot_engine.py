"""Draws the picture in docs/architecture.md: a small network on an engine, from its real plan.

Needs the `plots` extra: python examples/plot_engine.py docs/images/engine.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from xnorforge import from_arrays
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.hw.engine.shape import START_LATENCY

INPUTS, HIDDEN, CLASSES = 12, 6, 4
ENGINE = Engine(layers=2, simd=4, pe=2, lanes=2, head_pe=2)
LAYER_COLOURS = ("#9ecae1", "#fdae6b")
PORT_COLOUR = "#d9d9d9"


def box(axes, x, y, width, height, colour, text):
    axes.add_patch(Rectangle((x, y), width, height, facecolor=colour, edgecolor="white", lw=2))
    axes.text(x + width / 2, y + height / 2, text, ha="center", va="center", fontsize=9)


def draw_weights(axes, number, job):
    """Each block of the matrix is one step: PE neurons against a word of inputs."""
    inputs, neurons = (INPUTS, HIDDEN, CLASSES)[number : number + 2]
    for index, word in np.ndindex(job.passes, job.words):
        width = min(ENGINE.simd, inputs - word * ENGINE.simd)
        step = job.start + index * job.stride + word
        corner = word * ENGINE.simd, index * ENGINE.pe
        box(axes, *corner, width, ENGINE.pe, LAYER_COLOURS[number], f"step {step}")
    axes.set(xlim=(0, inputs), ylim=(HIDDEN, 0), aspect="equal", xlabel="input")
    axes.set_xticks(range(0, inputs + 1, ENGINE.simd))
    axes.set_yticks(np.arange(1, neurons, ENGINE.pe), [f"pass {n}" for n in range(job.passes)])
    axes.set_title(f"Layer {number + 1}: {inputs} inputs by {neurons} neurons", fontsize=10)


def draw_timeline(axes, design):
    shape = design.outline.stages[0].shape
    datapath, origin = shape.datapath, shape.beats + START_LATENCY
    for beat in range(shape.beats):
        box(axes, beat, 0, 1, 1, PORT_COLOUR, beat)
    for job, colour in zip(shape.program.jobs, LAYER_COLOURS, strict=True):
        for index in range(job.passes):
            first = job.start + index * job.stride
            for step in range(first, first + job.busy):
                box(axes, origin + step, 1, 1, 1, colour, step)
            box(axes, origin + first + job.busy - 1 + datapath.total_time, 2, 1, 1, colour, index)
    hidden = shape.program.jobs[0]
    for word, neuron in enumerate(range(0, HIDDEN, ENGINE.simd)):
        index = (min(neuron + ENGINE.simd, HIDDEN) - 1) // ENGINE.pe
        last = hidden.start + index * hidden.stride + hidden.busy - 1
        box(axes, origin + last + datapath.store_time, 3, 1, 1, LAYER_COLOURS[0], word)
    box(axes, design.latency_cycles, 4, 1, 1, PORT_COLOUR, "")
    rows = ("beats come in", "steps start", "passes end", "words are stored", "the class goes out")
    axes.set(xlim=(0, design.latency_cycles + 1), ylim=(len(rows), 0), xlabel="clock")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.set_title("One sample's way through", fontsize=10)


def main(path):
    random = np.random.default_rng(0)
    weights = [random.choice([-1, 1], size) for size in ((HIDDEN, INPUTS), (CLASSES, HIDDEN))]
    network = from_arrays(weights, [np.zeros(HIDDEN), np.zeros(CLASSES)])
    design = compile_network(network, Plan("up5k", (ENGINE,), low_latency=True))
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    panels = figure.subplot_mosaic("AAB;CCC")
    for number, job in enumerate(design.outline.stages[0].shape.program.jobs):
        draw_weights(panels["AB"[number]], number, job)
    draw_timeline(panels["C"], design)
    for axes in panels.values():
        axes.spines[:].set_visible(False)
        axes.tick_params(left=False)
    figure.savefig(path, dpi=100)
    print(design, f"and {design.latency_cycles} of latency")


if __name__ == "__main__":
    main(sys.argv[1])
