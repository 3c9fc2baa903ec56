"""The command's process, as it is stopped and as it ends."""

import os
import signal
import subprocess
import sys

import pytest

BUSY = """
import sys
from pathlib import Path
from foci.cli import commands, main
from foci.cli.files.workspace import open_workspace
from foci._support.archive import replacing

def app(prog_name):
    with open_workspace(2) as workspace, replacing("out.csv") as draft:
        (workspace.folder / "copy").write_text("private")
        workspace.query("SELECT ?", "DuckDB imports what it needs")
        print("busy", flush=True)
        if sys.argv[1] == "swallowed":
            try:
                sys.stdin.read()
            except KeyboardInterrupt:
                pass
        workspace.query("COPY (SELECT sum(hash(range)) FROM range(10_000_000_000_000)) TO ?", str(draft))

commands.app = app
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
@pytest.mark.parametrize(("name", "place"), [("SIGTERM", "duckdb"), ("SIGHUP", "swallowed")])
def test_a_signal_leaves_nothing_behind(tmp_path, name, place):
    number = getattr(signal, name)
    with subprocess.Popen(
        [sys.executable, "-c", BUSY, place],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"busy\n"
            assert len(os.listdir(tmp_path)) == 2
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(number)
            assert process.wait(30) == -number
        finally:
            process.kill()
        assert process.stderr.read() == b""
    assert os.listdir(tmp_path) == []


def test_nothing_is_printed_on_the_way_out(foci):
    command = [sys.executable, "-m", "foci", "cluster", "line.csv", "-k", "2", "--columns", "z"]
    assert len(subprocess.run(command, capture_output=True).stderr.splitlines()) == 1
