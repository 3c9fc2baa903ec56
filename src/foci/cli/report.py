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
from foci._support.display import Lines, html_table, number
from foci._support.text import counted, printable
from foci.cli import summary
from foci.cli.answer import Answer
from foci.cli.portable import portable
from foci.plot.charts import MOST_NUMBERED, colors_of
from foci.results.profiles import traits
from foci.results.result import Result

MOST_CLUSTERS = 200
_AIMS = {
    "kmeans": "so that each point is close to the centre of its own, with long distances counting most",
    "kmedian": "so that the average distance from a point to its centre is short",
    "kcenter": "so that the longest distance from a point to its centre is short",
    "diameter": "so that the longest distance within a cluster is short",
}
_PAIRS_AIM = "so that the points of each are close to one another"


def write_report(path: Path, answer: Answer) -> None:
    result = portable(answer)
    sections = {
        "": _paragraph(_lead(result)) + _figures(answer),
        "The picture": _picture(lambda ax: plot.clusters(result, ax=ax), _caption(result)),
        "The clusters": _clusters(answer, result),
        "How close to the best possible": _closeness(answer),
        "Choosing the number of clusters": answer.sweep and _sweep(answer),
        "What was asked": _asked(answer, summary.result_lines(answer)),
    }
    _write(path, f"{counted(result.k, 'cluster')} in {_name(answer)}", sections)


def write_sweep_report(path: Path, answer: Answer) -> None:
    sections = {"": _sweep(answer), "What was asked": _asked(answer, summary.sweep_lines(answer)[:1])}
    _write(path, f"How many clusters in {_name(answer)}?", sections)


def _lead(result: Result) -> str:
    points, clusters = counted(len(result.labels), "point"), counted(result.k, "cluster")
    aim = _AIMS.get(result.objective, _PAIRS_AIM)
    if result.stop == "given":
        return f"{points} were given as {clusters}, and are judged as if chosen {aim}."
    if (radius := _radius(result)) is not None:
        aim = f"so that few centres bring every point within {number(radius)}{f' {result.unit}' * bool(result.unit)}"
    return f"{points} were divided into {clusters}, {aim}."


def _radius(result: Result) -> float | None:
    assert result._posed is not None
    return result._posed.problem.radius


def _name(answer: Answer) -> str:
    return Path(str(answer.source)).name


def _write(path: Path, title: str, sections: dict[str, Any]) -> None:
    body = (
        f"<section>{heading and f'<h2>{heading}</h2>'}{text}</section>" for heading, text in sections.items() if text
    )
    template = Template((files("foci.cli") / "report.html").read_text(encoding="utf-8"))
    with replacing(path) as draft:
        page = template.substitute(title=escape(printable(title)), body="\n".join(body))
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _paragraph(text: str) -> str:
    return f"<p>{escape(printable(text))}</p>"


def _figures(answer: Answer) -> str:
    result, certificate = answer.result, answer.certificate
    unit = f" {result.unit}" if result.unit else " sd" if answer.dataset.scaling else ""
    mean, largest = summary.distances_of(answer)
    near = summary.distance_words(result)
    figures = [(number(mean, 4) + unit, f"{near}, on average"), (number(largest, 4) + unit, f"{near}, at most")]
    if certificate and certificate.lower_bound > 0 and not certificate.optimal:
        figures.append(
            (
                f"≤ {np.ceil(1e4 * certificate.gap) / 100:g}%",
                f"could be saved by any other {counted(result.k, 'cluster')}",
            )
        )
    elif certificate and certificate.optimal:
        figures.append(("Optimal", f"proved: no other {counted(result.k, 'cluster')} could cost less"))
    cards = (f"<div><strong>{escape(value)}</strong>{meaning}</div>" for value, meaning in figures)
    return f'<div class="figures">{"".join(cards)}</div>'


def _picture(draw: Callable[[Any], Any], caption: str, height: float = 5.2) -> str:
    figure, image = Figure(figsize=(9, height), layout="constrained"), io.BytesIO()
    # The browser sets the text, in any script, so it is no fault if Matplotlib's own font lacks a letter.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "foci"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(figure.subplots())
        figure.savefig(image, format="svg", dpi=170, bbox_inches="tight", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'


def _caption(result: Result) -> str:
    caption = "Each dot is a point, in the colour of its cluster."
    if result._weights is not None:
        caption += " Heavier points are larger."
    if result.has_centers:
        caption += " The numbers mark the centres." if result.k <= MOST_NUMBERED else " Dark dots are the centres."
    if result.n_fixed:
        caption += " Squares were fixed beforehand."
    if result._schema.kind != "vectors" or result._schema.width > 2 or result.metric == "cosine":
        caption += " The picture is flattened to two dimensions, so clusters that overlap here may still be apart."
    return caption


def _clusters(answer: Answer, result: Result) -> str:
    table, weights = answer.clusters, result._all_weights
    masses = result._per_cluster(weights)
    columns: dict[str, Any] = {name: values for name, values in table.items() if name not in ("cost", "radius")}
    columns["share, %"] = np.round(100 * masses / masses.sum(), 1)
    if result.has_centers:
        totals = result._per_cluster(weights * np.where(weights > 0, result.distances, 0))
        columns["average distance"] = np.divide(totals, masses, out=np.full(result.k, np.nan), where=masses > 0)
        columns["longest distance"] = table["radius"]
    else:
        columns["cost"] = table["cost"]
    schema = result._schema
    if schema.has_coordinates and schema.columns and schema.metric != "haversine" and result.k > 1:
        profile, telling = result.profile(3), [Lines() for _ in range(result.k)]
        for cluster, trait in zip(profile["cluster"], traits(profile, schema.kind == "bits"), strict=True):
            telling[cluster].append(trait)
        columns["what sets it apart"] = np.fromiter(telling, object)
    elif schema.metric == "haversine":
        columns |= {f"{name} of centre": values for name, values in answer.center_features}
    rules = "".join(
        f".clusters tbody tr:nth-child({cluster + 1}) td:first-child{{border-left-color:{to_hex(color)}}}"
        for cluster, color in enumerate(colors_of(range(min(result.k, MOST_CLUSTERS))).tolist())
    )
    key = "Distances run from a cluster's points to its centre. " * result.has_centers
    key += f"Centres are named by {escape(printable(answer.placement.sites.names.title))}. " * ("center" in columns)
    key += "The values that set it apart are its averages. " * ("what sets it apart" in columns)
    key += "--centers-out writes all the clusters." * (result.k > MOST_CLUSTERS)
    rows = html_table(columns, MOST_CLUSTERS, names=("cluster", "center"))
    return f'<style>{rules}</style><div class="clusters wide">{rows}</div><p class="small">{key}</p>'


def _closeness(answer: Answer) -> str:
    result, certificate = answer.result, answer.certificate
    wording = "weighted " * (result._weights is not None and result._objective.is_sum) + result._objective.wording
    text = f"The cost of this clustering, the {wording}, is {number(result.cost, 7)}. "
    if certificate and _radius(result) is not None:
        text += f"What follows compares it with other ways to place {counted(result.k, 'centre')}, not with fewer. "
    if certificate is None:
        text += "No lower bound was asked for; --certify 10 spends ten seconds on proving how near the best it is."
    elif certificate.optimal:
        text += "It is proved optimal: no other such clustering costs less."
    elif certificate.lower_bound > 0:
        text += f"It is proved that {summary.claim(certificate)}. The true saving may be smaller, or none."
    else:
        text += "In the time given, nothing was proved about how near the best it is."
    if result.guarantee and result.guarantee.adds_to(certificate):
        return _paragraph(text) + _paragraph(f"By a theorem, the cost is {result.guarantee}.")
    return _paragraph(text)


def _sweep(answer: Answer) -> str:
    sweep = answer.sweep
    assert sweep is not None
    caption = "The cost can only fall as clusters are added. A silhouette near 1 means that they are well apart."
    picture = _picture(lambda ax: plot.sweep(sweep, ax=ax), caption, height=4)
    return f'{_paragraph(sweep.reason)}{picture}<div class="wide">{html_table(sweep.table(), MOST_CLUSTERS)}</div>'


def _asked(answer: Answer, lines: list[tuple[str, str]]) -> str:
    lines = summary.opening_lines(answer) + lines + summary.note_lines(answer, [])
    return f"<dl>{''.join(f'<dt>{title}</dt><dd>{escape(printable(text))}</dd>' for title, text in lines)}</dl>"
