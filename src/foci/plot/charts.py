"""The pictures themselves."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from foci._support.arrays import Floats
from foci._support.display import number, shortened
from foci.api.sweeping import Sweep
from foci.plot.layout import Picture, layout_of
from foci.results.profiles import traits
from foci.results.result import Result

MOST_NUMBERED = 40
MOST_PROFILED = 12
_PAIRED = colormaps["tab20"](np.arange(20))
_COLORS = np.concatenate([_PAIRED[::2], _PAIRED[1::2]])
_INK = "#222222"


def colors_of(clusters: Any) -> Any:
    return _COLORS[np.asarray(clusters) % len(_COLORS)]


def clusters(result: Result, *, data: Any = None, ax: Axes | None = None) -> Axes:
    """The points, coloured by cluster, and their centres; fixed ones are squares. k-center also shows each radius.

    Latitude and longitude give a map, one or two columns are drawn as they are, and all else is projected.

    Args:
        result: A `Result`.
        data: The clustered data, if the result was saved. For a matrix, a graph or items, it may be a table of the
            points' places.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.

    Example:
        >>> foci.plot.clusters(foci.cluster([0, 1, 10, 11], 2)).get_title("left")
        'k-means, k = 2: 4 points'
    """
    layout = layout_of(_checked(result, Result), data)
    ax = _axes(ax)
    weights = result._all_weights[layout.rows]
    count = len(layout.rows)
    # In square points: smaller the more there are, and larger for the heavy.
    sizes = np.clip(12_000 / count, 2, 30) * np.clip(weights / weights.mean(), 0.3, 12)
    colors = colors_of(result.labels[layout.rows])
    ax.scatter(layout.points[:, 0], layout.points[:, 1], s=sizes, c=colors, alpha=0.7, linewidths=0, rasterized=True)
    if layout.centers is not None:
        _draw_centers(ax, layout.centers, result)
    if layout.outline and result.objective == "kcenter":
        rings = [layout.outline(cluster, radius) for cluster, radius in enumerate(result.table()["radius"])]
        ax.add_collection(LineCollection(rings, colors=colors_of(range(result.k)), linewidths=0.9, zorder=2))
        ax.autoscale_view()
    _style_axes(ax, layout)
    total = np.count_nonzero(result._all_weights)
    drawn = f"{count:,} of {total:,}" if count < total else f"{total:,}"
    ax.set_title(f"{result._objective.title}, k = {result.k:,}: {drawn} points", loc="left")
    return ax


def _draw_centers(ax: Axes, centers: Floats, result: Result) -> None:
    is_numbered = result.k <= MOST_NUMBERED
    style: dict[str, Any] = {"s": 230, "c": "white", "linewidths": 2} if is_numbered else {"s": 9, "linewidths": 0}
    for marker, part in (("s", np.arange(result.n_fixed)), ("o", np.arange(result.n_fixed, result.k))):
        if len(part):
            ax.scatter(*centers[part].T, marker=marker, edgecolors=colors_of(part), zorder=3, **{"c": _INK, **style})
    for cluster, (x, y) in enumerate(centers if is_numbered else ()):
        ax.text(x, y, str(cluster), ha="center", va="center_baseline", size=8, weight="bold", color=_INK, zorder=4)


def _style_axes(ax: Axes, layout: Picture) -> None:
    ax.set_aspect(layout.aspect, "box" if layout.kind == "map" else "datalim")
    ax.set_xlabel(_label(layout.axis_names[0], 60), parse_math=False)
    ax.set_ylabel(_label(layout.axis_names[1], 60), parse_math=False)
    if layout.kind == "projection":
        ax.set(xticks=[], yticks=[])
    elif layout.kind == "line":
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    elif layout.kind == "map":
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{(x + 180) % 360 - 180:.7g}°"))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:.7g}°" if abs(y) <= 90 else ""))
        ax.grid(color="#e6e6e6", linewidth=0.6)
        ax.set_axisbelow(True)


def sweep(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The cost and the silhouette at each k, and the suggested k if there is one.

    Args:
        sweep: What `foci.sweep` returned.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.

    Example:
        >>> foci.plot.sweep(foci.sweep([0, 1, 10, 11], [1, 2])).get_xlabel()
        'k'
    """
    table = _checked(sweep, Sweep).table()
    ax = _axes(ax)
    ax.plot(table["k"], table["cost"], "o-", color=_COLORS[0], markersize=4)
    ax.set_ylabel(f"cost: {sweep[max(sweep)]._objective.wording}", color=_COLORS[0])
    ax.set(xlabel="k", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda cost, _: number(cost)))
    if np.isfinite(table["silhouette"]).any():
        right = ax.twinx()
        right.plot(table["k"], table["silhouette"], "s--", color=_COLORS[1], markersize=4)
        right.set_ylabel("silhouette", color=_COLORS[1])
        right.set_ylim(min(0, np.nanmin(table["silhouette"])), 1.02)
    if sweep.suggested:
        ax.axvline(sweep.suggested, color="#999999", linewidth=1, zorder=0)
    ax.set_title(f"Suggested: k = {sweep.suggested}" if sweep.suggested else "No k stands out", loc="left")
    return ax


def profile(result: Result, top: int = 3, *, data: Any = None, ax: Axes | None = None) -> Axes:
    """A bar for each row of `result.profile(top)`. Of many clusters, it shows those with the most rows.

    Args:
        result: A `Result`.
        top, data: As in `Result.profile`.
        ax: Where to draw; by default on a new figure.

    Returns:
        The axes.

    Example:
        >>> foci.plot.profile(foci.cluster([[0, 5], [1, 5], [9, 6]], 2)).get_title("left")
        'What sets each cluster apart'
    """
    table = _checked(result, Result).profile(top, data=data)
    is_shown = np.isin(table["cluster"], np.argsort(-result.sizes, kind="stable")[:MOST_PROFILED])
    table = {name: column[is_shown] for name, column in table.items()}
    shown, firsts, groups = np.unique(table["cluster"], return_index=True, return_inverse=True)
    places = np.arange(len(groups)) + 1.3 * (groups + 1)
    ax = _axes(ax, height=1.2 + 0.21 * places.max(initial=4))
    ax.barh(places, table["effect"], color=colors_of(table["cluster"]))
    headings = [f"cluster {cluster}: {result.sizes[cluster]:,} rows" for cluster in shown]
    labels = [_label(trait, 70) for trait in traits(table, result._schema.kind == "bits")]
    ax.set_yticks([*places, *places[firsts] - 1], labels + headings, size=9, parse_math=False)
    for heading in ax.get_yticklabels()[len(labels) :]:
        heading.set_fontweight("bold")
    ax.tick_params(axis="y", length=0)
    ax.axvline(0, color=_INK, linewidth=0.8)
    ax.set(xlabel="standard deviations from the mean of all rows", ylim=(places.max(initial=0) + 0.8, -0.5))
    among = f"the {MOST_PROFILED} largest clusters" if result.k > MOST_PROFILED else "each cluster"
    ax.set_title(f"What sets {among} apart", loc="left")
    return ax


def _checked(given: Any, kind: type) -> Any:
    if not isinstance(given, kind):
        raise TypeError(f"Expected a foci.{kind.__name__}, not a {type(given).__name__}. An estimator has `result_`.")
    return given


def _axes(ax: Axes | None, height: float = 5.5) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(8, height), layout="constrained")
    return ax


def _label(name: Any, most: int) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in shortened(name, most))
