"""Writes these files. It must run on commit 059d134, the last to write only version 1."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from bench.designs import random_network
from xnorforge.model import golden, native
from xnorforge.model.network import BitsHead, CutEncoder
from xnorforge.model.training import Settings, train

assert native.VERSION == 1
rng = np.random.default_rng(0)
x = rng.uniform(0, 7, (64, 6)).round(2)
quick = {"hidden": (12,), "epochs": 50, "bits": 3}
words = np.array(["low", "middle", "high"])[(x[:, 0] // 2.4).astype(int)]

bits = random_network([6, 9, 1], "bits")
quantised = random_network([6, 9, 4], "scaled class", bits=3, signed=True)
scores = {"score_scales": rng.uniform(1, 2, 4), "score_offsets": rng.normal(size=4)}
exact, rounded = random_network([6, 9, 3], "bits", 3), random_network([6, 9, 2], "values", 3)
networks = {
    "thermometer_class": train(x, words, Settings(**quick)).network,
    "integers_values": train(x, x[:, 0] - x[:, 1], Settings(encoding="integer", **quick)).network,
    "cut_bits": replace(
        bits,
        encoder=CutEncoder(np.full((6, 1), 3.001), np.full((6, 1), 3.002)),
        head=BitsHead(("no", "yes")),
        input_scale=None,
    ),
    "quantiser_class": replace(
        quantised,
        encoder=replace(quantised.encoder, cuts=np.linspace(-1, 1, 7)[None]),
        head=replace(quantised.head, **scores),
        input_scale=Fraction(2, 7),
        input_offset=Fraction(-1),
        input_shape=(2, 3),
    ),
    "exact_bits": replace(exact, encoder=replace(exact.encoder, rounding="exact")),
    "rounded_values": replace(rounded, encoder=replace(rounded.encoder, rounding="approximate")),
}
expected = {}
for name, network in networks.items():
    native.save(network, f"{name}.npz")
    data = np.rint(x) if name == "exact_bits" else x
    expected[f"{name}.data"], expected[f"{name}.answers"] = data, golden.predict(network, data)
    expected[f"{name}.fingerprint"] = native.fingerprint(network).hex()
np.savez_compressed("expected.npz", **expected)
