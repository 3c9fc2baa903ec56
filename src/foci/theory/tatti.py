"""The formula and the tight example of N. Tatti, "Approximation bound for k-means clustering of binary data"."""

import math
from numbers import Real

import numpy as np

from foci._support.arrays import Floats
from foci._support.checks import check_count

_MOST_VALUES = 10**8


def swap_factor(p: int, angle: float, eps: float = 0) -> float:
    """The most that p-stable k-means centres can cost, as a multiple of the optimum with free centres.

    It is (f + √(f² + g + eps))², where f = max(angle, 0)·(1 + 1/p) and g = 3 + 2/p: Kanungo's (3 + 2/p)² at angle 1,
    and Tatti's 3 + 2/p at angle 0 or less.

    Args:
        p: The most centres that one swap replaces.
        angle: The upper value of `hull_angle`. Below 1, the centres must lie in the hull of the data.
        eps: For each optimal cluster the candidates must hold a centre that costs at most 1 + eps times its mean. The
            points themselves give 1, and `centroid_candidates(X, m)` gives 1/m.

    Returns:
        The factor.

    Example:
        >>> foci.theory.swap_factor(1, angle=1), foci.theory.swap_factor(1, angle=0)
        (25.0, 5.0)
    """
    p = check_count("p", p)
    if not isinstance(angle, Real):
        raise TypeError(f"angle must be one number, such as the upper value of hull_angle, not {angle!r}.")
    if not -1 <= angle <= 1:
        raise ValueError(f"angle is minus a cosine, so it lies between -1 and 1, not at {angle}. See hull_angle.")
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and at least 0, not {eps}.")
    f = max(angle, 0) * (1 + 1 / p)
    g = 3 + 2 / p + eps
    return float(g + 2 * f * (f + math.sqrt(f * f + g)))  # the square, expanded so that f = 0 gives exactly g


def tight_example(d: int, n: int, m: int) -> tuple[Floats, Floats, Floats]:
    """The paper's binary data D, its d locally optimal centres S and its d optimal centres O.

    Each of the d² points joins two one-hot vectors of length d, with the bits of the first repeated n times and those
    of the second m times. O groups the points by the first and S by the second, so S costs n/m times as much. Among the
    candidates S ∪ O, and for d well above p, S is p-stable while n/m ≤ 1 + 2(d − p)/(d − 1), which tends to 3.

    Args:
        d: The number of centres.
        n: How often the bits of the first vector are repeated.
        m: The same for the second.

    Returns:
        (data, local, optimal): D, S and O.

    Example:
        >>> data, local, optimal = foci.theory.tight_example(4, 2, 1)
        >>> round(foci.evaluate(data, centers=local).cost / foci.evaluate(data, centers=optimal).cost, 6)
        2.0
    """
    d, n, m = check_count("d", d), check_count("n", n), check_count("m", m)
    if d**3 * (n + m) > _MOST_VALUES:
        raise ValueError(
            f"This example has {d * d:,} rows of {d * (n + m):,} columns, past the limit of {_MOST_VALUES:,} values. "
            "Lower d, or write n/m in lower terms."
        )
    first = np.repeat(np.eye(d), n, axis=1)
    second = np.repeat(np.eye(d), m, axis=1)
    data = np.hstack([np.repeat(first, d, axis=0), np.tile(second, (d, 1))])
    local = np.hstack([np.full_like(first, 1 / d), second])
    optimal = np.hstack([first, np.full_like(second, 1 / d)])
    return data, local, optimal
