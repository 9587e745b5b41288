"""A ring of bytes in one block RAM, whose writer can take back what it has not yet committed."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.pipeline import delay, delay_flag
from xnorforge.hw.tile import BLOCK, Tile, Write

ADDRESS_BITS = 11
MAILBOX_BYTES = 1 << ADDRESS_BITS
#: It calls itself full with 2 to this power of bytes to spare, as that takes some clocks to see.
SPARE_BITS = 4
FETCH_LATENCY = 2
#: A number of bytes, less one. So its sign says that there are none.
Count = signed(ADDRESS_BITS + 1)


class Mailbox(wiring.Component):
    """`commit` and `discard` act on the `held` bytes, which were written in earlier clocks.

    Committed bytes are `waiting` from two clocks later. Each `fetch` takes one, which is in
    `fetched` after `FETCH_LATENCY` clocks. The writer must stop within a few clocks of `full`.
    """

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        strobes = dict.fromkeys(("write", "commit", "discard", "fetch"), In(1))
        counts = dict.fromkeys(("held", "waiting"), Out(Count, init=-1))
        super().__init__({"byte": In(8), **strobes, **counts, "full": Out(1), "fetched": Out(8)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        head, base, tail = (Signal(ADDRESS_BITS, name=name) for name in ("head", "base", "tail"))
        with m.If(self.write):
            m.d.sync += tail.eq(tail + 1), self.held.eq(self.held + 1)
        with m.If(self.commit):
            m.d.sync += base.eq(tail), self.held.eq(Mux(self.write, 0, -1))
        with m.If(self.discard):
            m.d.sync += tail.eq(base), self.held.eq(-1)

        committed = Signal(Count, init=-1)
        m.d.sync += [
            committed.eq(Mux(self.commit, self.held, -1)),
            self.waiting.eq(self.waiting + committed + ~self.fetch),
            head.eq(head + self.fetch),
        ]
        used = delay(m, (tail - head)[:ADDRESS_BITS], name="used")
        m.d.comb += self.full.eq(delay_flag(m, used[SPARE_BITS:].all()))

        write = Write(delay(m, tail), delay(m, self.byte), delay(m, self.write))
        tile = Tile(BLOCK, (MAILBOX_BYTES, 9), 8, head, registered=True, write=write)
        m.d.comb += self.fetched.eq(self.fabric.read_tile(m, tile))
        return m
