"""The files in released/ were saved by the first release: one certificate for each kind of witness."""

from pathlib import Path

import numpy as np
import pytest

import foci
from foci.certificates.check.witnesses import KINDS

FOLDER = Path(__file__).with_name("released")
ROWS = np.arange(60.0).reshape(12, 5) ** 2 % 23


@pytest.mark.parametrize(("kind", "columns"), [*((kind, 2) for kind in KINDS), ("free_means", 5)])
def test_a_released_certificate_still_proves_its_bound(kind, columns):
    certificate = foci.load(FOLDER / f"{kind}_{columns}.foci")
    assert certificate.witness.kind == kind
    assert certificate.lower_bound > 0 or kind == "none"
    assert foci.verify(ROWS[:, :columns], certificate) == pytest.approx(certificate.lower_bound, rel=1e-10)
