"""The cocotb bench: random gaps, random stalls and a reset in mid-stream.

It runs inside the simulator. It reads `stimulus.json` from its folder and writes what it saw to
`observed.json`; `stress.py` holds that against the golden model. A beat maps roles of `Pins` to
their values.
"""

import json
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

Beat = dict[str, int]
# After so many clocks in which nothing moved, Python leaves the waiting to the simulator.
WATCHED_CLOCKS = 8
# A phase waits this long at most for an answer too many. A later one spoils the next phase.
LINGERING_CLOCKS = 2000


class Bench:
    def __init__(self, core: Any, stimulus: dict[str, Any]) -> None:
        self.pins = {role: core[name] for role, name in stimulus["pins"].items()}
        self.stimulus = stimulus
        self.random = random.Random(stimulus["seed"])
        self.half_period = Timer(1, "step")
        self.violations: list[str] = []

    def drive(self, **values: int) -> None:
        for role, value in values.items():
            self.pins[role].value = int(value)

    def offered(self) -> Beat | None:
        if not self.pins["o_valid"].value:
            return None
        roles = ("o_data", "o_last", "o_user")
        return {role: int(self.pins[role].value) for role in roles if role in self.pins}

    async def tick(self) -> None:
        await self.half_period
        self.drive(clock=1)
        await self.half_period
        self.drive(clock=0)

    async def wait_for(self, roles: list[str], clocks: int) -> int:
        """Tick until one of these outputs changes, for at most `clocks`. Gives how many it took."""
        start, clock = get_sim_time("step"), Clock(self.pins["clock"], 2, "step", impl="gpi")
        clock.start(start_high=False)
        await First(Timer(2 * clocks, "step"), *(self.pins[role].value_change for role in roles))
        clock.stop()
        await self.half_period
        self.drive(clock=0)
        return int(get_sim_time("step") - start) // 2

    async def reset(self) -> None:
        self.drive(reset=self.stimulus["resetting"])
        await self.tick()
        self.drive(reset=not self.stimulus["resetting"])

    async def load(self, image: bytes) -> None:
        """A byte every four clocks. A core with `load_ready` must keep that pace by itself."""
        paces = "load_ready" in self.pins
        for byte in image:
            for phase in range(4):
                self.drive(load_data=byte, load_valid=paces or phase == 0)
                if paces and bool(self.pins["load_ready"].value) != (phase == 0):
                    self.violations.append("the weights' port did not take a byte every 4 clocks")
                await self.tick()
            self.drive(load_valid=0)

    async def stream(self, phase: dict[str, Any], is_last: bool) -> list[Beat]:
        """Send a phase's beats, and collect answers until they stop or the phase is cut short."""
        beats, chance, patience = phase["beats"], self.random.random, self.stimulus["patience"]
        received: list[Beat] = []
        sent = quiet = 0
        offering, held = False, None
        blocked = phase.get("block", False)
        while quiet < patience and len(received) <= phase["due"]:
            offering = sent < len(beats) and (offering or chance() >= phase["gaps"])
            accepting = not blocked and chance() >= phase["stalls"]
            self.drive(**(beats[sent] if offering else self.noise(beats[0])))
            self.drive(i_valid=offering, o_ready=accepting)

            offered = self.offered()
            if held is not None and offered != held:
                self.violations.append(f"output beat {len(received)} changed while it was stalled")
            held = None if accepting else offered
            quiet += 1
            if offered is not None and accepting:
                received.append(offered)
                quiet = 0
            if offering and self.pins["i_ready"].value:
                sent, offering, quiet = sent + 1, False, 0
            if len(received) == phase["due"] and sent == len(beats) and not is_last:
                patience = min(patience, LINGERING_CLOCKS)
            is_waiting = offering or sent == len(beats)
            if WATCHED_CLOCKS < quiet < patience and is_waiting and (blocked or offered is None):
                outputs = ["i_ready", "o_valid", *(held or ())]
                quiet += await self.wait_for(outputs, patience - quiet + 1) - 1
            else:
                await self.tick()
            if blocked and quiet >= patience:
                blocked, quiet = False, 0
            if "cut" in phase and sent == len(beats):
                break
        return received

    def noise(self, like: Beat) -> Beat:
        return {role: self.random.getrandbits(len(self.pins[role])) for role in like}


@cocotb.test()
async def stress(core: Any) -> None:
    stimulus = json.loads(Path("stimulus.json").read_text())
    bench = Bench(core, stimulus)
    bench.drive(clock=0, i_valid=0, o_ready=0)
    await bench.reset()
    await bench.load(bytes.fromhex(stimulus["image"]))
    received = []
    for phase in stimulus["phases"]:
        received.append(await bench.stream(phase, phase is stimulus["phases"][-1]))
        if "cut" in phase:
            await bench.reset()
    observed = {"received": received, "violations": bench.violations}
    Path("observed.json").write_text(json.dumps(observed))
