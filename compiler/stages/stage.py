"""What every kind of stage provides. A stage computes a run of neighbouring layers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

from amaranth.lib import wiring

from xnorforge.base.errors import InputError
from xnorforge.compiler.cells import StockCounts, Tally
from xnorforge.compiler.device import Device
from xnorforge.compiler.families import FAMILIES
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.lowering import Affine, Lowered
from xnorforge.compiler.memories import Memory
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.memory import TiledMemory

Roms = dict[str, list[int]]
#: The layers of one stage. Each kind knows their type, as it gets only those that it `suits`.
Run = Sequence[Any]


class Setting(NamedTuple):
    """What all the stages of a plan have in common. `Plan` explains the fields.

    The stage behind the chip's encoder waits for a sample's `raw_beats`. It gets its own beats
    soonest if a word is a multiple of `grain` inputs.
    """

    device: Device
    low_latency: bool = False
    reloadable: bool = False
    raw_beats: int = 0
    grain: int = 1

    @property
    def by_words(self) -> bool:
        """Whether all planes of one word of inputs come before those of the next."""
        return self.raw_beats > 0

    @property
    def family(self) -> Family:
        return FAMILIES[self.device.family]


class Size(NamedTuple):
    cycles: float
    latency: int
    luts: float
    brams: int


class Candidate(NamedTuple):
    """A stage, with a size that it cannot beat.

    One that has `refine` is rough: it stands for all the candidates which that lists, and its
    stage has no more buses than theirs.
    """

    bound: Size
    stage: "Stage"
    refine: Callable[[], Iterable["Candidate"]] | None = None


@dataclass(frozen=True, kw_only=True)
class Stage(ABC):
    """The choices for the next `layers` layers. Its numbers count from 1 up."""

    kind: ClassVar[str]
    #: Whether its weights lie in memories that a host can fill.
    can_reload: ClassVar[bool] = False
    #: Whether its first layer reads an image. No other kind can compute a layer that does.
    reads_images: ClassVar[bool] = False

    layers: int = 1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            self.require_field(name, self.__dataclass_fields__[name].type, value)

    def require_field(self, name: str, kind: object, value: object) -> None:
        if kind is bool and type(value) is not bool:
            self.require(False, f"{name} must be True or False")
        if kind is int and (type(value) is not int or value < 1):
            self.require(False, f"{name} must be a whole number from 1 up")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**fields)

    @classmethod
    def suits(cls, layers: Sequence[Lowered]) -> bool:
        if not all(isinstance(layer, Affine) for layer in layers):
            return False
        if cls.reads_images:
            last = layers[-1].geometry
            return layers[0].geometry is not None and (last is None or last.is_dense)
        return all(layer.geometry is None for layer in layers)

    def require(self, rule: object, message: str) -> None:
        if not rule:
            raise InputError(f"cannot build {self!r}: {message}")

    @property
    def uses_spram(self) -> bool:
        return False

    @property
    def buses(self) -> tuple[int, int]:
        """The wires that cross the whole stage, one way and the other."""
        return 0, 0

    @classmethod
    @abstractmethod
    def candidates(cls, layers: Run, setting: Setting) -> Iterator[Candidate]:
        """The stages of this kind that are worth weighing for these layers. There may be none."""

    @abstractmethod
    def outline(self, layers: Run, setting: Setting, pace: int = 1) -> "StageOutline":
        """Refuses what it cannot compute. Samples come every `pace` clocks at best."""


class StageOutline(ABC):
    """A stage's dimensions and timing, without its contents."""

    #: Whether it takes a sample in beats and can refuse them. If not, it takes one in any clock.
    takes_beats: bool
    #: The bits of a beat, or else of each of a sample's `planes`.
    input_width: int
    planes: int
    output_width: int
    cycles: int
    #: Clocks from a lone sample's first beat to its answer.
    latency: int
    #: It works on this many samples at once, and answers them in a burst.
    batch: int = 1
    #: Clocks of each batch in which it refuses beats, beyond one for each sample.
    refusals: int = 0
    #: The most samples that it holds before it reserves a place in its section's queue.
    unreserved: int = 0
    #: At full rate, this many of its answers may come before they keep its pace.
    settling: int = 0

    def under_way(self, later: int, pace: int) -> int:
        """The most samples that it must have begun, if each needs `later` clocks after it."""
        return -(-(self.latency + later) // pace)

    @property
    def memories(self) -> dict[str, Memory]:
        return {}

    def roms(self, layers: Run) -> Roms:
        """The contents of those `memories` that it does not fill itself."""
        return {}

    @property
    @abstractmethod
    def work(self) -> list[float]:
        """The clocks of an inference that it spends on each of its layers."""

    @abstractmethod
    def cells(self, family: Family) -> Tally:
        """Without those of its memories."""

    def registers(self, family: Family) -> float:
        """Those that take no cell. Only a stage that may run out of them first need count them."""
        return 0

    @abstractmethod
    def stock_counts(self, family: Family) -> StockCounts: ...

    @abstractmethod
    def components(
        self, layers: Run, memories: Mapping[str, TiledMemory], fabric: Fabric
    ) -> list[wiring.Component]:
        """A chain of them, each with the streams `i` and `o`."""
