"""The shapes of a scanner's stations: a convolver for each layer, and a pooler for each pool."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from xnorforge.compiler.geometry import Geometry
from xnorforge.compiler.stages.scanner.folds import Folded, Scanned
from xnorforge.compiler.stages.scanner.strips import Strips, raster_of, strips_for, sweep_of
from xnorforge.hw.array import ArrayShape
from xnorforge.hw.head import HeadShape
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.scanner.shapes import Borders, ConvolverShape, PoolerShape, StationShape
from xnorforge.hw.scanner.sweep import Loop, Place, Raster
from xnorforge.model.windows import Image, Pool


def stations_of(
    layers: Sequence[Folded], pipelining: Pipelining, reloadable: bool
) -> Iterator[StationShape]:
    first = layers[0].scanned
    height, width, channels = first.geometry.image
    source = Raster(height, width, width, channels, first.layer.input_planes, channels)
    for folded in layers:
        yield (convolver := _convolver(folded, source, pipelining))
        source = convolver.output
        for pooling in poolings(folded.scanned, folded.fold.wide_pools):
            yield (pooler := _pooler(pooling, source, pipelining, reloadable))
            source = pooler.output


def _array(folded: Folded, pipelining: Pipelining, bias_rows: tuple[int, ...]) -> ArrayShape:
    lead, adds_sums = pipelining.wire_registers, folded.scanned.layer.format.has_sum
    sizes = folded.simd, folded.fold.lanes, (folded.column,) * folded.fold.pe
    leads = max(lead, int(adds_sums)), lead * folded.spreads_weights
    return ArrayShape(*sizes, pipelining.rank_budget, *leads, adds_sums, bias_rows)


def _convolver(folded: Folded, source: Raster, pipelining: Pipelining) -> ConvolverShape:
    fold, layer, geometry = folded.fold, folded.scanned.layer, folded.scanned.geometry
    rows, columns = geometry.window.rows, geometry.window.columns
    loops = {
        "word": Loop(folded.words_in),
        "across": Loop(columns.kernel // fold.across, columns=fold.across * columns.dilation),
        "down": Loop(rows.kernel // fold.down, rows=fold.down * rows.dilation),
    }
    counts = len(layer.terms), folded.again, folded.burst_passes, folded.bursts
    for number, name in enumerate(("term", "again", "pass", "burst")):
        # A window that is held is read one column in each step of its group.
        loops[name] = Loop(counts[number], columns=prod(counts[:number]) * fold.holds)
    strips, planes = folded.strips, layer.readout.thresholds.bit_length()
    outputs, borders = geometry.outputs._replace(channels=layer.neurons), _borders(folded)
    return ConvolverShape(
        sweep_of(source, geometry.window, strips, fold.lanes, loops, folded.ports, geometry.fill),
        raster_of(outputs, strips, planes, fold.word, fold.lanes, fold.burst),
        _array(folded, pipelining, borders.tables),
        pipelining,
        folded.taps.of_lanes,
        folded.taps.columns * fold.holds,
        layer.terms,
        borders,
        layer.readout.thresholds,
        layer.gap_width,
        HeadShape(layer.readout, folded.drain, pipelining.wire_registers) if folded.drain else None,
    )


def column_kinds_of_lanes(geometry: Geometry, lanes: int) -> list[tuple[int, ...]]:
    """The kinds of column that each lane meets."""
    kinds = geometry.column_kinds.of_outputs
    return [tuple(sorted(set(kinds[lane::lanes]))) for lane in range(lanes)]


def _borders(folded: Folded) -> Borders:
    geometry, lanes, strips = folded.scanned.geometry, folded.fold.lanes, folded.strips
    groups = strips.groups * (strips.count if strips.along else 1)
    of_kind = len(geometry.row_kinds.inside) * folded.passes
    tables: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {}
    of_lanes, kinds = [], geometry.column_kinds.of_outputs
    for lane, met in enumerate(column_kinds_of_lanes(geometry, lanes)):
        starts = [met.index(kind) * of_kind for kind in kinds[lane::lanes]]
        starts += [0] * (groups - len(starts))
        of_lanes.append(tables.setdefault((met, tuple(starts)), len(tables)))
    return Borders(
        tuple(of_lanes),
        tuple(kind * folded.passes for kind in geometry.row_kinds.of_outputs),
        tuple(starts for _, starts in tables),
        tuple(len(met) * of_kind for met, _ in tables),
    )


class Pooling(NamedTuple):
    """A pool, with the images and the planes that it reads and makes. It reads so many `ports`."""

    pool: Pool
    image: Image
    outputs: Image
    planes_in: int
    planes: int
    ports: int

    def strips(self, word: int) -> Strips:
        steps = self.pool.window.taps // self.ports * -(-self.image.channels // word)
        return strips_for(self.image, self.outputs, 1, steps)


def poolings(scanned: Scanned, wide: bool) -> Iterator[Pooling]:
    image = scanned.geometry.outputs._replace(channels=scanned.layer.neurons)
    highest = scanned.layer.readout.thresholds
    for pool in scanned.geometry.pools:
        outputs, planes_in = pool.over(image), highest.bit_length()
        highest *= pool.window.taps if pool.kind == "sum" else 1
        ports = pool.window.columns.kernel if wide and pool.kind == "max" else 1
        yield Pooling(pool, image, outputs, planes_in, highest.bit_length(), ports)
        image = outputs


def _pooler(
    pooling: Pooling, source: Raster, pipelining: Pipelining, reloadable: bool
) -> PoolerShape:
    pool, strips = pooling.pool, pooling.strips(source.word)
    rows, columns = pool.window.rows, pool.window.columns
    loops = {
        "across": Loop(columns.kernel // pooling.ports, columns=columns.dilation),
        "down": Loop(rows.kernel, rows=rows.dilation),
        "word": Loop(source.words),
    }
    ports = tuple(Place(0, tap * columns.dilation) for tap in range(pooling.ports))
    sums, falls = pool.kind == "sum", pool.minima is not None and bool(pool.minima.any())
    return PoolerShape(
        sweep_of(source, pool.window, strips, 1, loops, ports),
        raster_of(pooling.outputs, strips, pooling.planes, source.word),
        pipelining,
        sums,
        falls or (reloadable and not sums),
    )
