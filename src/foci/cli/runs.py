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
from foci._support.extras import require
from foci._support.threads import checked_threads
from foci.api.loading import load_certificate
from foci.cli import summary
from foci.cli.answer import Answer, Placement
from foci.cli.files.array_files import is_read_in_blocks
from foci.cli.files.labelled import write_labelled
from foci.cli.files.options import ReadOptions
from foci.cli.files.reading import read_dataset
from foci.cli.files.references import read_labels
from foci.cli.files.sites import Sites, read_sites
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.workspace import open_workspace
from foci.cli.files.writing import check_outputs, check_table_format, distinct_names, write_table
from foci.cli.messages import in_command_words, message_of
from foci.cli.options import Given, Outputs, Search

PLACES = ("free", "points")


def cluster(file: Path, reading: ReadOptions, search: Search, outputs: Outputs) -> None:
    if (search.k is None) == (search.radius is None):
        raise ValueError("Give either the number of clusters, as -k 5, or a distance to cover, as --radius 300.")
    method = method_named(search.method, search.effort, search.eps)
    check_request(outputs, [file, reading.weights, search.candidates, search.fixed])
    with open_workspace(checked_threads(search.threads)) as workspace, noting_warnings() as notes:
        source = Source(file, reading, workspace)
        if search.in_memory and (search.scheduler is not None or source.suffix != ".npy"):
            raise ValueError("--in-memory is for a .npy file, without --scheduler. Leave it out.")
        if search.scheduler is not None or (not search.in_memory and is_read_in_blocks(source)):
            from foci.cli.large import solved_in_blocks

            with solved_in_blocks(source, search, method, outputs, notes) as answer:
                return deliver(answer, outputs, search.threads)
        placement = read_problem(source, search.candidates, search.fixed, {})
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
        deliver(Answer(source, placement, result, notes), outputs, search.threads)


def evaluate(file: Path, reading: ReadOptions, given: Given, outputs: Outputs) -> None:
    if (given.labels is None) == (given.centers is None):
        raise ValueError("Give the clustering either as --labels or as --centers.")
    check_request(outputs, [file, reading.weights, given.candidates, given.fixed, given.labels, given.centers])
    with open_workspace(checked_threads(given.threads)) as workspace, noting_warnings() as notes:
        source = Source(file, reading, workspace)
        claims = {given.labels: "labels"} if given.labels else {str(given.centers): "centres"}
        placement = read_problem(source, given.candidates, given.fixed, claims)
        dataset = placement.dataset
        labels = cluster_names = None
        if given.labels:
            labels, cluster_names, placement.labels_origin = read_labels(source, dataset, given.labels)
        if given.centers:
            known = [placement.site_names] if dataset.sites else [placement.site_names, dataset.points]
            placement.given = read_sites(source, dataset, given.centers, "--centers", known)
        result = foci.evaluate(
            placement.dataset.space,
            given.objective,
            centers=placement.given and placement.argument(placement.given),
            labels=labels,
            threads=given.threads,
            **placement.arguments(),
        )
        answer = Answer(source, placement, result, notes, cluster_names)
        if given.centers and isinstance(placement.candidates, Sites):
            answer.best = _best_from_candidates(answer, placement.candidates, given.threads)
        deliver(answer, outputs, given.threads)


def _best_from_candidates(answer: Answer, candidates: Sites, threads: int | None) -> Answer | None:
    """As many centres as were given, or all the candidates if those are fewer."""
    result = answer.result
    placement = replace(answer.placement, given=None)
    k = min(result.k, max(len(candidates.indices), result.n_fixed))
    try:
        best = foci.cluster(placement.dataset.space, k, result.objective, threads=threads, **placement.arguments())
    except ValueError as error:
        answer.notes.append(f"No choice from the candidates stands beside it. {message_of(error)}")
        return None
    return Answer(answer.source, placement, best, [])


def verify(file: Path, path: Path, reading: ReadOptions, threads: int | None, as_json: bool) -> None:
    certificate = load_certificate(path)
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


def method_named(name: str, effort: float | None, eps: float | None) -> Any:
    for option, value, owner in (("--effort", effort, "auto"), ("--eps", eps, "ptas")):
        if value is not None and name != owner:
            raise ValueError(f"{option} applies to --method {owner} alone, not to {name}.")
    if name == "auto":
        return foci.Auto() if effort is None else foci.Auto(effort)
    if name == "ptas":
        return foci.PTAS(0.1 if eps is None else eps)
    if swap := re.fullmatch(r"swap(\d*)", name):
        return foci.Swap(int(swap[1] or 1))
    if name not in ("gonzalez", "lloyd", "exact"):
        raise ValueError(
            f"Unknown method {name!r}. Choose auto, gonzalez, lloyd, swap, swap2 for swaps of pairs, exact or ptas."
        )
    return getattr(foci, name.title())()


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """The library's warnings become notes of the summary."""
    notes: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: notes.append(in_command_words(str(message)))
        yield notes


def check_request(outputs: Outputs, inputs: list[Path | str | None]) -> None:
    if outputs.certify is not None and not 0 < outputs.certify < np.inf:
        raise ValueError(f"--certify takes a positive number of seconds, not {outputs.certify:g}.")
    if outputs.certificate and outputs.certify is None:
        raise ValueError("--certificate saves a proof, so it needs --certify SECONDS to find one.")
    check_outputs(outputs.files(), [Path(path) for path in inputs if path])
    for option, path in outputs.files().items():
        if option in ("--out", "--centers-out"):
            check_table_format(option, path)
    if outputs.report:
        require("matplotlib", "--report", extra="plot")
        if outputs.report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"--report {outputs.report}: the name must end in .html.")


def read_problem(source: Source, candidates: str | None, fixed: str | None, claims: dict[str, str]) -> Placement:
    listed = None if candidates in PLACES else candidates
    claims = claims | {name: role for name, role in ((listed, "candidates"), (fixed, "fixed")) if name}
    dataset = read_dataset(source, claims)
    if dataset.space.ids is None and (listed or dataset.space.metric == "precomputed"):
        dataset.space.ids = dataset.points.all()  # for messages about points that no candidate reaches
    placement = Placement(dataset, candidates or "auto")
    if listed:
        placement.candidates = read_sites(source, dataset, listed, "--candidates", [dataset.sites or dataset.points])
    if fixed:
        placement.fixed = read_sites(source, dataset, fixed, "--fixed", [placement.site_names])
    return placement


def deliver(answer: Answer, outputs: Outputs, threads: int | None) -> None:
    _write_tables(answer, outputs)  # first, so that they are there if a long proof is interrupted
    if outputs.certify is not None:
        certificate = answer.result.certify(outputs.certify, threads=threads)
        if outputs.certificate:
            certificate.save(outputs.certificate)
    if outputs.save:
        answer.result.save(outputs.save)
    if outputs.report:
        from foci.cli.report import write_report

        write_report(outputs.report, answer)
    if outputs.as_json:
        summary.print_json(answer)
    else:
        summary.print_summary(answer, list(outputs.files().values()))


def _write_tables(answer: Answer, outputs: Outputs) -> None:
    workspace, rows = answer.source.workspace, answer.dataset.rows
    if outputs.out:
        write_labelled(outputs.out, rows, answer.result._rows.parts(), answer.center_names, answer.cluster_names)
    if outputs.centers_out:
        # The features keep their names, so that the file can be given back as --fixed.
        features = answer.center_features
        names = distinct_names([*(name for name, _ in features), *answer.clusters])
        titles = names[len(features) :] + names[: len(features)]
        columns = [*answer.clusters.values(), *(values for _, values in features)]
        write_table(outputs.centers_out, [Table.of(workspace, titles, columns)], rows)
