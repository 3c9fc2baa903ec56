"""`load`: a result or a certificate from its file, or from the same contents in a pickle."""

from typing import Any

from foci._support import archive
from foci.certificates.certificate import Certificate
from foci.results import saving


def load(path: Any) -> Any:
    if not isinstance(path, dict):
        return saving.load(path)
    from foci.api.sweeping import Sweep

    stored = archive.from_pickle(path)
    return (Sweep if stored.kind == "sweep" else Certificate).restored(stored)
