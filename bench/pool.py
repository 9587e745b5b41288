"""Running the measurements that are not timed on every core."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from xnorforge.boards.flow.search import count_workers

Result = TypeVar("Result")


def side_by_side(
    measure: Callable[..., Result], cases: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """`measure(*case)` for each case, in order. Threads will do, as the tools are processes."""
    with ThreadPoolExecutor(count_workers()) as pool:
        yield from pool.map(lambda case: measure(*case), cases)
