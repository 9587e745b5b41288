"""Choosing the bits of a last layer that goes to fixed point."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import golden, limits
from xnorforge.model.blocks import pieces
from xnorforge.model.encoding import as_samples, code_blocks
from xnorforge.model.folding.checker import rounded_scores_differ
from xnorforge.model.folding.ending import Folded, fold_ending
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.levels import bit_width
from xnorforge.model.network import IntegerEncoder, ValueHead
from xnorforge.model.reading import Array

# On fewer rows than this a coarse rounding may well agree by luck, so probes join them.
FEWEST_ROWS = 1000
PROBES, PROBE_VALUES = 1 << 13, 1 << 23


def with_fewest_bits(folded: Folded, options: ImportOptions) -> Folded:
    """`folded` has exact last weights, or the finest rounding of floats."""
    if options.head_bits:
        exact = folded.network.scaled_matrices[len(folded.hidden.layers)]
        if folded.head_bits or bit_width(exact) > options.head_bits:
            return fold_ending(folded.hidden, options.head_bits)
    elif folded.head_bits:
        inputs = list(_last_inputs(folded, options))
        expected = list(_answers(folded, inputs))
        head = folded.network.head
        differ = (
            partial(rounded_scores_differ, head) if isinstance(head, ValueHead) else np.not_equal
        )
        spare = _spare_bits(folded, options)
        for bits in range(limits.FEWEST_HEAD_BITS, folded.head_bits):
            with suppress(InputError):  # Too few bits may leave every output constant.
                coarser = fold_ending(folded.hidden, bits)
                pairs = zip(_answers(coarser, inputs), expected, strict=True)
                if not any(differ(*pair).any() for pair in pairs):
                    if not spare:
                        return coarser
                    spare -= 1
    return folded


def _spare_bits(folded: Folded, options: ImportOptions) -> int:
    """Probes of a global sum fill its range. Real sums crowd by about the root of their terms."""
    stage = folded.source.stages[len(folded.hidden.layers)]
    if not (stage.total and stage.image and _needs_probes(folded, options)):
        return 0
    return math.ceil(math.log2(stage.image.pixels) / 2)


def _needs_probes(folded: Folded, options: ImportOptions) -> bool:
    return options.data is None or len(as_samples(folded.network, options.data)) < FEWEST_ROWS


def _last_inputs(folded: Folded, options: ImportOptions) -> Iterator[Array]:
    """Blocks of the codes that the last stage reads.

    Probes are drawn there and not at the network's input, where noise may all look like one class.
    """
    network, hidden = folded.network, folded.hidden
    if options.data is not None:
        run = golden.Evaluator(network, stop=len(hidden.layers))
        samples = as_samples(network, options.data)
        yield from map(run.layers, code_blocks(network, samples))
    if _needs_probes(folded, options):
        values, rng = hidden.next_inputs, np.random.default_rng(0)
        width, levels = len(values.step), values.levels
        integers = isinstance(network.encoder, IntegerEncoder) and not hidden.layers
        for piece in pieces(min(PROBES, PROBE_VALUES // width), width):
            codes = rng.integers(0, levels.count, (piece.stop - piece.start, width), np.int32)
            stuck = values.nearest_codes(values.origin)
            yield np.where(values.live, codes, stuck) + levels.lowest * integers


def _answers(folded: Folded, inputs: list[Array]) -> Iterator[Array]:
    run = golden.Evaluator(folded.network, start=len(folded.hidden.layers))
    return (golden.decode(folded.network, run(codes)) for codes in inputs)
