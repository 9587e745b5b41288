"""Pipelined adder trees.

Three quarters of the bits meet in full adders. The rest enter as the carries into the adders above,
where they cost nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Value

from xnorforge.hw.fabric import Addition, Bitwise, Fabric
from xnorforge.hw.pipeline import delay, named

# Getting into and out of a level of logic takes about as long as this many carry cells.
RANK_DELAY = 4
ZERO = Const(0, 1)


@dataclass(frozen=True)
class Rank:
    """Adder k sums terms 2k and 2k + 1. The next rank takes the terms in reverse.

    So neighbours always meet, and an odd term out is not left out again.
    """

    widths: tuple[int, ...]
    carries: int
    spare_width: int
    registered: bool


@dataclass(frozen=True)
class TreeShape:
    """The last rank adds a number from outside, which arrives `latency_to_extra` clocks in.

    `order` lists the bits of the full adders and then the carries. It gives each subtree a run of
    neighbouring bits, as those come from the same block RAM.
    """

    bits: int
    order: tuple[int, ...]
    leaves: int
    leaves_registered: bool
    ranks: tuple[Rank, ...]

    @property
    def latency_to_extra(self) -> int:
        return self.leaves_registered + sum(rank.registered for rank in self.ranks[:-1])

    @property
    def latency(self) -> int:
        return self.latency_to_extra + 1


@cache
def tree_shape(bits: int, rank_budget: int, wide_extra: bool = False) -> TreeShape:
    """A tree that counts `bits` bits and then adds at most `bits // 2`, or a wide `bits`."""
    leaves = -(-bits // 4)
    spare_bits = max(0, bits - 3 * leaves)
    maxima = [min(3, bits - 3 * leaf) for leaf in range(leaves)]
    drafts = []
    # The last leaf under each term, and those after which an adder takes a bit as its carry.
    ends, joints = list(range(leaves)), []
    while len(maxima) > 1:
        adders = len(maxima) // 2
        carries = min(adders, spare_bits)
        spare_bits -= carries
        sums = [maxima[2 * k] + maxima[2 * k + 1] + (k < carries) for k in range(adders)]
        spare = maxima[2 * adders :]
        drafts.append((tuple(s.bit_length() for s in sums), carries, sum(spare).bit_length()))
        maxima = (sums + spare)[::-1]
        joints += [min(ends[2 * k : 2 * k + 2]) for k in range(carries)]
        ends = [max(ends[k : k + 2]) for k in range(0, len(ends), 2)][::-1]
    joints += ends * spare_bits
    drafts.append((((bits + (bits if wide_extra else bits // 2)).bit_length(),), spare_bits, 0))

    registered, spent = [], RANK_DELAY
    for widths, _, _ in drafts:
        cost = RANK_DELAY + max(widths)
        registered.append(spent + cost > rank_budget)
        spent = cost if registered[-1] else spent + cost
    # The extra number fans out widely, so it always comes from a register.
    registered[-1] = True
    ranks = (
        Rank(*draft, late) for draft, late in zip(drafts, [*registered[1:], True], strict=True)
    )
    return TreeShape(bits, _order(bits, joints), leaves, registered[0], tuple(ranks))


def _order(bits: int, joints: Sequence[int]) -> tuple[int, ...]:
    """Three bits lie with each leaf, and then the carry of its joint, if it has one."""
    places = [bit // 3 for bit in range(bits - len(joints))] + [leaf + 0.5 for leaf in joints]
    return tuple(np.argsort(np.argsort(places, stable=True)).tolist())


def parity(a: Any, b: Any, c: Any) -> Any:
    return a ^ b ^ c


def majority(a: Any, b: Any, c: Any) -> Any:
    return (a & b) | (c & (a | b))


COUNT_OF_THREE = (parity, majority)
COUNT_OF_FOUR = (
    lambda a, b, c, d: parity(a, b, c) ^ d,
    lambda a, b, c, d: majority(a, b, c) ^ (parity(a, b, c) & d),
    lambda a, b, c, d: a & b & c & d,
)


class Trees:
    """Builds trees of one shape in one module. Trees that count the same bits share full adders."""

    def __init__(self, m: Module, fabric: Fabric, shape: TreeShape) -> None:
        self.m, self.fabric, self.shape = m, fabric, shape
        # The bits stay in the entry, so that no other object can come to have their ids.
        self.leaves: dict[tuple[int, ...], tuple[Sequence[Value], Value]] = {}

    def count_plus(self, bits: Sequence[Value], extra: Value) -> Value:
        """The number of set `bits` plus `extra`, after `shape.latency` clocks."""
        leaves, carries = self.split([bits[n] for n in self.shape.order])
        return self.add_up(leaves, carries, self.shape.ranks, [extra])

    def count(self, bits: Sequence[Value]) -> Value:
        """The number of set `bits`, in time to be another tree's `extra`."""
        bits, ranks = [bits[n] for n in self.shape.order], self.shape.ranks[:-1]
        if self.shape.ranks[-1].carries:
            # With the last adder gone, its carry joins a leaf.
            leaves, carries = self.split(bits[:-1])
            leaves[0] = self.count_columns(COUNT_OF_FOUR, [[*bits[:3], bits[-1]]])[0]
            ranks = tuple(replace(v, widths=tuple(w + 1 for w in v.widths)) for v in ranks)
        else:
            leaves, carries = self.split(bits)
        return self.add_up(leaves, carries, ranks, [])[: len(bits).bit_length()]

    def split(self, bits: Sequence[Value]) -> tuple[list[Value], Value]:
        """The full adders' outputs, and the bits left to be carries."""
        taken = 3 * self.shape.leaves
        padded = [*bits, ZERO, ZERO]
        triples = [padded[start : start + 3] for start in range(0, taken, 3)]
        keys = [tuple(map(id, triple)) for triple in triples]
        new = {key: t for key, t in zip(keys, triples, strict=True) if key not in self.leaves}
        if new:
            counts = self.count_columns(COUNT_OF_THREE, list(new.values()))
            self.leaves.update(zip(new, zip(new.values(), counts, strict=True), strict=True))
        return [self.leaves[key][1] for key in keys], Cat(bits[taken:])

    def count_columns(
        self, functions: Sequence[Bitwise], groups: Sequence[Sequence[Value]]
    ) -> list[Value]:
        m, clocks = self.m, self.shape.leaves_registered
        operands = [named(m, Cat(column), "bits") for column in zip(*groups, strict=True)]
        digits = [delay(m, self.fabric.bitwise(m, f, *operands), clocks, "leaf") for f in functions]
        return [Cat(count) for count in zip(*digits, strict=True)]

    def add_up(
        self, terms: list[Value], carries: Value, ranks: Sequence[Rank], extra: list[Value]
    ) -> Value:
        m = self.m
        carries = delay(m, carries, self.shape.leaves_registered, "carries")
        for rank in ranks:
            terms = terms + extra if len(terms) == 1 else terms
            additions = []
            for k, width in enumerate(rank.widths):
                a, b = terms[2 * k : 2 * k + 2]
                carry = carries[k] if k < rank.carries else None
                additions.append(Addition(a, b, carry, min(width, max(len(a), len(b)) + 1)))
            terms = (self.fabric.add(m, additions) + terms[2 * len(additions) :])[::-1]
            terms = [delay(m, term, rank.registered, "partial") for term in terms]
            carries = delay(m, carries[rank.carries :], rank.registered, "carries")
        return terms[0]
