"""The C driver of an AXI4-Stream core, whose packets other tests hold against the Verilog."""

import ctypes

import pytest

from tests.c.harness import Driver
from tests.core.test_axi import answer_of, packet_of
from tests.link import bench
from xnorforge import AxiCore
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.compiler.export.files import describe
from xnorforge.model.golden import evaluate

TRANSFER = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, *[ctypes.c_void_p, ctypes.c_size_t] * 2)


class Streams(Driver):
    """Answers the packets of `codes` and no others. Its next transfers give the `results`."""

    def __init__(self, case, width, codes):
        core = AxiCore(bench.design(case), "net", width)
        super().__init__(core_sources(core), core.design.network, TRANSFER(self.carry))
        ports, self.loads, self.results = describe(core)["ports"], [], []
        size = ports["beats"] * ports["input_width"] // 8
        self.answers = {
            packet_of(sample, ports).ljust(size, b"\0"): bytes.fromhex(answer_of(fields, ports))
            for sample, fields in zip(codes, evaluate(self.network, codes), strict=True)
        }

    def carry(self, _, packet, packet_bytes, reply, reply_bytes):
        sent = ctypes.string_at(packet, packet_bytes)
        if reply is None:
            self.loads.append(sent)
            return 0
        if len(self.answers.get(sent, b"")) != reply_bytes:
            return -1
        result = self.results.pop(0) if self.results else 0
        ctypes.memmove(reply, bytes(reply_bytes) if result else self.answers[sent], reply_bytes)
        return result


@pytest.mark.parametrize(("case", "width"), [("reloadable", None), ("values", 16), ("wide", 24)])
def test_it_equals_predict(case, width):
    data = bench.data_for(case, 40)
    streams = Streams(case, width, data)
    assert streams.open() == "OK"
    streams.assert_computes(data)
    assert streams.loads == ([bench.design(case).image] if case == "reloadable" else [])


def test_a_flagged_packet_is_sent_again_but_not_for_ever():
    data = bench.data_for("small", 3)
    streams = Streams("small", 8, data)
    assert streams.open() == "OK"
    streams.results = [1, 2, 1, 1, 0, 2, 2, 2, 2]
    streams.assert_computes(data)
    assert streams.faults == 8
    for results, status in (([1] * 5, "DAMAGED"), ([-1], "TRANSFER_FAILED")):
        streams.results = results
        assert (streams.run(data)[0], streams.results) == (status, [])
