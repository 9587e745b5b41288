"""Layers with their weights in the wiring, which take a whole sample in every clock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from amaranth.lib import wiring

from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine, Lowered
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage, StageOutline
from xnorforge.compiler.stages.unrolled.form import Form
from xnorforge.compiler.stages.unrolled.paired import Paired
from xnorforge.compiler.stages.unrolled.sparse import Sparse
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory

SMALLEST = "smallest"
FORMS = (SMALLEST, Paired.name, Sparse.name)


@dataclass(frozen=True, kw_only=True)
class Unrolled(Stage):
    """Its layers with weights take the `form` of that name. Tables are always sparse."""

    kind = "unrolled"

    form: str = SMALLEST

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.form in FORMS, f"the form must be one of {', '.join(FORMS)}")

    def __str__(self) -> str:
        return self.kind

    @classmethod
    def suits(cls, layers: Sequence[Lowered]) -> bool:
        return all(layer.geometry is None for layer in layers)

    @classmethod
    def candidates(cls, layers: Sequence[Lowered], setting: Setting) -> Iterator[Candidate]:
        stage, family = cls(layers=len(layers)), setting.family
        factors, latency, luts = family.own_flow.factors, 0, 0.0
        for forms in (stage.forms_for(layer, family) for layer in layers):
            latency += min(form.least_latency for form in forms)
            luts += min(form.least_cells * factors[form.name] for form in forms)
        yield Candidate(Size(1, latency, luts, 0), stage)

    def forms_for(self, layer: Lowered, family: Family) -> list[Form]:
        sparse = _sparse(layer, family)
        if not isinstance(layer, Affine) or self.form == Sparse.name:
            return [sparse]
        return [Paired(layer, family), *[sparse] * (self.form == SMALLEST and sparse.may_gain)]

    def outline(self, layers: Sequence[Lowered], setting: Setting, pace: int = 1) -> StageOutline:
        forms = [_smallest(self.forms_for(layer, setting.family)) for layer in layers]
        return UnrolledOutline(layers, forms)


# The planner asks about each layer many times.
_sparse = lru_cache(maxsize=16)(Sparse)


def _smallest(forms: Sequence[Form]) -> Form:
    best, *others = forms
    for form in others:
        best = form if form.least_cells < best.cells and form.cells < best.cells else best
    return best


class UnrolledOutline(StageOutline):
    takes_beats, cycles = False, 1

    def __init__(self, layers: Sequence[Lowered], forms: Sequence[Form]) -> None:
        self.forms, self.latency = forms, sum(form.latency for form in forms)
        self.input_width, self.planes = layers[0].inputs, layers[0].input_planes
        self.output_width = layers[-1].readout.output_width

    @property
    def work(self) -> list[float]:
        return [1] * len(self.forms)

    def cells(self, family: Family) -> Tally:
        names = {form.name for form in self.forms}
        return {name: sum(f.cells for f in self.forms if f.name == name) for name in names}

    def registers(self, family: Family) -> float:
        return sum(form.registers for form in self.forms)

    def stock_counts(self, family: Family) -> StockCounts:
        counts = [form.stock_counts for form in self.forms]
        return StockCounts(sum(c.chains for c in counts), sum(c.shared_carries for c in counts))

    def components(
        self, layers: Sequence[Lowered], memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        return [form.component(fabric) for form in self.forms]
