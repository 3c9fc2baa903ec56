"""Conversions of packed bits."""

import numpy as np

from foci._support.arrays import Array, Ints
from foci.kernels.compile import kernel
from foci.kernels.simd import count_bits, lowest_bit


@kernel
def mirror_bytes(words: Array) -> None:
    """Reverse the order of the bits in each byte."""
    for at in range(len(words)):
        word = words[at]
        for shift, mask in ((1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F)):
            word = (word >> shift & mask) | (word & mask) << shift
        words[at] = word


@kernel
def count_set_bits(words: Array, counts: Ints) -> None:
    for row in range(len(words)):
        total = 0
        for w in range(words.shape[1]):
            total += count_bits(words[row, w])
        counts[row] = total


@kernel
def list_set_bits(words: Array, starts: Ints, columns: Array) -> None:
    for row in range(len(words)):
        entry = starts[row]
        for w in range(words.shape[1]):
            word = words[row, w]
            while word:
                columns[np.uint64(entry)] = w * 64 + lowest_bit(word)
                word, entry = word & word - 1, entry + 1
