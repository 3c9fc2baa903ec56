"""`verify`: from a certificate back to its bound."""

import os
from typing import Any

import numpy as np

from foci._support import archive
from foci._support.threads import checked_threads, using_threads
from foci._support.tolerances import ROUNDING
from foci.api.loading import load_certificate
from foci.certificates.certificate import Certificate
from foci.certificates.certifying import cost_of, pose_again, weights_fingerprint
from foci.certificates.check.fingerprint import fingerprint_of_space
from foci.certificates.check.witnesses import proved_bound
from foci.problem.cost_range import check_cost


def verify(
    data: Any, certificate: Certificate | archive.FilePath, *, weights: Any = None, threads: int | None = None
) -> float:
    """Recompute a certificate's lower bound from the data and its witness alone.

    Args:
        data: The data that was clustered.
        certificate: A `Certificate`, or the path of a saved one.
        weights: The weights that were clustered, if any.
        threads: As in `cluster`.

    Returns:
        The lower bound that the witness proves.

    Raises:
        ValueError: For other data, a bound above what the witness proves, or a cost below what the centres reach.

    Example:
        >>> rows = np.array([[0, 0], [0, 2], [10, 0], [10, 2]])
        >>> certificate = foci.cluster(rows, 2, "kcenter").certify()
        >>> round(foci.verify(rows, certificate), 6)
        2.0
    """
    if isinstance(certificate, str | os.PathLike):
        certificate = load_certificate(certificate)
    if not isinstance(certificate, Certificate):
        raise TypeError(f"Expected a Certificate, as result.certify() gives, not a {type(certificate).__name__}.")
    with using_threads(checked_threads(threads)):
        posed = pose_again(certificate.problem, data, weights)
        if fingerprint_of_space(posed.data) != certificate.data_fingerprint:
            raise ValueError("The certificate was made for other data. Give the same values, in the same order.")
        if weights_fingerprint(posed) != certificate.weights_fingerprint:
            advice = "Pass them as `weights`" if weights is None else "Give the same ones, or none if it had none"
            raise ValueError(f"The certificate was made with other weights. {advice}.")
        cost = cost_of(posed.problem, certificate.centers)
        check_cost(posed.problem, certificate.centers, cost)
        if not cost * (1 - ROUNDING) <= certificate.cost < np.inf:
            raise ValueError(
                f"The certificate claims the cost {certificate.cost:.12g}, but its centres cost {cost:.12g}."
            )
        bound = min(proved_bound(posed.problem, certificate.witness), certificate.cost)
    if not certificate.lower_bound <= bound * (1 + ROUNDING):
        raise ValueError(
            f"The certificate claims the bound {certificate.lower_bound:.12g}, but proves only {bound:.12g}."
        )
    return bound
