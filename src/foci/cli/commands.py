"""The commands. Each imports its work only when it runs, so that --help answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

import typer

from foci._support.text import printable
from foci.cli.files.options import ReadOptions
from foci.cli.messages import message_of
from foci.cli.options import AsJson, File, Given, Out, Outputs, Search, SweepSearch, Threads, with_option_groups

BAD_INPUT = 2
EXAMPLE_CREDIT = "Data: GeoNames (geonames.org), CC BY 4.0; the 3,000 most populous cities."

app = typer.Typer(
    help="Cluster a file by k-means, k-median or k-center, and say how good the answer is.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        typer.echo(f"foci: {printable(message_of(error))}", err=True)
        raise typer.Exit(BAD_INPUT) from None


@app.command()
@with_option_groups
def cluster(file: File, search: Search, reading: ReadOptions, outputs: Outputs) -> None:
    """Cluster the rows of a table, a distance matrix or a graph."""
    with _plain_errors():
        from foci.cli import runs

        runs.cluster(file, reading, search, outputs)


@app.command()
@with_option_groups
def sweep(file: File, search: SweepSearch, reading: ReadOptions, outputs: Outputs) -> None:
    """Cluster at many k, to help choose one."""
    with _plain_errors():
        from foci.cli import sweeping

        sweeping.sweep(file, reading, search, outputs)


@app.command()
@with_option_groups
def assign(
    file: File,
    saved: Annotated[Path, typer.Argument(metavar="RESULT", help="A file that --save wrote.")],
    reading: ReadOptions,
    out: Out = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Give new rows to the clusters of a saved result."""
    with _plain_errors():
        from foci.cli import assigning

        assigning.assign(file, saved, reading, out, threads, as_json)


@app.command()
@with_option_groups
def evaluate(file: File, given: Given, reading: ReadOptions, outputs: Outputs) -> None:
    """Cost a clustering made elsewhere, from its labels or its centres."""
    with _plain_errors():
        from foci.cli import runs

        runs.evaluate(file, reading, given, outputs)


@app.command()
@with_option_groups
def verify(
    file: File,
    certificate: Annotated[
        Path, typer.Argument(metavar="CERTIFICATE", help="A file that --certificate or --save wrote.")
    ],
    reading: ReadOptions,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Recheck a certificate against the data, read with the same options as when it was made."""
    with _plain_errors():
        from foci.cli import runs

        runs.verify(file, certificate, reading, threads, as_json)


@app.command()
@with_option_groups
def example(outputs: Outputs, k: Annotated[int, typer.Option("-k", metavar="K", help="How many hubs.")] = 10) -> None:
    """Place hubs among the world's largest cities, so that people are near one."""
    import shlex

    with as_file(files("foci") / "data" / "cities.csv") as path:
        command = f"foci cluster {shlex.quote(str(path))} -k {k} --id city --weights population"
        typer.echo(f"$ {command}\n{EXAMPLE_CREDIT}\n", err=outputs.as_json)
        with _plain_errors():
            from foci.cli import runs

            runs.cluster(path, ReadOptions(id="city", weights="population"), Search(k=k), outputs)
