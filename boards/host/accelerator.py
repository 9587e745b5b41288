"""A board, as a Python object."""

import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike, NDArray

from xnorforge.base.errors import ToolError
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host import selftest
from xnorforge.boards.host.frames import Report, crc
from xnorforge.boards.host.line import Line
from xnorforge.boards.host.pacing import Pace
from xnorforge.boards.host.packed import PackedSamples
from xnorforge.boards.host.payloads import unpack_answers
from xnorforge.boards.host.session import LinkFault, OverrunFault, Session
from xnorforge.model import golden
from xnorforge.model.encoding import as_samples
from xnorforge.model.network import Integers, Network

#: Faults in a row, with no answer between them, before the driver gives up.
ATTEMPTS = 5

log = logging.getLogger(__name__)
Result = TypeVar("Result")


class Accelerator:
    """A board that runs `deployment` at `clock_hz`, at the end of an open `line`.

    Each call checks the board's identity and loads its weights if it has to, and starts again
    after a fault. `faults` counts those. Closing unwinds `resources`.
    """

    def __init__(self, deployment: Deployment, clock_hz: float, line: Line) -> None:
        self.deployment, self.clock_hz, self.line = deployment, clock_hz, line
        self.faults, self.resources = 0, ExitStack()
        self._built, self._session = deployment, Session(line, deployment.layout)
        self._faults_in_a_row = 0

    @property
    def network(self) -> Network:
        return self.deployment.network

    @property
    def _pace(self) -> Pace:
        line = self.line
        traits = line.has_flow_control, line.buffer_bytes, line.shortest_frame_bytes
        return Pace(self.deployment, self.clock_hz / line.bytes_per_second, *traits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.resources.close()

    def load(self, network: Network) -> None:
        """Put another network of the same shape into a reloadable build."""
        self.deployment = self._built.reloaded(network)
        self._session.in_step = False
        self._persist(lambda: None)

    def predict(
        self, data: ArrayLike, progress: Callable[[int], object] = lambda count: None
    ) -> NDArray[Any]:
        """What `golden.predict` gives. `progress` is told each number of further answers."""
        samples = as_samples(self.network, data)
        blocks = self.deployment.feed.blocks(self.network, samples)
        return golden.decode(self.network, self._answer(blocks, len(samples), progress))

    def evaluate(
        self, codes: golden.Codes, progress: Callable[[int], object] = lambda count: None
    ) -> Integers:
        """What `golden.evaluate` gives. A build with raw inputs takes those in place of codes."""
        return self._answer([codes], len(codes), progress)

    def _answer(
        self, blocks: Iterable[golden.Codes], count: int, progress: Callable[[int], object]
    ) -> Integers:
        ports, layout = self.deployment.ports, self.deployment.layout
        samples = PackedSamples(blocks, count, ports, layout)
        size, answers, pace = layout.answer_bytes, bytearray(), self._pace

        def send_the_rest() -> None:
            nonlocal pace
            try:
                requests = pace.requests(samples, len(answers) // size)
                for more, _ in self._session.exchange(requests):
                    if more:
                        answers.extend(more)
                        self._faults_in_a_row = 0
                        progress(len(more) // size)
                if len(answers) < len(samples) * size:
                    raise OverrunFault("the core did not give every answer")
            except LinkFault as fault:
                # A full buffer may also drop the call for the report that would tell of it.
                may_be_full = self.line.buffer_bytes and self._faults_in_a_row >= ATTEMPTS // 2
                if (isinstance(fault, OverrunFault) or may_be_full) and (slower := pace.slower()):
                    pace, self._faults_in_a_row = slower, 0
                raise

        self._persist(send_the_rest)
        if len(answers) > len(samples) * size:
            raise ToolError(f"the board on {self.line.name} gave more answers than it had samples")
        return unpack_answers(bytes(answers), ports, layout)

    def self_test(self) -> selftest.SelfTest:
        """Have the board run the core at full rate on samples of its own."""

        def run() -> Report:
            [(_, report)] = self._session.exchange([selftest.request(self._pace)])
            self._session.restart()  # or the core would run on
            return report

        report = self._persist(run)
        return selftest.judge(report, self._pace, self.clock_hz)

    def _persist(self, work: Callable[[], Result]) -> Result:
        self._faults_in_a_row = 0
        while True:
            try:
                if not self._session.in_step:
                    self._prepare()
                return work()
            except BaseException as fault:
                self._session.in_step = False
                if not isinstance(fault, LinkFault):
                    raise
                self.faults += 1
                self._faults_in_a_row += 1
                if self._faults_in_a_row >= ATTEMPTS:
                    raise ToolError(
                        f"the link on {self.line.name} failed {ATTEMPTS} times in a row: {fault}. "
                        "Check the port and the cable, and that `xnorforge flash` has programmed "
                        "the board with this build."
                    ) from fault
                log.info(f"{fault}; starting again")

    def _prepare(self) -> None:
        """Bring the board to an empty core that holds our weights, all of them."""
        held, image = self._session.restart().weights_crc, self.deployment.image
        if image is None or held == crc(image):
            return
        log.info(f"loading {len(image):,} bytes of weights")
        for _ in self._session.exchange(self._pace.loading(image)):
            pass
        if self._session.restart().weights_crc != crc(image):
            raise LinkFault("the board does not hold the weights that were sent")
