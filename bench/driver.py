"""The Python driver's own speed, against a stand-in for a board on the loopback address."""

import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from bench.link import UNUSED_IP
from bench.link_rates import tfc_and_images
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.datagrams import DATAGRAM_BYTES, UdpLine
from xnorforge.boards.host.frames import ONES, RESTART, SEQUENCE_BYTES, WAIT, command, crc
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Target
from xnorforge.hw.link.format import COMMAND, CRC32, ESCAPE, LITERAL, VERSION, Mode, Status
from xnorforge.hw.link.signature import advance
from xnorforge.model.golden import predict
from xnorforge.sim.virtual.ethernet import LOOPBACK

BOARD, CLOCK_HZ = BOARDS["colorlight-5a-75b"], 150e6
REPEATS, RUNS = 100, 5
SINGLE_CALLS = 2000
#: Unlike a wire, the loopback address drops what its reader is not quick enough for.
STAND_IN_BUFFER = 1 << 20


def driver_rows() -> Iterator[dict[str, Any]]:
    """The median of some calls of `predict`, on raw pixels."""
    network, images = tfc_and_images()
    target = Target(BOARD.device, link=Ethernet(UNUSED_IP).surcharge(BOARD))
    deployment = Deployment.of(compile_network(network, choose_plan(network, target)))
    for data, runs in ((np.concatenate([images] * REPEATS), RUNS), (images[:1], SINGLE_CALLS)):
        expected = predict(network, data)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
            port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, STAND_IN_BUFFER)
            port.bind((LOOPBACK, 0))
            answers = (expected.astype(np.uint8) << 1).tobytes()
            stand_in = multiprocessing.Process(target=serve, args=(port, deployment, answers))
            stand_in.start()
            try:
                with closing(UdpLine(*port.getsockname())) as line:
                    board = Accelerator(deployment, CLOCK_HZ, line)
                    times = np.median([_time(board, data, expected) for _ in range(runs)], axis=0)
            finally:
                stand_in.kill()
        yield {
            "images a call": len(data),
            "images/s": round(len(data) / times[0]),
            "images a CPU second": round(len(data) / times[1]),
            "faults": board.faults,
        }


def _time(board: Accelerator, data: Any, expected: Any) -> tuple[float, float]:
    started = time.perf_counter(), time.process_time()
    answers = board.predict(data)
    seconds = time.perf_counter() - started[0], time.process_time() - started[1]
    if (answers != expected).any():
        raise CheckError("the driver gave wrong answers")
    return seconds


def serve(port: socket.socket, deployment: Deployment, answers: bytes) -> None:
    """It reports the CRC of all that it gets, as a board does, but has its answers by heart."""
    layout, size = deployment.layout, sample_bytes(deployment.ports)
    closing_command, status, given = command(Mode.REPORT), 0, 0
    stream = bytearray()
    while True:
        datagram, host = port.recvfrom(DATAGRAM_BYTES)
        if datagram == RESTART:
            stream, status = bytearray(), Status.RESTARTED
            continue
        stream += datagram
        if (end := stream.find(closing_command, -len(datagram) - 1)) < 0:
            continue
        # Splitting at the escapes leaves each command, literal and wait at the front of a part.
        state, received = ONES, -SEQUENCE_BYTES
        for part in filter(None, bytes(stream[: end + len(WAIT)]).split(bytes([ESCAPE]))):
            if part[0] & LITERAL:
                part, received = bytes([ESCAPE]) + part[1:], received + 1
            elif part[0] & COMMAND:
                state = advance(state, CRC32)
            else:
                continue
            state, received = crc(part, state), received + len(part) - 1
        del stream[: end + len(WAIT)]
        reply = answers[given : given + received // size]
        given = (given + len(reply)) % len(answers)
        reply += bytes([VERSION << 4 | Status.REPORT | status]) + layout.identity
        reply += state.to_bytes(4, "little").ljust(
            layout.report_fields["reply_crc"].start - 1 - len(layout.identity), b"\0"
        )
        port.sendto(reply + crc(reply).to_bytes(4, "little"), host)
        status = 0
