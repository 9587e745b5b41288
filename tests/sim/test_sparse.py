"""Tables, pruned layers and copies, in Verilog."""

from dataclasses import replace

import numpy as np

from bench.bank import compile_bank
from bench.designs import random_table
from bench.plans import random_design
from bench.soak import soak
from xnorforge import AxiCore, compile_model, encode, from_arrays, load_model
from xnorforge.model.golden import evaluate
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.stimulus import make_codes


def test_random_sparse_designs_and_copies_are_exact_in_answers_and_timing():
    cores = [AxiCore(random_design(seed, small=True, sparse=True)) for seed in (0, 1, 3, 5, 13)]
    cores += [AxiCore(random_design(seed, True, copies=2), width=8) for seed in (0, 33)]
    for seed, (simulator, image) in enumerate(compile_bank(cores)):
        found = soak(simulator, image, 500, seed)
        assert found["mismatches"] == found["timing faults"] == 0, seed


def test_made_inputs_show_most_wrong_entries_behind_a_class():
    random = np.random.default_rng(0)
    tables = [random_table(random, 100, 300, 4), random_table(random, 300, 200, 4)]
    network = from_arrays(tables, input_threshold=np.zeros(100), groups=5)
    codes, caught = make_codes(network), 0
    for neuron in range(30):
        entries = tables[1].entries.copy()
        entries[neuron, neuron % 16] ^= True
        faulty = replace(network, layers=(tables[0], replace(tables[1], entries=entries)))
        caught += (evaluate(faulty, codes) != evaluate(network, codes)).any()
    assert caught >= 25


def test_the_corpus_gives_its_expected_classes(corpus):
    data = np.load(corpus / "data/jsc_1000.npz")["features"]
    folders = [corpus / "tables" / name for name in ("dwn_jsc_50", "dwn_jsc_300_100")]
    networks = [load_model(folder / "dwn.npz", groups=5) for folder in folders]
    designs = map(compile_model, networks, ["ulx3s-25f", "icebreaker"])
    bank = compile_bank([AxiCore(design) for design in designs])
    for folder, network, (simulator, image) in zip(folders, networks, bank, strict=True):
        run = run_samples(simulator, encode(network, data), image=image)
        assert np.array_equal(run.answers[:, 0], np.load(folder / "expected_classes.npy"))
