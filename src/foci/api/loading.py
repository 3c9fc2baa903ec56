"""`load`: a result or a certificate from its file, or from the same contents in a pickle."""

import os
from typing import Any

from foci._support import archive
from foci.certificates.certificate import Certificate
from foci.results import restoring
from foci.results.result import Result

_READERS: dict[str, Any] = {"result": restoring.restored, "certificate": Certificate.restored}


def load(path: archive.FilePath) -> Any:
    """Read what `save` wrote. Nothing in the file is unpickled. Loading does not check a certificate: `verify` does.

    Args:
        path: The name of the file.

    Returns:
        The `Result` or the `Certificate`.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     foci.cluster([0, 1, 10, 11], 2).save(f"{folder}/fit.foci")
        ...     foci.load(f"{folder}/fit.foci").predict([9]).tolist()
        [1]
    """
    if isinstance(path, dict):  # from `archive.for_pickle`
        return restored(archive.from_pickle(path))
    stored = archive.read(path)
    if stored.kind not in _READERS:
        raise ValueError(f"{os.fspath(path)!r} holds a {stored.kind!r}, which this foci cannot read. Upgrade foci.")
    with archive.reporting_damage(path):
        return restored(stored)


def restored(stored: archive.Stored) -> Any:
    if stored.kind == "sweep":  # which only a pickle holds
        from foci.api.sweeping import Sweep

        return Sweep.restored(stored)
    return _READERS[stored.kind](stored)


def load_certificate(path: archive.FilePath) -> Certificate:
    """One saved alone, or with its result."""
    saved = load(path)
    certificate = saved.certificate if isinstance(saved, Result) else saved
    if certificate is None:
        raise ValueError(f"{os.fspath(path)!r} holds a result with no certificate. Certify it before saving it.")
    return certificate
