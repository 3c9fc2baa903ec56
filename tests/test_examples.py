import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("depots", "3 fixed, 5 new"),
        ("cover_cities", "km, the largest distance"),
        ("diverse_molecules", "at most 2 times the optimum"),
        ("spellings", "albuquerque, cincinnati, massachusetts, mississippi, ouagadougou, reykjavik, schenectady"),
    ],
)
def test_an_example_runs(name, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert expected in capsys.readouterr().out


def test_the_picture_of_the_objectives_is_drawn(monkeypatch, tmp_path):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["six_objectives", str(tmp_path / "picture.png")])
    assert len(runpy.run_path(str(EXAMPLES / "six_objectives.py"))["figure"].axes) == 6
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
