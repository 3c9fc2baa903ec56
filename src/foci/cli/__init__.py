"""The `foci` command."""

import gc
import io
import sys


def main() -> None:
    from foci.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end the run
    try:
        app(prog_name="foci")
    finally:
        gc.freeze()  # or Python spends a tenth of a second collecting Numba's objects on its way out
