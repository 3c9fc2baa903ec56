"""A made-up condition is declined by every method, call, theorem and witness. Each is taken from its own table."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import foci
from foci.api.compatibility import CALL_CONDITIONS, SCOPES
from foci.certificates.certifying import pose_again
from foci.certificates.check.witnesses import KINDS, proved_bound
from foci.methods.base import Evidence
from foci.methods.line import is_on_a_line
from foci.problem import posing
from foci.problem.problem import Count, Problem
from foci.spaces.objectives import OBJECTIVES
from foci.theory.guarantees import THEOREMS, Case, guarantee_for

ROWS = np.random.default_rng(0).normal(size=(12, 2))
BITS = np.eye(6)[:, :5]
RELEASED = Path(__file__).parents[1] / "certificates" / "released"


@dataclass(frozen=True, eq=False)
class WithCurfew(Problem):
    curfew: float | None = 22.0


def with_curfew(problem):
    return WithCurfew(**{each.name: getattr(problem, each.name) for each in fields(Problem)})


def pose_with_curfew(monkeypatch):
    monkeypatch.setattr(posing, "Problem", WithCurfew)


def method_of(kind):
    return kind(0.5) if kind is foci.PTAS else kind()


def test_a_condition_counts_once_it_is_asked_for_and_survives_reposing():
    posed = posing.pose(ROWS, 2, "kmeans", fixed=[0])
    problem = with_curfew(posed.problem)
    assert replace(problem, curfew=None).conditions == {"fixed"}
    assert problem.on_rows(np.arange(3), np.ones(3)).conditions == {"fixed", "curfew"}
    assert posing.on_points(replace(posed, problem=problem)).problem.conditions == {"fixed", "curfew"}


def test_what_k_means():
    assert posing.pose(ROWS, 2, None).problem.count is Count.EXACTLY
    assert posing.pose(ROWS, None, None, radius=0).problem.count is Count.AT_MOST
    unstated = posing.pose(ROWS, Count.UNSTATED, None)
    assert (unstated.problem.count, unstated.problem.conditions) == (Count.UNSTATED, set())
    assert unstated.with_k(3).problem.count is Count.EXACTLY


@pytest.mark.parametrize("kind", SCOPES)
@pytest.mark.parametrize("rows", [ROWS, ROWS[:, 0]], ids=["plane", "line"])
def test_every_method(kind, rows, monkeypatch):
    pose_with_curfew(monkeypatch)
    for objective in SCOPES[kind].objectives:
        with pytest.raises(ValueError, match="`curfew`"):
            foci.cluster(rows, 2, objective, method=method_of(kind))
        with pytest.raises(ValueError, match=r"`curfew`|needs all the rows"):
            foci.cluster(da.from_array(rows), 2, objective, method=method_of(kind))


def test_support_in_memory_is_not_support_elsewhere(monkeypatch):
    pose_with_curfew(monkeypatch)
    monkeypatch.setitem(SCOPES[foci.Gonzalez].conditions, "curfew", ("kcenter",))
    result = foci.cluster(ROWS, 2, "kcenter", method=foci.Gonzalez())
    assert result.guarantee is None
    with pytest.raises(ValueError, match="curfew"):
        result.certify()
    with pytest.raises(ValueError, match="With `curfew`, use Gonzalez"):
        foci.cluster(ROWS, 2, "kcenter")
    with pytest.raises(ValueError, match='goes with the objective "kcenter"'):
        foci.cluster(ROWS, 2, "kmeans", method=foci.Gonzalez())
    with pytest.raises(ValueError, match="Gonzalez with `curfew` needs all the rows"):
        foci.cluster(da.from_array(ROWS), 2, "kcenter", method=foci.Gonzalez())
    calls = {
        "evaluate": lambda objective: foci.evaluate(ROWS, objective, labels=result.labels),
        "sweep": lambda objective: foci.sweep(ROWS, [2, 3], objective, method=foci.Gonzalez()),
    }
    for name in CALL_CONDITIONS:
        for objective in OBJECTIVES:
            with pytest.raises(ValueError, match=f"{name} does not support `curfew`"):
                calls[name](objective)


@pytest.mark.parametrize("theorem", THEOREMS, ids=lambda theorem: theorem.name)
def test_every_theorem(theorem):
    means = foci.theory.centroid_candidates(BITS, 2)
    cases = [
        Case(posing.pose(BITS, 2, objective, candidates=candidates).problem, Evidence(True, 1), means)
        for objective in ("kmeans", "kmedian", "kcenter")
        for candidates in ("free", "points", means)
    ]
    case = next(filter(theorem.applies_to, cases))
    assert not theorem.applies_to(replace(case, problem=with_curfew(case.problem)))
    assert not theorem.applies_to(replace(case, problem=replace(case.problem, radius=1.0)))
    assert guarantee_for(with_curfew(case.problem), case.evidence, means) is None


@pytest.mark.parametrize("kind", KINDS)
def test_every_witness(kind):
    certificate = foci.load(RELEASED / f"{kind}_2.foci")
    rows = (np.arange(60.0).reshape(12, 5) ** 2 % 23)[:, :2]
    problem = pose_again(certificate.problem, rows, None).problem
    assert proved_bound(problem, certificate.witness) >= certificate.lower_bound * (1 - 1e-9)
    assert not KINDS[kind].speaks_of(with_curfew(problem))
    with pytest.raises(ValueError, match="curfew"):
        proved_bound(with_curfew(problem), certificate.witness)


def test_the_line_solver():
    problem = posing.pose(ROWS[:, 0], 2, "kmeans").problem
    assert is_on_a_line(problem)
    assert not is_on_a_line(with_curfew(problem))
