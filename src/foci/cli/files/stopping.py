"""What a signal handler must do besides raising an exception. This module loads nothing, so --help stays quick."""

from collections.abc import Callable

# An exception does not stop DuckDB's threads, and a query waits for them. Each open database has its interrupt here.
cancellations: list[Callable[[], object]] = []
