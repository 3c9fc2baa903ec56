"""The `foci` command."""

import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from foci.cli.files.stopping import cancellations

_RETRY_SECONDS = 0.2


def main() -> None:
    from foci.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end the run
    try:
        with _cleaning_up_when_stopped():
            app(prog_name="foci")
    finally:
        # Freezing spares a tenth of a second of collecting Numba's objects, but one DuckDB reports its own as leaked.
        if getattr(sys.modules.get("duckdb"), "__version__", None) != "2.0.0":
            gc.freeze()


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind as Ctrl-C does, which removes scratch files and drafts, and then end the process."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        if not received:
            received.append(number)
            # Libraries swallow an interrupt in places, as DuckDB does while it imports pandas, so it is repeated.
            signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS, _RETRY_SECONDS)
        if sys.exception() is None:  # or it would cut a clean-up short
            for cancel in cancellations:
                cancel()
            raise KeyboardInterrupt

    stopping = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    caught = [number for number in stopping if signal.getsignal(number) == signal.SIG_DFL]  # nohup ignores SIGHUP
    for number in caught:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
