"""--report: one HTML page, with no script and nothing to fetch, for a reader who was not there."""

import base64
import io
import warnings
from collections.abc import Callable
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from foci import plot
from foci._support.archive import replacing
from foci._support.display import Lines, html_table
from foci._support.text import counted, printable
from foci.cli import summary
from foci.cli.answer import Answer
from foci.plot.charts import MOST_NUMBERED, colors_of
from foci.results import wording
from foci.results.profiles import traits
from foci.results.result import Result

MOST_CLUSTERS = 200
_TRAITS_A_CLUSTER = 3


def write_report(path: Path, answer: Answer) -> None:
    result = answer.result
    sections = {
        "": _paragraph(wording.what_was_done(result)) + _figures(result),
        "The picture": _picture(lambda ax: plot.clusters(result, ax=ax), _caption(result)),
        "The clusters": _clusters(answer),
        "How close to the best possible": "".join(map(_paragraph, wording.how_close_to_best(result))),
        "Choosing the number of clusters": answer.sweep and _sweep(answer),
        "What was asked": _asked(answer, summary.result_lines(answer)),
    }
    _write(path, f"{counted(result.k, 'cluster')} in {_name(answer)}", sections)


def write_sweep_report(path: Path, answer: Answer) -> None:
    sections = {"": _sweep(answer), "What was asked": _asked(answer, summary.sweep_lines(answer)[:1])}
    _write(path, f"How many clusters in {_name(answer)}?", sections)


def _name(answer: Answer) -> str:
    return Path(str(answer.source)).name


def _write(path: Path, title: str, sections: dict[str, Any]) -> None:
    body = []
    for heading, text in sections.items():
        if text:
            body.append(f"<section><h2>{heading}</h2>{text}</section>" if heading else f"<section>{text}</section>")
    template = Template((files("foci.cli") / "report.html").read_text(encoding="utf-8"))
    with replacing(path) as draft:
        page = template.substitute(title=escape(printable(title)), body="\n".join(body))
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _paragraph(text: str) -> str:
    return f"<p>{escape(printable(text))}</p>"


def _figures(result: Result) -> str:
    totals, certificate = result._rows.totals, result.certificate
    unit = "sd" if result._schema.scaling else result.unit
    meaning = wording.distance_meaning(result)
    figures = [
        (wording.distance(totals.mean_distance, unit), f"{meaning}, on average"),
        (wording.distance(totals.largest_distance, unit), f"{meaning}, at most"),
    ]
    clusters = counted(result.k, "cluster")
    if certificate and certificate.optimal:
        figures.append(("Optimal", f"proved: no other {clusters} could cost less"))
    elif certificate and certificate.lower_bound > 0:
        percent = np.ceil(1e4 * certificate.gap) / 100  # rounded down, it might be false
        figures.append((f"≤ {percent:g}%", f"could be saved by any other {clusters}"))
    cards = (f"<div><strong>{escape(value)}</strong>{meaning}</div>" for value, meaning in figures)
    return f'<div class="figures">{"".join(cards)}</div>'


def _picture(draw: Callable[[Any], Any], caption: str, height: float = 5.2) -> str:
    figure = Figure(figsize=(9, height), layout="constrained")
    image = io.BytesIO()
    # The browser sets the text, in any script, so it is no fault if Matplotlib's own font lacks a letter.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "foci"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(figure.subplots())
        figure.savefig(image, format="svg", dpi=170, bbox_inches="tight", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'


def _caption(result: Result) -> str:
    caption = "Each dot is a point, in the colour of its cluster."
    if result._rows.is_weighted:
        caption += " Heavier points are larger."
    if result.has_centers:
        caption += " The numbers mark the centres." if result.k <= MOST_NUMBERED else " Dark dots are the centres."
    if result.n_fixed:
        caption += " Squares were fixed beforehand."
    if result._schema.kind != "vectors" or result._schema.width > 2 or result.metric == "cosine":
        caption += " The picture is flattened to two dimensions, so clusters that overlap here may still be apart."
    return caption


def _clusters(answer: Answer) -> str:
    result, columns = answer.result, _cluster_columns(answer)
    rules = "".join(
        f".clusters tbody tr:nth-child({cluster + 1}) td:first-child{{border-left-color:{to_hex(color)}}}"
        for cluster, color in enumerate(colors_of(range(min(result.k, MOST_CLUSTERS))).tolist())
    )
    key = []
    if result.has_centers:
        key.append("Distances run from a cluster's points to its centre.")
    if "center" in columns:
        key.append(f"Centres are named by {escape(printable(answer.placement.site_names.title))}.")
    if "what sets it apart" in columns:
        key.append("The values that set it apart are its averages.")
    if result.k > MOST_CLUSTERS:
        key.append("--centers-out writes all the clusters.")
    rows = html_table(columns, MOST_CLUSTERS, names=("cluster", "center"))
    return f'<style>{rules}</style><div class="clusters wide">{rows}</div><p class="small">{" ".join(key)}</p>'


def _cluster_columns(answer: Answer) -> dict[str, Any]:
    result = answer.result
    totals, schema = result._rows.totals, result._schema
    columns = {name: values for name, values in answer.clusters.items() if name not in ("cost", "radius")}
    columns["share, %"] = np.round(100 * totals.weights / totals.weights.sum(), 1)
    if result.has_centers:
        columns["average distance"] = totals.distances / np.where(totals.weights > 0, totals.weights, np.nan)
        columns["longest distance"] = totals.radii
    else:
        columns["cost"] = totals.costs
    if schema.metric == "haversine":
        columns |= {f"{name} of centre": values for name, values in answer.center_features}
    elif schema.has_coordinates and schema.columns and result.k > 1:
        profile = result.profile(_TRAITS_A_CLUSTER)
        cells = [Lines() for _ in range(result.k)]
        for cluster, trait in zip(profile["cluster"], traits(profile, schema.kind == "bits"), strict=True):
            cells[cluster].append(trait)
        columns["what sets it apart"] = np.fromiter(cells, object)
    return columns


def _sweep(answer: Answer) -> str:
    sweep = answer.sweep
    assert sweep is not None
    caption = "The cost can only fall as clusters are added. A silhouette near 1 means that they are well apart."
    picture = _picture(lambda ax: plot.sweep(sweep, ax=ax), caption, height=4)
    return f'{_paragraph(sweep.reason)}{picture}<div class="wide">{html_table(sweep.table(), MOST_CLUSTERS)}</div>'


def _asked(answer: Answer, lines: list[tuple[str, str]]) -> str:
    lines = summary.opening_lines(answer) + lines + summary.note_lines(answer, [])
    return f"<dl>{''.join(f'<dt>{title}</dt><dd>{escape(printable(text))}</dd>' for title, text in lines)}</dl>"
