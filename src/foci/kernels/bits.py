"""Conversions of packed bits."""

import numpy as np

from foci.arrays import Array, Ints
from foci.kernels.compile import kernel
from foci.kernels.simd import lowest_bit


@kernel
def list_set_bits(words: Array, starts: Ints, columns: Array) -> None:
    for row in range(len(words)):
        entry = starts[row]
        for w in range(words.shape[1]):
            word = words[row, w]
            while word:
                columns[np.uint64(entry)] = w * 64 + lowest_bit(word)
                word, entry = word & word - 1, entry + 1
