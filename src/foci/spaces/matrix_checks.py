"""Whether a matrix holds distances, and has the axioms that are declared for it. *Dust* is its rounding error."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, read_only
from foci._support.threads import run_tasks
from foci.kernels.distance.matrices import BAND, is_band_symmetric
from foci.spaces.inputs.numbers import LARGEST, in_blocks, refuse_first, value_range

_LEAST_TRIANGLE = 3  # rows; with two, a triangle is one entry, which may well be 0
_WORTH_THREADS = 1000  # rows
_TRIANGLE_SAMPLE, _SYMMETRY_SAMPLE = 48, 96  # rows
_DUST_SAMPLE = 1009  # entries
_AXIOM_SLACK = 1 + 1e-5  # for the rounding in a declared metric
_NEARLY_SYMMETRIC = 1e-4  # of a distance


def check_symmetry(matrix: Array) -> None:
    for start in range(0, len(matrix), BAND):
        band, mirror = matrix[start : start + BAND], matrix[:, start : start + BAND].T
        if len(unequal := np.argwhere(band > mirror * _AXIOM_SLACK + _dust(as_floats(band)))):
            i, j = unequal[0] + (start, 0)
            there, back = matrix[i, j], matrix[j, i]
            raise ValueError(f"is_metric=True, but D[{i}, {j}] is {there:g} and D[{j}, {i}] is {back:g}.")


def triangle_sample(size: int) -> Ints:
    return np.unique(np.linspace(0, size - 1, _TRIANGLE_SAMPLE).astype(np.int64))


def check_triangles(block: Floats, points: Ints) -> None:
    """`block` has the distances among these points."""
    detours = block[:, :, None] + block[None]
    if len(broken := np.argwhere(block[:, None, :] > detours * _AXIOM_SLACK + _dust(block))):
        i, j, m = points[broken[0]]
        raise ValueError(f"is_metric=True, but D[{i}, {m}] is more than D[{i}, {j}] + D[{j}, {m}].")


def looks_symmetric(matrix: Array) -> bool:
    """As a matrix does that was computed from products, and differs from its transpose by rounding."""
    sample = np.linspace(0, len(matrix) - 1, _SYMMETRY_SAMPLE).astype(np.int64)
    block = matrix[np.ix_(sample, sample)]
    return bool(np.allclose(block, block.T, rtol=_NEARLY_SYMMETRIC, atol=_dust(block)))


def refuse_one_triangle(matrix: Array) -> None:
    """Zeros that only stand for a missing half would make every site free."""
    if len(matrix) < _LEAST_TRIANGLE:
        return
    for side, rows in (("below", matrix), ("above", matrix.T)):
        if any(rows[row, :row].any() for row in range(len(rows) - 1, 0, -1)):
            continue
        mirror = (rows[row, row + 1 :] for row in range(len(rows)))
        if any(np.any((entries > 0) & (entries < np.inf)) for entries in mirror):
            raise ValueError(
                f"Every entry {side} the matrix's diagonal is 0, so it looks like one triangle of the distances. "
                "Fill in the other by adding its transpose. If those zeros are true costs, give the matrix as pairs."
            )


def as_floats(values: Array) -> Array:
    is_narrow = np.can_cast(values.dtype, np.float32)
    return np.require(values, np.float32 if is_narrow else np.float64, ["A", "F" if values.flags.f_contiguous else "C"])


def is_sound_and_symmetric(matrix: Array) -> bool:
    """Whether it mirrors itself exactly, and holds only distances."""
    size, entries = len(matrix), read_only(matrix.ravel("K"))
    is_sound = True

    def check(begin: int) -> None:
        nonlocal is_sound
        if is_sound and not is_band_symmetric(entries, size, LARGEST, begin, min(begin + BAND, size)):
            is_sound = False

    bands = range(0, size, BAND)
    if size > _WORTH_THREADS:
        run_tasks(check, bands[::-1])  # the longest first
    else:
        for begin in bands:
            check(begin)
    return is_sound


def _dust(values: Array) -> float:
    """The size of rounding errors in these distances, judged from a sample of them."""
    sample = values.flat[:: max(1, values.size // _DUST_SAMPLE) | 1]
    sample = sample[(sample > 0) & (sample < np.inf)]
    share = 1e-6 if values.dtype == np.float32 else 1e-12
    return float(np.median(sample)) * share if len(sample) else 1e-15


def _is_huge(values: Array) -> Array:
    return (values > LARGEST) & (values < np.inf)


def non_negative(values: Array, columns: list[Any] | None) -> Array:
    low, high = value_range(values if values.flags.c_contiguous else values.T)
    if high > LARGEST and values.dtype == np.float64 and any(in_blocks(lambda block: _is_huge(block).any(), values)):
        advice = f"The limit is {LARGEST:g}. Write inf where a site cannot be reached."
        refuse_first(values, _is_huge, advice, columns, "matrix")
    if low >= 0:
        return values
    dust = _dust(values)
    if not low >= -dust:
        advice = "A distance is a number from 0 up; write inf where a site cannot be reached."
        refuse_first(values, lambda block: ~(block >= -dust), advice, columns, "matrix")
    return np.maximum(values, 0)


def without_diagonal_dust(matrix: Array) -> tuple[Array, bool]:
    """The matrix with a diagonal of mere rounding set to 0, and whether it is 0 now."""
    diagonal = np.diagonal(matrix)
    if diagonal.max() <= _dust(matrix):
        matrix = matrix.copy("K")
        np.fill_diagonal(matrix, 0)
        return matrix, True
    if (
        len(matrix) > 1
        and np.all(diagonal >= matrix.max(axis=1) * (1 - 1e-6))
        and matrix.min() < diagonal.min()
        and diagonal.max() < np.inf
    ):
        raise ValueError(
            "The matrix has its largest values on its diagonal, so it looks like similarities. "
            "Turn them into distances first, such as 1 − similarity."
        )
    return matrix, False
