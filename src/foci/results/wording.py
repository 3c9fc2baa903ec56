"""The words for a result: in its repr, in the command's summary, and in the report."""

from __future__ import annotations

from decimal import ROUND_FLOOR, Context
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from foci._support.display import html_summary, number
from foci._support.text import counted
from foci.spaces.matrix import ORDERS

if TYPE_CHECKING:
    from foci.certificates.certificate import Certificate
    from foci.methods.base import Guarantee
    from foci.results.result import Result

STOPS = {
    "done": "the method ran to its end",
    "converged": "the centres stopped moving",
    "stable": "no swap helps",
    "optimal": "it is proved optimal",
    "within_eps": "it is proved within the factor asked for",
    "max_iter": "it reached max_iter",
    "time_limit": "it reached the time limit",
    "given": "the clustering was given",
}
COST_DIGITS = 7
_DISTANCE_DIGITS = 4
_MOST_NOTEBOOK_COLUMNS = 14
_AIMS = {
    "kmeans": "each point is close to the centre of its own, with long distances counting most",
    "kmedian": "the average distance from a point to its centre is short",
    "kcenter": "the longest distance from a point to its centre is short",
    "diameter": "the longest distance within a cluster is short",
}
_MINSUM_AIM = "the points of each are close to one another"


# Phrases


def cost_meaning(result: Result) -> str:
    return f"weighted {result._objective.wording}" if _cost_is_weighted(result) else result._objective.wording


def _cost_is_weighted(result: Result) -> bool:
    return result._rows.is_weighted and result._objective.is_sum


def _cost_unit(result: Result) -> str:
    return f"{result.unit}²" if result._objective.power == 2 else f"{result.unit}"


def distance(value: float, unit: str | None, digits: int = _DISTANCE_DIGITS) -> str:
    return f"{number(value, digits)} {unit}" if unit else number(value, digits)


def distance_meaning(result: Result) -> str:
    if result.has_centers:
        return "to a centre"
    return "to the points of one's cluster" if result._objective.is_sum else "to the far side of one's cluster"


def claim(certificate: Certificate) -> str:
    """The verdict, with the bound."""
    if certificate.optimal:
        return certificate.verdict
    bound = Context(COST_DIGITS, ROUND_FLOOR).create_decimal(certificate.lower_bound)  # rounded up, it might be false
    return f"{certificate.verdict} (lower bound {number(float(bound), COST_DIGITS)})"


def _guarantee_worth_saying(result: Result) -> Guarantee | None:
    return result.guarantee if result.guarantee and result.guarantee.adds_to(result.certificate) else None


# In Python


def as_text(result: Result) -> str:
    cost = number(result.cost, COST_DIGITS)
    if result.unit:
        cost += f" {_cost_unit(result)}"
        if _cost_is_weighted(result):
            cost += " × weight"
    lines = [
        f"{result._objective.title} of {len(result._rows):,} points {_division(result)}, {result.metric} distance",
        f"cost: {cost}, the {cost_meaning(result)}",
    ]
    if result._schema.order:
        lines.append(f"matrix: condensed in {ORDERS[result._schema.order]}")
    if result.stop != "done":
        lines.append(f"stopped: {STOPS[result.stop]}")
    if guarantee := _guarantee_worth_saying(result):
        lines.append(f"guarantee: {guarantee}")
    if result.certificate:
        lines.append(f"proved: {result.certificate.verdict}{_restriction(result)}")
    return "\n  ".join(lines)


def _division(result: Result) -> str:
    if not result.has_centers:
        return f"in {counted(result.k, 'cluster')}"
    centers = counted(result.k, "free centre" if result.center_indices is None else "centre")
    if result.n_fixed:
        return f"with {centers} ({result.n_fixed:,} fixed, {result.k - result.n_fixed:,} new)"
    return f"with {centers}"


def _restriction(result: Result) -> str:
    """A proof speaks only of the candidates, which matters where they are not all the points."""
    statement = result._statement
    if statement.candidates is None or len(statement.candidates) + len(statement.fixed) == statement.n_rows:
        return ""
    return f", with centres {statement.where}"


def as_html(result: Result) -> str:
    table = result.table()
    if result.center_ids is None:
        table.pop("center", None)
        if result._schema.columns is None and isinstance(result._centers.rows, np.ndarray):
            columns = result.centers.T[:_MOST_NOTEBOOK_COLUMNS]
            table |= {f"x{place}": values for place, values in enumerate(columns)}
    if not result._rows.is_weighted:
        del table["weight"]
    return html_summary(as_text(result), dict(islice(table.items(), _MOST_NOTEBOOK_COLUMNS)))


# At the command


def as_lines(result: Result) -> list[tuple[str, str]]:
    """Titles and their texts."""
    parts = counted(result.k, "centre" if result.has_centers else "cluster")
    if result.n_fixed:
        parts += f" ({result.n_fixed} fixed)"
    meaning = cost_meaning(result)
    if result.unit:
        meaning += f" in {_cost_unit(result)}"
    mean = distance(result._rows.totals.mean_distance, result.unit)
    largest = distance(result._rows.totals.largest_distance, result.unit)
    lines = [
        ("Problem", f"{result._objective.title}, {parts}, {result.metric} distance"),
        ("Cost", f"{number(result.cost, COST_DIGITS)} ({meaning})"),
        ("Distance", f"{mean} {distance_meaning(result)} on average, {largest} at most"),
    ]
    if result.stop not in ("done", "given"):
        lines.append(("Stopped", STOPS[result.stop]))
    if guarantee := _guarantee_worth_saying(result):
        lines.append(("Guarantee", str(guarantee)))
    if result.certificate:
        lines.append(("Proved", claim(result.certificate)))
    return lines


# In the report


def what_was_done(result: Result) -> str:
    points, clusters = counted(len(result._rows), "point"), counted(result.k, "cluster")
    aim = _AIMS.get(result.objective, _MINSUM_AIM)
    if result.stop == "given":
        return f"{points} were given as {clusters}, and are judged as if chosen so that {aim}."
    assert result._posed is not None
    if (radius := result._posed.problem.radius) is not None:
        aim = f"few centres bring every point within {distance(radius, result.unit, digits=6)}"
    return f"{points} were divided into {clusters}, so that {aim}."


def how_close_to_best(result: Result) -> list[str]:
    """One or two paragraphs."""
    certificate = result.certificate
    text = f"The cost of this clustering, the {cost_meaning(result)}, is {number(result.cost, COST_DIGITS)}. "
    if certificate and certificate.problem.is_cover:
        text += f"What follows compares it with other ways to place {counted(result.k, 'centre')}, not with fewer. "
    if certificate is None:
        text += "No lower bound was asked for; --certify 10 spends ten seconds on proving how near the best it is."
    elif certificate.optimal:
        text += "It is proved optimal: no other such clustering costs less."
    elif certificate.lower_bound > 0:
        text += f"It is proved that {claim(certificate)}. The true saving may be smaller, or none."
    else:
        text += "In the time given, nothing was proved about how near the best it is."
    if guarantee := _guarantee_worth_saying(result):
        return [text, f"By a theorem, the cost is {guarantee}."]
    return [text]
