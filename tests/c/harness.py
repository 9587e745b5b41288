"""Generated C, compiled as strictly as a user would, and called through ctypes."""

import ctypes
import re
import tempfile
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from tests.programs import C_FLAGS
from xnorforge import predict
from xnorforge.base.programs import run
from xnorforge.model.network import BitsHead, ClassHead

ENCODERS = {
    np.float32: "encode",
    np.float64: "encode_doubles",
    np.int32: "encode_integers",
    np.uint8: "encode_bytes",
}
DEVICE_WORDS = 32  # more than any device has
UNTOUCHED = 0xA5


def write(sources, folder):
    """Gives the names of the files to compile."""
    for name, text in sources.items():
        (folder / name).write_text(text, "ascii")
    return [name for name in sources if name.endswith(".c")]


@cache
def _library(sources):
    with tempfile.TemporaryDirectory() as scratch:
        files = write(dict(sources), Path(scratch))
        run(["cc", *C_FLAGS, "-O1", "-shared", "-fPIC", *files, "-o", "c.so"], Path(scratch))
        return ctypes.CDLL(f"{scratch}/c.so")


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


class Model:
    """The functions of NAME_model.h. `Status` is as that header numbers it."""

    def __init__(self, sources, network):
        self.network, self.library = network, _library(tuple(sources.items()))
        [(self.name, header)] = [(n[:-8], t) for n, t in sources.items() if n.endswith("_model.h")]
        sizes = re.findall(r"#define \w+_(?:SAMPLE|ANSWER)_BYTES (\d+)", header)
        self.sample_bytes, self.answer_bytes = map(int, sizes)
        statuses = re.search(r"typedef enum {(.*?)}", header, re.S)[1]
        self.Status = IntEnum(
            "Status", re.findall(rf"{self.name.upper()}_(\w+)", statuses), start=0
        )

    def call(self, function, *arguments, gives=ctypes.c_int):
        compiled = self.library[f"{self.name}_{function}"]
        compiled.restype = gives
        return compiled(*arguments)

    def encode(self, data):
        """Each row's status and sample."""
        samples = np.full((len(data), self.sample_bytes + 1), UNTOUCHED, np.uint8)
        function = ENCODERS[data.dtype.type]
        rows = zip(np.ascontiguousarray(data), samples, strict=True)
        statuses = [self.call(function, pointer(row), pointer(sample)) for row, sample in rows]
        assert (samples[:, -1] == UNTOUCHED).all()
        return np.array(statuses), samples[:, :-1].copy()

    def decode(self, answers):
        """As `predict` gives them."""
        head = self.network.head
        if isinstance(head, ClassHead):
            return np.array([self.call("class", pointer(answer)) for answer in answers])
        kind = ("bit", ctypes.c_bool) if isinstance(head, BitsHead) else ("value", ctypes.c_double)
        outputs = range(self.network.widths[-1])
        return np.array(
            [[self.call(kind[0], pointer(a), n, gives=kind[1]) for n in outputs] for a in answers]
        )


class Driver(Model):
    """The functions of NAME_driver.h too. `transfer` is a ctypes function."""

    def __init__(self, sources, network, transfer):
        super().__init__(sources, network)
        self.transfer, self.device = transfer, np.full(DEVICE_WORDS, 0xA5A5A5A5, np.uint32)

    @property
    def faults(self):
        return int(self.device[0])

    def ask(self, function, *arguments):
        return self.Status(self.call(function, pointer(self.device), *arguments)).name

    def open(self):
        return self.ask("open", self.transfer, None)

    def run(self, data):
        """The status, and the answers."""
        statuses, samples = self.encode(data.astype(np.float32))
        assert not statuses.any()
        answers = np.full((len(data) + 1, self.answer_bytes), UNTOUCHED, np.uint8)
        status = self.ask("run", pointer(samples), pointer(answers), ctypes.c_size_t(len(data)))
        assert (answers[-1] == UNTOUCHED).all()
        return status, self.decode(answers[:-1])

    def assert_computes(self, data):
        status, answers = self.run(data)
        assert status == "OK"
        np.testing.assert_array_equal(answers, predict(self.network, data))
