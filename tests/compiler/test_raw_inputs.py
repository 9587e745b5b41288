import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from bench.designs import random_network
from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.deployment import Deployment
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Streamed, Unrolled
from xnorforge.model.network import CutEncoder
from xnorforge.model.raw_format import RawOptions
from xnorforge.tools.workflow import compile_model

PIXELS = replace(random_network((40, 12, 5)), input_scale=Fraction(1, 255))


def test_the_planner_counts_a_clock_for_each_feature():
    assert compile_model(PIXELS, cycles=40, raw_inputs=True).cycles_per_inference == 40
    with pytest.raises(CheckError, match="takes 40 clocks to come in"):
        compile_model(PIXELS, cycles=39, raw_inputs=True)


def test_a_streamed_layer_is_not_given_planes_out_of_order():
    network, stages = random_network((8, 4, 3), bits=3), (Streamed(simd=4), Unrolled())
    with pytest.raises(InputError, match="simd must hold every input"):
        compile_network(network, Plan("up5k", stages, raw_inputs=RawOptions()))
    assert compile_model(network, "icebreaker", goal="latency", raw_inputs=True).ports.beats == 8


def test_options_that_cannot_work_are_refused():
    with pytest.raises(InputError, match="give --raw-inputs too"):
        compile_model(PIXELS, cycles=99, raw_bits=8)
    with pytest.raises(InputError, match="a whole raw input of 12"):
        AxiCore(compile_model(PIXELS, cycles=99, raw_inputs=True, raw_bits=12), width=8).shape  # noqa: B018


def test_a_stored_build_reloads_only_a_model_with_its_cuts():
    design = compile_model(PIXELS, cycles=200, reloadable=True, raw_inputs=True)
    fields = json.loads(json.dumps(Deployment.of(design).to_dict()))
    stored = Deployment.from_dict(fields, PIXELS, design.image)
    assert (stored.ports, stored.recompiled().plan) == (design.ports, design.plan)

    def retrained(cut):
        other = replace(random_network((40, 12, 5), seed=1), input_scale=PIXELS.input_scale)
        return replace(other, encoder=CutEncoder(np.full((40, 1), cut / 255)))

    assert stored.reloaded(retrained(127.9)).image != design.image
    with pytest.raises(InputError, match="other cuts"):
        stored.reloaded(retrained(128.1))
