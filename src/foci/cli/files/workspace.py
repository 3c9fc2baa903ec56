"""The private folder and database in which one command's files are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from foci._support.threads import thread_count
from foci.cli.files.stopping import cancellations


@dataclass(frozen=True)
class Workspace:
    folder: Path
    database: duckdb.DuckDBPyConnection
    _numbers: Iterator[int] = field(default_factory=count)

    def new_name(self) -> str:
        """A name for a table or a scratch file."""
        return f"t{next(self._numbers)}"

    def query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.database.execute(sql, parameters).fetchall()


@contextmanager
def open_workspace(threads: int | None = None) -> Iterator[Workspace]:
    with TemporaryDirectory(prefix="foci-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(folder, "spill")),
        }
        with duckdb.connect(config=settings | {"threads": threads or thread_count()}) as database:
            database.execute("SET enable_progress_bar = false")
            cancel = database.interrupt
            cancellations.append(cancel)
            try:
                yield Workspace(Path(folder), database)
            except duckdb.OutOfMemoryException as error:
                raise MemoryError(f"The table does not fit in memory. {str(error).splitlines()[0]}") from None
            except (RuntimeError, duckdb.InterruptException) as error:
                if "interrupted" in str(error).lower():  # how DuckDB passes on Ctrl-C
                    raise KeyboardInterrupt from None
                raise
            finally:
                cancellations.remove(cancel)
