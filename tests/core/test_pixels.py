"""Images on the core's streams."""

import json

import numpy as np
import pytest

from bench.designs import random_codes
from bench.images import Conv, image_network, square
from tests.programs import icarus
from xnorforge.base.errors import InputError
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.files import write_core
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages import Fold, Scanner
from xnorforge.model.golden import evaluate
from xnorforge.model.pictures import telling_images
from xnorforge.model.windows import Image, Pool
from xnorforge.sim.verify import verify


def network_of(channels, bits, signed=False):
    layer = Conv(4, square(3), (Pool(square(2, 2)),))
    return image_network(Image(7, 5, channels), [layer], 5, bits=bits, signed=signed)


def design_of(channels, bits, signed=False):
    scanner = Scanner.of([Fold(2, pe=2, across=3), Fold(5)])
    return compile_network(network_of(channels, bits, signed), Plan("up5k", (scanner,)))


@pytest.mark.parametrize("channels, bits, signed", [(1, None, False), (3, 8, False), (4, 3, True)])
def test_a_beat_is_a_pixel_and_a_packet_is_the_same_bytes_at_any_width(channels, bits, signed):
    network, size = network_of(channels, bits, signed), bits or 1
    codes = random_codes(network, 2)
    levels = (codes + signed * (1 << size - 1)).reshape(70, channels).tolist()
    pixels = [sum(level << size * n for n, level in enumerate(pixel)) for pixel in levels]
    own = Ports.of(network, channels * size)
    beats = own.pack(codes).reshape(70, -1)
    assert own.beats == 35
    assert [int.from_bytes(beat, "little") for beat in beats] == pixels
    rows = np.unpackbits(beats, axis=1, count=own.input_width, bitorder="little")
    assert np.array_equal(own.codes_in(rows), codes)
    for width in (24, 32, 128):
        packets = Ports.of(network, width).pack(codes).reshape(2, -1)
        assert packets.shape[1] - beats.size // 2 in range(width // 8)
        assert packets[:, : beats.size // 2].tobytes() == beats.tobytes()


@pytest.mark.parametrize("channels, bits, width", [(3, 8, 32), (3, 3, None), (1, None, 16)])
def test_the_wrapper_keeps_its_answers_and_its_timing(channels, bits, width):
    design = design_of(channels, bits)
    result = verify(design, telling_images(design.network, 50), width=width)
    assert result.passed, result.faults
    assert result.cycles_per_inference == design.cycles_per_inference


def test_a_beat_must_hold_a_whole_pixel(tmp_path):
    with pytest.raises(InputError, match="a whole pixel of 9; give a --width of at least 16"):
        write_core(AxiCore(design_of(3, 3), width=8), tmp_path)


def test_the_generated_files_describe_the_image_and_pass_their_testbench(tmp_path):
    write_core(AxiCore(design_of(3, 3, True), "eye"), tmp_path)
    header = (tmp_path / "eye.v").read_text().partition("\nmodule")[0]
    for words in ("7x5x3 c4 p f5", "35 x 16 bits", "7 rows of 5 pixels", "3 x 3 bits", "plus 4"):
        assert words in header
    image = json.loads((tmp_path / "encoding.json").read_text())["image"]
    assert image == {"height": 7, "width": 5, "channels": 3}
    assert "PASS: 32 samples" in icarus(tmp_path, "eye_tb.v", "eye.v")


def test_made_up_images_give_every_class_in_turn():
    network = network_of(3, 8, True)
    codes = telling_images(network, 20)
    assert (codes.min(), codes.max()) == (-128, 127)
    assert sorted(evaluate(network, codes)[:5, 0]) == [0, 1, 2, 3, 4]
