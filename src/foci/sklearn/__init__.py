"""Estimators with scikit-learn's interface. docs/scikit-learn.md says how they differ from those they stand in for."""

from foci._support.extras import require

require("sklearn", "foci.sklearn", extra="sklearn")

from foci.sklearn.free import KMeans, KMedians  # noqa: E402
from foci.sklearn.on_points import KCenter, KMedoids  # noqa: E402

__all__ = ["KCenter", "KMeans", "KMedians", "KMedoids"]

# A pickle names a class by its `__module__`, which must stay valid wherever the code moves.
for _estimator in (KCenter, KMeans, KMedians, KMedoids):
    _estimator.__module__ = __name__
