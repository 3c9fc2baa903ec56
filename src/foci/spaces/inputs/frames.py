"""What a data frame's columns are, and what follows for a frame that is given with no metric."""

import traceback
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from foci.spaces.inputs import roles
from foci.spaces.inputs.large import is_dask
from foci.spaces.inputs.names import is_frame, is_missing
from foci.spaces.inputs.roles import Column

_PACKAGE = str(Path(__file__).parents[2])


def frame_columns(frame: Any) -> list[Column]:
    columns: list[Column] = []
    for place, name in enumerate(frame.columns):
        previous = columns[-1] if columns else None
        columns.append(Column(str(name), partial(_first_cells, frame, place), previous, is_in_file=False))
    return columns


def _first_cells(frame: Any, place: int) -> list[str]:
    if is_dask(frame):
        series = frame.partitions[0].iloc[:, [place]].compute().iloc[:, 0]
    elif hasattr(frame, "iloc"):
        series = frame.iloc[:, place]
    else:
        series = frame[frame.columns[place]]
    return ["" if is_missing(cell) else str(cell) for cell in series.head(roles.SAMPLE_ROWS).to_list()]


def degrees_under_other_names(rows: Any, fitted: list[Any] | None) -> list[Any]:
    """The latitude and longitude of a frame that lacks the fitted columns; nothing if it has those, or shows none."""
    if not is_frame(rows) or (fitted is not None and set(fitted) <= set(rows.columns)):
        return []
    return [rows.columns[place] for place in roles.latitude_and_longitude(frame_columns(rows))]


def metric_of(frame: Any) -> str:
    """Haversine for a latitude and a longitude, and else Euclidean. Columns that measure nothing are refused."""
    columns = frame_columns(frame)
    if roles.names_links(columns) and roles.having(columns, roles.Role.LENGTH):
        raise ValueError(
            "Each row seems to link two things. Pass foci.Matrix.from_pairs(origins, sites, costs) for costs, "
            'foci.Graph.from_edges(sources, targets, lengths) for a network, or metric="euclidean" to cluster the rows.'
        )
    misfits = {column.name: role for column in columns if (role := column.why_no_feature or column.doubt)}
    if misfits and len(columns) > 1:
        listed = ", ".join(f"{name!r} ({role})" for name, role in misfits.items())
        raise ValueError(
            f"These columns do not look like features, but would shape the clusters: {listed}. "
            'Drop them, or make an identifier the index. To use every column, pass metric="euclidean".'
        )
    pair = [columns[place].name for place in roles.named_degrees(columns)]
    if not pair:
        return "euclidean"
    if len(columns) > 2:
        raise ValueError(
            f"The data has latitude and longitude among other numbers. For places on the globe pass data[{pair}]; "
            'to treat every column as a plain number pass metric="euclidean".'
        )
    message = (
        f"The columns {pair[0]!r} and {pair[1]!r} are taken as places on the globe, with distances in km. "
        'Pass metric="haversine" to confirm it, or metric="euclidean" for plain numbers.'
    )
    warnings.warn(message, UserWarning, stacklevel=_first_caller_outside())
    return "haversine"


def _first_caller_outside() -> int:
    frames = reversed(traceback.extract_stack()[:-1])
    return next((level for level, frame in enumerate(frames, 1) if not frame.filename.startswith(_PACKAGE)), 1)
