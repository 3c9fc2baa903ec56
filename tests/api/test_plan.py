"""What `Result.plan` says when stages have nothing to do."""

import numpy as np
import pytest

import foci

X = np.random.default_rng(0).normal(size=(3000, 4))


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_stages_that_did_no_work_are_not_claimed(objective):
    assert "time limit" in foci.cluster(X, 20, objective, time_limit=0).plan[-1]
    assert "time limit" not in foci.cluster(X, 20, objective).plan[-1]
    (only_stage,) = foci.cluster(X, 2, objective, fixed=[0, 1]).plan
    assert "fixed centres" in only_stage
