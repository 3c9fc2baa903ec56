"""The disk cache never runs other code than the kernel's own. Tiny kernels, in a copy of the package, try it."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from foci.kernels import sources

KERNELS = Path(sources.__file__).parent
TINY = """
from typing import NamedTuple
from numba.extending import overload
from foci.kernels.compile import BARE, kernel
from .deep import scale

class Adding(NamedTuple):
    value: int

class Squaring(NamedTuple):
    value: int

def combine(row): ...

@overload(combine, jit_options=BARE)
def _(row):
    if row.instance_class is Adding:
        return lambda row: row.value + row.value
    return lambda row: row.value * row.value

@kernel
def measure(row):
    return combine(row) * scale.FACTOR
"""
IMPORT = "from foci.kernels.tiny import *\n"
BOTH = IMPORT + "print(measure(Adding(5)), measure(Squaring(5)), len(measure.stats.cache_hits))"


class Installation:
    def __init__(self, root):
        self.root, self.kernels = root, root / "foci" / "kernels"
        (self.kernels / "deep").mkdir(parents=True)
        for name in ("__init__", "cache", "compile", "sources"):
            shutil.copy(KERNELS / f"{name}.py", self.kernels)
        (root / "foci" / "__init__.py").touch()
        self.write("deep/__init__", "")
        self.write("deep/scale", "FACTOR = 1")
        self.write("tiny", TINY)

    def write(self, module, text):
        (self.kernels / f"{module}.py").write_text(text)

    def start(self, code, **variables):
        environment = {**os.environ, "PYTHONPATH": str(self.root), "NUMBA_CACHE_DIR": str(self.root / "cache")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, "-c", code]
        return subprocess.Popen(command, env=environment | variables, stdout=subprocess.PIPE, text=True)

    def run(self, code=BOTH, **variables):
        return printed_by(self.start(code, **variables))

    def entries(self):
        return sorted(path for path in (self.root / "cache").rglob("*") if path.is_file())


def printed_by(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return output.strip()


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_racing_first_runs_leave_one_whole_entry_for_each_signature(installed):
    racers = [installed.start(f"{IMPORT}print(measure({row}(5)))") for row in ("Adding", "Squaring", "Adding")]
    assert [printed_by(racer) for racer in racers] == ["10", "25", "10"]
    assert len(installed.entries()) == 2
    assert installed.run() == "10 25 2"


def test_damaged_emptied_and_swapped_entries_are_compiled_and_written_again(installed):
    assert installed.run() == "10 25 0"
    first, second = installed.entries()
    one, other = first.read_bytes(), second.read_bytes()
    flipped = bytearray(one)
    flipped[len(one) // 4] ^= 1
    for contents in [(other, one), (flipped, other[:-1]), (b"", b"")]:
        first.write_bytes(contents[0])
        second.write_bytes(contents[1])
        assert installed.run() == "10 25 0"
    assert installed.run() == "10 25 2"


def test_an_upgrade_whose_write_fails_leaves_no_old_code_in_use(installed):
    pytest.importorskip("resource")
    assert installed.run() == "10 25 0"
    installed.write("deep/scale", "FACTOR = 100")
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    assert installed.run(full_disk + BOTH, PYTHONDONTWRITEBYTECODE="1") == "1000 2500 0"
    assert installed.entries() == []
    assert installed.run() == "1000 2500 0"


def test_an_upgrade_under_a_running_process_does_not_file_old_code_as_new(installed):
    upgrade = "from foci.kernels.deep import scale; open(scale.__file__, 'w').write('FACTOR = 100')\n"
    assert installed.run(upgrade + BOTH) == "10 25 0"
    assert installed.run() == "1000 2500 0"


def test_stale_bytecode_does_not_file_old_code_as_new(installed):
    scale = installed.kernels / "deep" / "scale.py"
    installed.run("import foci.kernels.deep.scale")
    before = scale.stat()
    scale.write_text("FACTOR = 2")
    os.utime(scale, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert installed.run() == "10 25 0"  # Python itself has not noticed
    shutil.rmtree(scale.parent / "__pycache__")
    assert installed.run() == "20 50 0"


def test_other_settings_get_entries_of_their_own_and_other_versions_replace_them(installed):
    assert installed.run() == "10 25 0"
    assert installed.run(NUMBA_BOUNDSCHECK="1") == "10 25 0"
    assert installed.run(NUMBA_NUM_THREADS="1") == "10 25 2"
    assert len(installed.entries()) == 4
    assert installed.run("import numba; numba.__version__ += '.1'\n" + BOTH) == "10 25 0"
    assert len(installed.entries()) == 2


def test_named_tuples_of_one_name_and_shape_keep_their_own_entries(installed):
    installed.write("twin", "from typing import NamedTuple\nclass Adding(NamedTuple):\n    value: int")
    assert installed.run(IMPORT + "print(measure(Adding(5)))") == "10"
    assert installed.run(IMPORT + "from foci.kernels.twin import Adding; print(measure(Adding(5)))") == "25"


def test_closures_compiled_in_different_processes_keep_their_own_code(installed):
    too_long_to_inline = "\n        ".join(f"value += np.sin(value) > {bar}" for bar in range(2, 42))
    closures = f"""
import numpy as np
from numba import njit
from foci.kernels.compile import BARE, kernel

def times(factor):
    def multiply(value):
        {too_long_to_inline}
        return value * factor
    return njit(**BARE)(multiply)

twice, thrice = times(2), times(3)

@kernel
def doubled(value):
    return twice(twice(value))

@kernel
def tripled(value):
    return thrice(thrice(value))
"""
    installed.write("closures", closures)
    calls = ["doubled(5)", "tripled(5)", "doubled(5), tripled(5)"]
    outputs = [installed.run(f"from foci.kernels.closures import *; print({call})") for call in calls]
    assert outputs == ["20", "45", "20 45"]


def test_every_form_of_import_is_followed(installed):
    forms = [
        "import foci.kernels.deep.scale",
        "import os, foci.kernels.deep.scale as scale",
        "from foci.kernels.deep import (\n    scale as other,\n)",
        "from foci.kernels.deep.scale import *",
        "from . import scale",
        "from ..deep.scale import FACTOR",
        "from .. import tiny",
        "def later():\n    from .scale import FACTOR",
        "import os",
    ]
    for number, form in enumerate(forms):
        installed.write(f"deep/form{number}", form)
    code = f"""
from foci.kernels.sources import digest_of
print(*(digest_of(f"foci.kernels.deep.form{{number}}") for number in range({len(forms)})))
"""
    before = installed.run(code).split()
    installed.write("deep/scale", "FACTOR = 100")
    after = installed.run(code).split()
    assert [form for form, old, new in zip(forms, before, after, strict=True) if old == new] == ["import os"]


def test_kernels_take_nothing_but_annotations_from_files_that_the_digest_leaves_out():
    for module, file in sources.FILES.items():
        package = module if file.path.stem == "__init__" else module.rpartition(".")[0]
        for name in sources._imports(compile(file.path.read_bytes(), module, "exec"), package):
            if name.startswith("foci.") and not name.startswith("foci.kernels"):
                assert name.removeprefix("foci._support.arrays") in ("", ".Array", ".Floats", ".Ints", ".Labels"), (
                    module
                )


def test_no_two_named_tuples_of_the_kernels_share_a_name():
    """Within one process, Numba's dispatcher knows them by their names and fields alone."""
    trees = [ast.parse(file.path.read_bytes()) for file in sources.FILES.values()]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert len(names) == len(set(names))
