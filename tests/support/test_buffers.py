import tracemalloc

import numpy as np
import pytest

from foci._support.arrays import aligned
from foci._support.buffers import recycled


def test_memory_is_used_again_once_its_array_is_gone():
    first = recycled(50_000)
    first.fill(7)
    del first
    others = [np.zeros(65_536) for _ in range(8)]  # these would take the block, were it freed
    assert (recycled(49_000) == 7).all()
    assert not np.any(others)


@pytest.mark.parametrize(
    "view",
    [
        lambda: recycled(50_000)[10:].reshape(-1, 2).T[1],
        lambda: recycled(50_000).view(np.int32),
        lambda: np.asarray(memoryview(recycled(50_000)[1:])),
        lambda: aligned((500, 100))[3],
    ],
)
def test_memory_is_not_used_again_while_a_view_lives(view):
    kept = view()
    assert not any(np.shares_memory(kept, other) for other in [recycled(50_000) for _ in range(8)])


def test_the_spare_memory_is_bounded():
    tracemalloc.start()
    try:
        arrays = [recycled(1 << power, np.uint8) for power in range(10, 25) for _ in range(8)]
        del arrays
        assert tracemalloc.get_traced_memory()[0] < 32 << 20
    finally:
        tracemalloc.stop()
