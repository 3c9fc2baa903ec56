"""A worst-case factor is worth saying only beside a weaker proof."""

from dataclasses import replace

import pytest

import foci
from foci.methods.base import Guarantee


@pytest.mark.parametrize("against", ["free", "candidates"])
@pytest.mark.parametrize(
    ("factor", "lower_bound", "adds"),
    [(5, 100, False), (1, 100, False), (2, 99.9, False), (2, 50, False), (2, 49, True), (1, 99, True), (5, 0, True)],
)
def test_a_factor_adds_only_to_a_weaker_certificate(against, factor, lower_bound, adds):
    certificate = foci.cluster([0.0, 100.0], 1, "kmedian").certify()
    assert certificate.cost == 100
    guarantee = Guarantee(factor, against, "a theorem")
    assert guarantee.adds_to(replace(certificate, lower_bound=lower_bound)) is adds
    assert guarantee.adds_to(None)
