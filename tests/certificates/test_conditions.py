"""A condition that no proof allows for gets no bound, no certificate, and no claim from `Exact` or `PTAS`."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pytest

import foci
from foci._support.budget import Budget
from foci.certificates.certifying import certify, pose_again, statement_of
from foci.certificates.check.relaxations import as_free_medians
from foci.certificates.check.witnesses import KINDS, NO_WITNESS, proved_bound
from foci.certificates.search.plan import best_witness
from foci.methods.base import Run
from foci.problem.problem import Problem

RELEASED = Path(__file__).with_name("released")
ROWS = np.arange(60.0).reshape(12, 5) ** 2 % 23  # the data of those certificates


@dataclass(frozen=True, eq=False)
class WithOutliers(Problem):
    outliers: int | None = 2


def cases(kind):
    """A certificate, its problem as posed, and that problem with outliers."""
    certificate = foci.load(RELEASED / f"{kind}_2.foci")
    posed = pose_again(certificate.problem, ROWS[:, :2], None)
    return (
        certificate,
        posed,
        WithOutliers(**{each.name: getattr(posed.problem, each.name) for each in fields(Problem)}),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_no_witness_speaks_of_an_unknown_condition(kind):
    certificate, posed, problem = cases(kind)
    assert KINDS[kind].speaks_of(posed.problem) and not KINDS[kind].speaks_of(problem)
    assert best_witness(problem, certificate.centers, Budget(5)) is NO_WITNESS
    with pytest.raises(ValueError, match="outliers"):
        proved_bound(problem, certificate.witness)
    with pytest.raises(ValueError, match="outliers"):
        statement_of(replace(posed, problem=problem), certificate.centers)
    with pytest.raises(ValueError, match="outliers"):
        certify(replace(posed, problem=problem), certificate.problem, certificate.centers, certificate.cost, 5, None)


def test_a_relaxation_keeps_the_conditions():
    assert as_free_medians(cases("free_medians")[2]).conditions == {"outliers"}


@pytest.mark.parametrize("method", [foci.Exact(), foci.PTAS(0.1)], ids=repr)
def test_the_exact_methods_refuse_an_unknown_condition(method):
    problem = cases("free_means")[2]
    with pytest.raises(ValueError, match="outliers"):
        method.check(problem, False)
    with pytest.raises(ValueError, match="outliers"):
        method.solve(problem, problem.fixed, Run(np.random.default_rng(0), Budget()))


def test_exact_labels_are_refused_under_an_unknown_condition():
    certificate, _, problem = cases("apart")
    with pytest.raises(ValueError, match="outliers"):
        foci.Exact().partition(problem, certificate.centers, Run(np.random.default_rng(0), Budget()))
