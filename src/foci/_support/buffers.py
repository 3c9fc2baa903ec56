"""Working arrays whose memory is used again, since mapping it afresh can take as long as the loop that fills it."""

import weakref
from collections import defaultdict, deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The allocator reuses smaller blocks itself, and NumPy asks for huge pages for larger ones.
_LEAST_BYTES = 1 << 17
_MOST_BYTES = 1 << 22
_SPARES_OF_A_SIZE = 4  # sizes are powers of two, so under 32 MB is ever kept

_spares: defaultdict[int, deque[NDArray[np.uint8]]] = defaultdict(lambda: deque(maxlen=_SPARES_OF_A_SIZE))


def recycled(length: int, dtype: Any = np.float64) -> NDArray[Any]:
    """As `numpy.empty`. Its memory becomes spare when the array and all views of it are gone."""
    size = int(length) * np.dtype(dtype).itemsize
    if not _LEAST_BYTES <= size <= _MOST_BYTES:
        return np.empty(length, dtype)
    capacity = 1 << (size - 1).bit_length()
    try:
        block = _spares[capacity].pop()
    except IndexError:
        block = np.empty(capacity, np.uint8)
    # Through a memoryview, so that views hold on to this array and not merely to the block.
    array = np.frombuffer(block.data, dtype, length)
    weakref.finalize(array, _spares[capacity].append, block).atexit = False
    return array
