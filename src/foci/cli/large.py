"""`foci cluster` for an input that is read in blocks, here or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import foci
from foci._support.extras import require
from foci.cli.answer import Answer, Placement
from foci.cli.files.large import input_files, read_in_blocks
from foci.cli.files.source import Source
from foci.cli.files.writing import check_outputs
from foci.cli.options import Outputs, Search
from foci.spaces.inputs.large import not_in_blocks


@contextmanager
def solved_in_blocks(
    source: Source, search: Search, method: Any, outputs: Outputs, notes: list[str]
) -> Iterator[Answer]:
    """The answer, which can label its rows for as long as the context lasts."""
    unsupported = {
        "--fixed": search.fixed,
        "--candidates, as a column or a file,": search.candidates not in (None, "free", "points"),
        "--certify": outputs.certify,
        "--report": outputs.report,
        "--scale": source.options.scale,
    }
    for option, is_given in unsupported.items():
        if is_given:
            raise not_in_blocks(option)
    check_outputs(outputs.files(), input_files(source.path))
    with _connected(search.scheduler, search.threads):
        dataset, weights = read_in_blocks(source, search.scheduler is not None)
        result = foci.cluster(
            dataset.space, search.k, search.objective, radius=search.radius, method=method, seed=search.seed,
            time_limit=search.time_limit, threads=search.threads, candidates=search.candidates, weights=weights,
        )  # fmt: skip
        # Of the weights, the summary tells only their total.
        dataset = dataset if weights is None else replace(dataset, weights=result.table()["weight"])
        yield Answer(source, Placement(dataset), result, notes)


@contextmanager
def _connected(address: str | None, threads: int | None) -> Iterator[None]:
    if address is None:
        yield
        return
    if threads is not None:
        raise ValueError("--threads does not apply with --scheduler. Start the workers with --nthreads.")
    require("distributed", "--scheduler", "dask")
    from distributed import Client, KilledWorker

    with Client(address) as client:
        if not client.nthreads():
            raise ValueError(f"The scheduler at {address} has no workers. Start some with: dask worker {address}")
        try:
            yield
        except KilledWorker:
            raise OSError("Workers kept dying on one chunk. Give them more memory, or see their logs.") from None
