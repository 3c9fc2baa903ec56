"""Telling an answer: to a person, or as JSON."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foci._support.display import number
from foci._support.text import counted, listed, printable
from foci.cli.answer import Answer
from foci.cli.files.dataset import Dataset
from foci.cli.files.selection import describe
from foci.cli.files.source import Source
from foci.results import wording

if TYPE_CHECKING:
    from foci.api.sweeping import Sweep
    from foci.certificates.certificate import Certificate

MOST_CLUSTERS = 30
MOST_FEATURES = 8
MOST_SITES = 6
_WIDTH_OFF_TERMINAL = 120  # characters, as are the next two
_LONGEST_NAME = 40
_COLUMN_GAP = 2


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_OFF_TERMINAL
    return console


def _show(table: Table) -> None:
    """Without the spaces that pad each line, which would follow the summary into any file or message."""
    console = _console()
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


def print_lines(lines: list[tuple[str, str]]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for title, text in lines:
        grid.add_row(title, Text(printable(text)))
    _show(grid)


def print_summary(answer: Answer, written: list[Path]) -> None:
    if answer.sweep:
        _print_costs(answer)
        print_lines(result_lines(answer))
    else:
        print_lines(opening_lines(answer) + result_lines(answer))
    _print_clusters(answer)
    print_lines(note_lines(answer, written))


def opening_lines(answer: Answer) -> list[tuple[str, str]]:
    """All that was decided about the input."""
    return reading_lines(answer.source, answer.dataset) + placement_lines(answer)


def note_lines(answer: Answer, written: list[Path]) -> list[tuple[str, str]]:
    notes = [("Note", note) for note in answer.dataset.notes + answer.notes]
    return notes + ([("Wrote", listed(written))] if written else [])


def print_sweep(answer: Answer, written: list[Path]) -> None:
    _print_costs(answer)
    print_lines(note_lines(answer, written))


def sweep_lines(answer: Answer) -> list[tuple[str, str]]:
    sweep, objective = answer.sweep, answer.result._objective
    assert sweep is not None
    return [
        ("Sweep", f"{objective.title}, {answer.result.metric} distance; the cost is the {objective.wording}"),
        ("Suggested", f"{sweep.suggested or 'None'}. {sweep.reason}"),
    ]


def _print_costs(answer: Answer) -> None:
    assert answer.sweep is not None
    print_lines(opening_lines(answer) + sweep_lines(answer))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    columns = answer.sweep.table()
    for name in columns:
        table.add_column(name, justify="right")
    for k, cost, silhouette, *sizes in zip(*columns.values(), strict=True):
        table.add_row(str(k), number(cost), "" if math.isnan(silhouette) else f"{silhouette:.3f}", *map(number, sizes))
    _show(table)


def print_verified(source: Source, dataset: Dataset, certificate: Certificate, as_json: bool) -> None:
    problem = certificate.problem
    if as_json:
        posed = {"objective": problem.objective, "metric": problem.metric, "k": problem.k, "problem": str(problem)}
        print(json.dumps({"verified": True, **posed, "cost": certificate.cost, **_proof(certificate)}))
    else:
        cost = number(certificate.cost, wording.COST_DIGITS)
        lines = [("Problem", str(problem)), ("Cost", cost), ("Verified", wording.claim(certificate))]
        print_lines(reading_lines(source, dataset) + lines)


def _proof(certificate: Certificate) -> dict[str, Any]:
    return {"lower_bound": certificate.lower_bound, "gap": certificate.gap, "optimal": certificate.optimal}


def reading_lines(source: Source, dataset: Dataset) -> list[tuple[str, str]]:
    lines = {"Read": f"{source}: {dataset.description}"}
    if dataset.selection and dataset.selected_from:
        lines |= describe(dataset.selected_from, dataset.selection)
    if dataset.scaling:
        lines["Scaled"] = "distances are in standard deviations, centres in the file's units"
    if dataset.weights is not None:
        lines["Weights"] = f"{dataset.weights_origin or source.options.weights}, {number(dataset.weights.sum())} in all"
    return list(lines.items())


def placement_lines(answer: Answer) -> list[tuple[str, str]]:
    """Where centres could lie, and what was given. A proof speaks of no other places."""
    placement = answer.placement
    lines = [("Candidates", _candidates_in_words(answer))] if answer.result.has_centers else []
    for title, sites in (("Fixed", placement.fixed), ("Centres", placement.given)):
        if sites:
            lines.append((title, f"{len(sites.indices):,} {sites.origin}"))
    if placement.labels_origin:
        lines.append(("Labels", placement.labels_origin))
    return lines


def _candidates_in_words(answer: Answer) -> str:
    candidates, dataset = answer.placement.candidates, answer.dataset
    if not isinstance(candidates, str):
        return f"{len(candidates.indices):,} {candidates.origin}"
    if answer.result.center_indices is None:
        return "anywhere: centres are free"
    if dataset.sites is None:
        return "every point" if dataset.weights is None or dataset.weights.all() else "every point, of any weight"
    n_sites = len(dataset.sites.table)
    shown = ", ".join(dataset.sites.at(np.arange(min(n_sites, MOST_SITES))))
    return f"{counted(n_sites, 'site')}: {shown}{', ...' if n_sites > MOST_SITES else ''}"


def result_lines(answer: Answer) -> list[tuple[str, str]]:
    lines = wording.as_lines(answer.result)
    if answer.best:
        lines.append(("Best found", _comparison(answer.best, answer.result.cost)))
    return lines


def _comparison(best: Answer, given_cost: float) -> str:
    cost = best.result.cost
    change = "the same"
    if cost != given_cost:
        share = f"{abs(cost / given_cost - 1):.1%} " if given_cost else ""
        change = f"{share}{'less' if cost < given_cost else 'more'}"
    centers = f"{counted(best.result.k, 'centre')} from the candidates"
    return f"{number(cost, wording.COST_DIGITS)} ({change}) with {centers}: {listed(best.center_names or [])}"


def _print_clusters(answer: Answer) -> None:
    """As many of the centres' features as fit beside the clusters' own columns."""
    result = answer.result
    columns = list(answer.clusters.items())
    n_features = result._schema.width if result._centers.is_narrow else len(answer.center_features)
    if n_features <= MOST_FEATURES:
        columns += answer.center_features
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    texts: list[list[str]] = []
    width_left = _console().width
    for name, values in columns:
        is_text = values.dtype.kind in "OU"
        shown = values[:MOST_CLUSTERS].tolist()
        cells = [printable(value)[:_LONGEST_NAME] if is_text else number(value, 5) for value in shown]
        if name == "center" and is_text:
            name = f"center ({answer.placement.site_names.title})"
        title = printable(name)
        width_left -= max(map(len, [title, *cells])) + _COLUMN_GAP
        if width_left < 0 and len(texts) >= len(answer.clusters):
            break
        table.add_column(Text(title), justify="left" if is_text else "right", overflow="fold")
        texts.append(cells)
    for row in zip(*texts, strict=True):
        table.add_row(*map(Text, row))
    _show(table)
    left_off = [counted(result.k - MOST_CLUSTERS, "more cluster")] if result.k > MOST_CLUSTERS else []
    if hidden := len(answer.clusters) + n_features - len(texts):
        left_off.append(counted(hidden, "column") + " of the centres")
    if left_off:
        print(f"Not shown: {' and '.join(left_off)}. --centers-out FILE writes them all.")


def _listed(array: Any) -> list[Any] | None:
    return None if array is None else array.tolist()


def problem_json(answer: Answer) -> dict[str, Any]:
    dataset = answer.dataset
    table, selection = dataset.selected_from, dataset.selection
    return {
        "objective": answer.result.objective,
        "metric": dataset.space.metric,
        "unit": answer.result.unit,
        "rows": len(dataset.rows),
        "header": table.has_header if table else None,
        "columns": [table.title(column) for column in selection.features] if table and selection else None,
        "left_out": {table.title(c): why for c, why in selection.left_out.items()} if table and selection else {},
        "reading": {title.lower().replace(" ", "_"): text for title, text in opening_lines(answer)},
        "notes": dataset.notes + answer.notes,
    }


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    columns = {name: [None if math.isnan(v) else v for v in values.tolist()] for name, values in sweep.table().items()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"sweep": rows, "suggested": sweep.suggested, "reason": sweep.reason}


def print_json(answer: Answer) -> None:
    result, guarantee = answer.result, answer.result.guarantee
    report = {
        **problem_json(answer),
        "k": result.k,
        "n_fixed": result.n_fixed,
        "cost": result.cost,
        "sizes": _listed(result.sizes),
        "stop": result.stop,
        "plan": list(result.plan),
        "guarantee": guarantee and {name: getattr(guarantee, name) for name in ("factor", "against", "theorem")},
        **(_proof(result.certificate) if result.certificate else {}),
        "center_ids": answer.center_names,
        "center_indices": _listed(result.center_indices),
        "centers": _listed(result._centers.listed() if result._centers.is_narrow else answer.center_values),
        **(sweep_json(answer.sweep) if answer.sweep else {}),
    }
    if answer.best:
        report["best"] = {"cost": answer.best.result.cost, "center_ids": answer.best.center_names}
    print(json.dumps(report, allow_nan=False))
