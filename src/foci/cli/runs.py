"""What each command does: read, solve, write, tell."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci.api import checked_threads
from foci.cli import summary
from foci.cli.answer import Answer, Placement
from foci.cli.options import Given, Outputs, Search
from foci.files.options import ReadOptions
from foci.files.reading import read_dataset
from foci.files.references import read_labels, read_sites
from foci.files.source import Source
from foci.files.table import Table
from foci.files.workspace import open_workspace
from foci.files.writing import check_outputs, check_table_format, distinct_names, write_table

PLACES = ("free", "points")


def cluster(file: Path, reading: ReadOptions, search: Search, outputs: Outputs) -> None:
    if (search.k is None) == (search.radius is None):
        raise ValueError("Give either the number of clusters, as -k 5, or a distance to cover, as --radius 300.")
    method = _method(search.method, search.effort)
    _check_outputs(outputs, [file, reading.weights, search.candidates, search.fixed])
    with open_workspace(checked_threads(search.threads)) as workspace, _noting_warnings() as notes:
        source = Source(file, reading, workspace)
        placement = _read(source, search.candidates, search.fixed, {})
        result = foci.cluster(
            placement.dataset.space,
            search.k,
            search.objective,
            radius=search.radius,
            method=method,
            seed=search.seed,
            time_limit=search.time_limit,
            threads=search.threads,
            **placement.arguments(),
        )
        if search.radius is not None and outputs.certify:
            notes.append(f"The proof is about the radius that {result.k} centres need, not about the fewest centres.")
        _deliver(Answer(source, placement, result, notes), outputs, search.threads)


def evaluate(file: Path, reading: ReadOptions, given: Given, outputs: Outputs) -> None:
    if (given.labels is None) == (given.centers is None):
        raise ValueError("Give the clustering either as --labels or as --centers.")
    _check_outputs(outputs, [file, reading.weights, given.candidates, given.fixed, given.labels, given.centers])
    with open_workspace(checked_threads(given.threads)) as workspace, _noting_warnings() as notes:
        source = Source(file, reading, workspace)
        claims = {given.labels: "labels"} if given.labels else {str(given.centers): "centres"}
        placement = _read(source, given.candidates, given.fixed, claims)
        labels, cluster_names = read_labels(source, placement.dataset, given.labels) if given.labels else (None, None)
        if given.centers:
            placement.given = read_sites(source, placement.dataset, given.centers, "--centers", placement.sites.names)
        result = foci.evaluate(
            placement.dataset.space,
            given.objective,
            centers=placement.given and placement.argument(placement.given),
            labels=labels,
            threads=given.threads,
            **placement.arguments(),
        )
        _deliver(Answer(source, placement, result, notes, cluster_names), outputs, given.threads)


def verify(file: Path, path: Path, reading: ReadOptions, threads: int | None, as_json: bool) -> None:
    certificate = foci.load(path)
    with open_workspace(checked_threads(threads)) as workspace:
        source = Source(file, reading, workspace)
        dataset = read_dataset(source, {})
        try:
            bound = foci.verify(dataset.space, certificate, weights=dataset.weights, threads=threads)
        except ValueError as error:
            raise ValueError(
                f"Not verified. {error} Read the file with the options that made the certificate, "
                "and --exclude any column that gave labels, candidates or fixed centres."
            ) from None
        summary.print_verified(source, dataset, replace(certificate, lower_bound=bound), as_json)


def _method(name: str, effort: float | None) -> Any:
    if name == "auto":
        return foci.Auto() if effort is None else foci.Auto(effort)
    if effort is not None:
        raise ValueError(f"--effort applies to --method auto alone, not to {name}.")
    if swap := re.fullmatch(r"swap(\d*)", name):
        return foci.Swap(int(swap[1] or 1))
    if name not in ("gonzalez", "lloyd"):
        raise ValueError(f"Unknown method {name!r}. Choose auto, gonzalez, lloyd, swap, or swap2 for swaps of pairs.")
    return foci.Gonzalez() if name == "gonzalez" else foci.Lloyd()


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """The library's warnings become notes of the summary."""
    notes: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: notes.append(str(message))
        yield notes


def _check_outputs(outputs: Outputs, inputs: list[Path | str | None]) -> None:
    if outputs.certify is not None and not 0 < outputs.certify < np.inf:
        raise ValueError(f"--certify takes a positive number of seconds, not {outputs.certify:g}.")
    if outputs.certificate and outputs.certify is None:
        raise ValueError("--certificate saves a proof, so it needs --certify SECONDS to find one.")
    check_outputs(outputs.files(), [Path(path) for path in inputs if path])
    for option, path in outputs.files().items():
        if option != "--certificate":
            check_table_format(option, path)


def _read(source: Source, candidates: str | None, fixed: str | None, claims: dict[str, str]) -> Placement:
    listed = None if candidates in PLACES else candidates
    claims = claims | {name: role for name, role in ((listed, "candidates"), (fixed, "fixed")) if name}
    dataset = read_dataset(source, claims)
    placement = Placement(dataset, candidates or "auto")
    if listed:
        placement.candidates = read_sites(source, dataset, listed, "--candidates", dataset.sites or dataset.points)
    if fixed:
        placement.fixed = read_sites(source, dataset, fixed, "--fixed", placement.sites.names)
    return placement


def _deliver(answer: Answer, outputs: Outputs, threads: int | None) -> None:
    _write_tables(answer, outputs)  # first, so that they are there if a long proof is interrupted
    if outputs.certify is not None:
        answer.certificate = answer.result.certify(outputs.certify, threads=threads)
        if outputs.certificate:
            answer.certificate.save(outputs.certificate)
    if outputs.as_json:
        summary.print_json(answer)
    else:
        summary.print_summary(answer, list(outputs.files().values()))


def _write_tables(answer: Answer, outputs: Outputs) -> None:
    workspace, rows, result = answer.source.workspace, answer.dataset.rows, answer.result
    if outputs.out:
        added = {"cluster": answer.clusters["cluster"][result.labels] if answer.cluster_names else result.labels}
        if answer.center_names:
            # A row of weight 0 that reaches no centre has the label -1.
            added["center"] = np.array([*answer.center_names, None], object)[result.labels]
        added["distance"] = result.distances
        write_table(outputs.out, [rows, Table.of(workspace, list(added), list(added.values()))], rows)
    if outputs.centers_out:
        # The features keep their names, so that the file can be given back as --fixed.
        features = answer.center_features
        names = distinct_names([*(name for name, _ in features), *answer.clusters])
        names = names[len(features) :] + names[: len(features)]
        columns = [*answer.clusters.values(), *(values for _, values in features)]
        write_table(outputs.centers_out, [Table.of(workspace, names, columns)], rows)
