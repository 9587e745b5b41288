"""A stage's pools, moved from within its chain to the levels that the layer gives."""

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.stage import Pooling, Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.windows import Pool, Window


def fold_pools(sums: Sums, reader: Stage | None) -> tuple[Pool, ...]:
    """Every neuron's level rises with `sums`. The next stage, their `reader`, may want totals."""
    pools = [_max_pool(sums, pooling) for pooling in sums.stage.pools]
    if reader and reader.total and reader.image:
        pools.append(Pool(Window.covering(reader.image), "sum"))
    return tuple(pools)


def _max_pool(sums: Sums, pooling: Pooling) -> Pool:
    """Where what it compares falls as the level rises, it picks the lowest level."""
    ends = sums.stage.activate(sums.at(sums.ends), pooling.before)
    if pooling.padding is not None and (pooling.padding > ends.min(axis=0)).any():
        raise refusal(
            f"{pooling.name}: the padding before it can be larger than the values that it pools",
            "retrain with the pool's own padding, which never wins",
        )
    minima = ends[0] > ends[1]
    return Pool(pooling.window, "max", minima if minima.any() else None)
