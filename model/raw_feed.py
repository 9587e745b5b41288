"""`RawFeed`: a core's inputs when its encoder is on the chip. See docs/raw-inputs.md.

A feature's *level* is the number of its cuts that it has passed, from which its codes follow. A raw
input's *grade* counts from 0 at the end of its range where the levels are lowest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import blocks, pieces
from xnorforge.model.encoders import is_rounding
from xnorforge.model.encoding import as_samples, code_blocks, raster_order, scaled
from xnorforge.model.feed import Feed
from xnorforge.model.golden import Codes
from xnorforge.model.input_range import feature_name
from xnorforge.model.network import CutEncoder, Integers, Network, Reals
from xnorforge.model.raw_choice import choose_format, require_few_cuts
from xnorforge.model.raw_format import RawFormat, RawOptions
from xnorforge.model.raw_line import line_thresholds
from xnorforge.model.reading import Array

# A line that is this near to whole codes at both ends rounds to them all the way.
NEARLY_WHOLE = 0.01


@dataclass(frozen=True, eq=False)
class RawFeed(Feed):
    """One raw input for each feature, and for an image in raster order.

    The chip has the cuts of `network`. For each raw input it makes the codes that the network's
    encoder makes of that input's value.
    """

    network: Network
    format: RawFormat

    @classmethod
    def of(cls, network: Network, options: RawOptions) -> "RawFeed":
        """Refuses a model that the chip could not follow."""
        feed = cls(network, choose_format(network, options))
        feed.require_sound()
        return feed

    def encode(self, network: Network, data: ArrayLike) -> Codes:
        none = np.empty((0, self.features), np.int32)
        return np.concatenate([none, *self.blocks(network, as_samples(network, data))])

    def blocks(self, network: Network, samples: Array) -> Iterator[Codes]:
        """The nearest raw inputs that give the data's own codes."""
        order, rows = raster_order(network), blocks(samples, max(network.widths))
        for (start, block), codes in zip(rows, code_blocks(network, samples), strict=True):
            first, last = self._grades_of(self._levels(codes))
            if (first > last).any():
                row, place = np.argwhere(first > last)[0]
                raise InputError(
                    f"sample {start + row + 1}, {feature_name(network, order[place])}: no raw "
                    f"input gives the same code as {block[row, order[place]]}, since the core "
                    f"takes {self.format}; choose another --raw-scale, or leave out --raw-inputs"
                )
            with np.errstate(over="ignore"):
                nearest = self._grades(np.rint(self.format.positions(block[:, order])))
            yield self._inputs(nearest.clip(first, last)).astype(np.int32)

    def codes(self, inputs: Codes) -> Codes:
        """By the model's own encoder, so that a simulation checks the chip's `thresholds` too."""
        encoder = self.network.encoder
        if isinstance(encoder, CutEncoder):
            lenient = replace(self.network, encoder=replace(encoder, zero_until=None))
        else:
            lenient = replace(self.network, encoder=replace(encoder, rounding="model"))
        places, codes = raster_order(lenient).argsort(), list[Codes]()
        for rows in pieces(len(inputs), self.features):
            codes += code_blocks(lenient, self.format.values(inputs[rows])[:, places])
        return np.concatenate(codes)

    def examples(self, codes: Codes) -> Codes:
        """Most lie just on either side of a cut."""
        random, levels = np.random.default_rng(0), self._levels(codes)
        if self.codes_per_feature > 1:
            # Random bits would nearly always count up to the middle of a thermometer.
            levels = random.integers(self.cuts + 1, size=levels.shape)
        first, last = self._grades_of(levels)
        way = random.uniform(-1, 2, levels.shape).clip(0, 1)
        grades = np.rint(first + way * (last - first)).clip(0, self.grades - 1)
        return self._inputs(grades).astype(np.int32)

    def to_dict(self) -> dict[str, Any]:
        return {"raw_inputs": self.format.to_dict()}

    @property
    def features(self) -> int:
        return self.network.encoder.features

    @property
    def channels(self) -> int:
        """The raw inputs in a beat."""
        image = self.network.image
        return self.features // image.pixels if image else 1

    @property
    def beats(self) -> int:
        return self.features // self.channels

    @property
    def beat_bits(self) -> int:
        return self.channels * self.format.bits

    @property
    def codes_per_feature(self) -> int:
        return self.network.encoder.width // self.features

    @property
    def cuts(self) -> int:
        """Those of each feature."""
        encoder = self.network.encoder
        return encoder.levels.count - 1 if encoder.cuts is None else encoder.cuts.shape[1]

    @property
    def grades(self) -> int:
        return 1 << self.format.bits

    @cached_property
    def falls(self) -> bool:
        """Whether the levels fall as the raw inputs rise."""
        encoder, rises = self.network.encoder, self.format.scales > 0
        if is_rounding(encoder):
            rises = rises == (encoder.step[raster_order(self.network)] > 0)
        if rises.any() != rises.all():
            raise InputError(
                "some of the model's input codes rise with their features and others fall, "
                "which the chip's encoder cannot follow; leave out --raw-inputs"
            )
        return bool(rises[0]) == ((self.network.input_scale or 1) < 0)

    @cached_property
    def thresholds(self) -> Integers:
        """The least grade that passes each cut, or `grades` if none does.

        Input n has row `n % len(thresholds)`.
        """
        if (base := self._base_by_algebra()) is not None:
            return line_thresholds(base, self.cuts, self.grades)
        encoder, order = self.network.encoder, raster_order(self.network)
        rules = [self.format.origins, self.format.scales]
        if is_rounding(encoder):
            rules += [encoder.origin[order], encoder.step[order]]
        elif len(cuts := np.asarray(encoder.cuts)) > 1:
            rules.append(cuts[order])
        rows = max(_period(rule, self.channels) for rule in rules)
        require_few_cuts(rows * self.cuts)
        found = self._bisect(np.arange(rows))
        return found[: _period(found, self.channels)]

    def require_sound(self) -> None:
        """Each raw input must stand for a value that has codes, and those a level."""
        encoder, order, rows = self.network.encoder, raster_order(self.network), self.thresholds
        if not isinstance(encoder, CutEncoder):
            return
        if (encoder.cuts[:, 1:] < encoder.cuts[:, :-1]).any():
            raise InputError("--raw-inputs needs each feature's cuts in rising order; sort them")
        if encoder.zero_until is not None:
            first = rows[np.arange(self.features) % len(rows)]
            seen = self._seen(first.T, self.format).T
            if ((seen <= encoder.zero_until[order]) & (first < self.grades)).any():
                raise InputError(
                    "with --raw-inputs, some input would make the model's Sign return 0, and "
                    "the chip cannot refuse it; import with --sign-of-zero 1 or -1"
                )

    def for_model(self, other: Network) -> "RawFeed":
        """The same chip's, once it has the weights of `other`. Its cuts are built in."""
        feed = replace(self, network=other)
        ours, theirs = ((each.features, each.codes_per_feature) for each in (self, feed))
        if ours == theirs and self.falls == feed.falls:
            feed.require_sound()
            if np.array_equal(self.thresholds, feed.thresholds):
                return feed
        raise InputError(
            "with --raw-inputs the encoder is built in, and the new model has other cuts or "
            "another input scale; it needs a build of its own"
        )

    def _base_by_algebra(self) -> int | None:
        """The base of the one line, if any, on which a rounding encoder puts every feature.

        This spares a search for each cut, of which wide codes have too many.
        """
        encoder, ends = self.network.encoder, np.array([[0], [self.grades - 1]])
        if not is_rounding(encoder):
            return None
        order = raster_order(self.network)
        codes = (self._seen(ends, self.format) - encoder.origin[order]) / encoder.step[order]
        bases = ends - (codes - encoder.lowest)
        base = round(bases[0, 0])
        return base if (abs(bases - base) < NEARLY_WHOLE).all() else None

    def _bisect(self, places: Integers) -> Integers:
        """The thresholds of these inputs, in the very arithmetic of the model's encoder."""
        encoder, own = self.network.encoder, self.format.of_features(places)
        features = raster_order(self.network)[places]

        def passes(grades: Integers) -> Codes:
            seen = self._seen(grades, own)
            if is_rounding(encoder):
                codes = np.rint((seen - encoder.origin[features]) / encoder.step[features])
                return np.asarray(codes > np.arange(encoder.lowest, encoder.highest)[:, None])
            cuts = np.asarray(encoder.cuts)
            return np.asarray(seen > cuts[features % len(cuts)].T)

        failing = np.zeros((self.cuts, len(places)), np.int64)
        for bit in reversed(range(self.format.bits + 1)):
            more = failing + (1 << bit)
            failing = np.where((more > self.grades) | passes(more - 1), failing, more)
        return failing.T

    def _seen(self, grades: Integers, format: RawFormat) -> Reals:
        return scaled(self.network, format.values(self._inputs(grades)))

    def _grades(self, inputs: Reals) -> Reals:
        return self.format.highest - inputs if self.falls else inputs - self.format.lowest

    def _inputs(self, grades: Reals | Integers) -> Integers:
        return np.asarray(
            self.format.highest - grades if self.falls else grades + self.format.lowest
        )

    def _levels(self, codes: Codes) -> Integers:
        levels = codes.reshape(len(codes), self.features, -1).sum(axis=2, dtype=np.int64)
        return np.asarray(levels - getattr(self.network.encoder, "lowest", 0)).clip(max=self.cuts)

    def _grades_of(self, levels: Integers) -> tuple[Integers, Integers]:
        """The first and the last that give each level. Where none does, the last comes first."""
        starts = np.pad(self.thresholds, ((0, 0), (1, 1)), constant_values=(0, self.grades))
        rows = np.arange(self.features) % len(starts)
        return starts[rows, levels], starts[rows, levels + 1] - 1


def _period(rows: Reals | Integers, channels: int) -> int:
    """After how many rows they repeat: one, a pixel's, or not at all."""
    for period in (1, channels):
        if len(rows) > period and (rows[period:] == rows[:-period]).all():
            return period
    return len(rows)
