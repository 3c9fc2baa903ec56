"""A progress bar on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from foci._support.budget import Reporter

_PATIENCE = 1.0  # seconds before a bar appears by itself


@contextmanager
def progress_bar(progress: bool | None) -> Iterator[Reporter | None]:
    """True shows it at once and False never. None shows it on a terminal, once the run proves long."""
    if progress is not None and not isinstance(progress, bool):
        raise TypeError(f"`progress` is True, False or None, not {progress!r}.")
    if not (progress or (progress is None and sys.stderr is not None and sys.stderr.isatty())):
        yield None
        return
    appears_at = time.monotonic() + (0 if progress else _PATIENCE)
    bar: Any = None
    with ExitStack() as shown:

        def report(stage: str, done: float, total: float | None) -> None:
            nonlocal bar
            if bar is None and time.monotonic() >= appears_at:
                bar = shown.enter_context(_new_bar(vanishes=progress is None))
                bar.add_task(stage)
            if bar is not None:
                bar.tasks[0].total = total  # `update` cannot make a total unknown again
                bar.update(bar.task_ids[0], description=stage, completed=done)

        yield report


def _new_bar(vanishes: bool) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=vanishes, redirect_stdout=False)
