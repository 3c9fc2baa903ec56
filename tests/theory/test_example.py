import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tatti_paper.py"))


def test_exact_optimum_is_the_best_partition():
    points = np.random.default_rng(0).random((6, 3))
    costs = [
        sum(len(part) * part.var(axis=0).sum() for part in (points[np.equal(labels, label)] for label in set(labels)))
        for labels in product(range(3), repeat=6)
    ]
    assert EXAMPLE["exact_optimum"](points, 3) == pytest.approx(min(costs))


def test_tight_ratio_climbs_toward_three(capsys):
    EXAMPLE["show_tight_example"]()
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[3:]]
    ratios = [float(row[3]) for row in rows if row[0] == "2"]
    assert all(row[4] == "True" for row in rows)
    assert ratios == sorted(ratios) and 2.9 < ratios[-1] < 3


def test_measured_ratios_stay_within_their_guarantees(tmp_path, capsys):
    np.savetxt(tmp_path / "votes.csv", np.random.default_rng(0).choice(["y", "n"], (9, 8)), "%s", ",")
    EXAMPLE["show_real_data"](tmp_path / "votes.csv", False)
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith(("means", "free"))]
    assert len(rows) == 12
    assert all(1 <= float(row[-4]) <= float(row[-3]) for row in rows)
