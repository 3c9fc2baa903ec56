"""Rules of the source that no linter knows."""

import ast
import doctest
import inspect
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import foci
import foci.sklearn

SOURCE = Path(foci.__file__).parent
PUBLIC = {name: getattr(foci, name) for name in foci.__all__}
PUBLIC |= {f"theory.{name}": getattr(foci.theory, name) for name in foci.theory.__all__}
PUBLIC |= {f"sklearn.{name}": getattr(foci.sklearn, name) for name in foci.sklearn.__all__}


def test_no_class_name_means_two_things():
    nodes = (node for path in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_have_examples_that_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ">>>" in inspect.getdoc(PUBLIC[name])
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, module=False, globs={"np": np, "foci": foci}):
        assert not runner.run(example).failed
