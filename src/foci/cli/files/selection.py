"""Which columns of a table are features, and which one names the rows.

Each guess made here is either shown in the summary or ends in a message that names the option which settles it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from foci._support.text import listed
from foci.cli.files.cells import DATE, MISSING, NO, NUMBER_LIKE, YES, is_number_like
from foci.cli.files.options import ReadOptions
from foci.cli.files.table import Table
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role

_SAMPLE_CELLS = 20_000
_FEWEST_SAMPLE_ROWS = 12
_FEWEST_ROWS_OF_FREE_TEXT = 11  # in a shorter table, a category may differ on every row by chance
_LEAST_SHARE_OF_NUMBERS = 0.25
_MOST_TRIED_AS_IDENTIFIER = 20


@dataclass
class Selection:
    features: list[int]
    identifier: int | None
    left_out: dict[int, str] = field(default_factory=dict)
    """Each column that is not a feature, and why."""
    meanings: dict[int, str] = field(default_factory=dict)
    """What a feature was taken for, where that matters and its name may not say."""

    def keep(self, features: list[int], reason: str) -> None:
        self.left_out |= {column: reason for column in self.features if column not in features}
        self.features = features


def columns_of(table: Table) -> list[Column]:
    """The table's columns, for asking what they are. One sample of rows serves them all."""
    every = range(len(table.names))
    n_rows = min(roles.SAMPLE_ROWS, max(_SAMPLE_CELLS // len(every), _FEWEST_SAMPLE_ROWS))

    @cache
    def sample() -> list[tuple[str, ...]]:
        return list(zip(*table.head(n_rows, every), strict=True))

    def cells(place: int) -> Sequence[str]:
        return sample()[place]

    columns: list[Column] = []
    for place in every:
        name = table.title(place) if table.has_header is False else table.names[place]
        previous = columns[-1] if columns else None
        columns.append(Column(name, partial(cells, place), previous, table.stored_as.get(place)))
    return columns


def claimed_columns(table: Table, options: ReadOptions, claims: dict[str, str]) -> dict[int, str]:
    """The columns that options exclude or give a purpose, and why."""
    excluded = table.columns(options.exclude, "--exclude") if options.exclude else []
    purposes = {column: purpose for name, purpose in claims.items() if (column := table.find(name)) is not None}
    return dict.fromkeys(excluded, "excluded") | purposes


def select_columns(table: Table, options: ReadOptions, claims: dict[str, str], *, numeric: bool) -> Selection:
    """The features and the identifier. `claims` gives the purpose of each column or file that an option names."""
    columns, every = columns_of(table), range(len(table.names))
    claimed = claimed_columns(table, options, claims)
    identifier = table.column(options.id, "--id") if options.id else None
    if options.columns:
        asked = table.columns(options.columns, "--columns")
        features = [column for column in asked if claimed.get(column) != "excluded"]
        left_out = dict.fromkeys(every, "not asked for") | claimed
    else:
        left_out = dict(claimed)
        for column in every:
            is_open = column not in left_out and column != identifier
            if is_open and (reason := _why_no_feature(table, column, columns[column], numeric)):
                left_out[column] = reason
        features = [column for column in every if column not in left_out and column != identifier]

    is_feature = set(features)
    if identifier is None:
        unused = [c for c in every if c not in is_feature and claimed.get(c, "excluded") == "excluded"]
        identifier = find_identifier(table, columns, unused)
    if identifier is not None:
        left_out[identifier] = Role.IDENTIFIER
    if not features:
        raise ValueError(
            f"{table.label} has no column of {'numbers' if numeric else 'data'} to cluster. "
            f"Left out: {_reasons(table, left_out)}.{table.hint} Name the features with --columns, "
            "or say what the file holds with --as categories, baskets, matrix, pairs or edges."
        )
    return Selection(features, identifier, {c: why for c, why in sorted(left_out.items()) if c not in is_feature})


def select_bit_columns(table: Table, options: ReadOptions, claims: dict[str, str]) -> Selection:
    """Columns of numbers or of yes and no. Other text is left out."""
    selection = select_columns(table, options, claims, numeric=False)
    if not options.columns:
        columns = columns_of(table)
        selection.keep([c for c in selection.features if table.is_list(c) or _may_be_bits(columns[c])], "text")
    if not selection.features:
        raise ValueError(f"{table.label} has no columns of 0 and 1, or yes and no. For words pass --as categories.")
    return selection


def _may_be_bits(column: Column) -> bool:
    return not column.cells or any(cell.lower() in YES + NO or is_number_like(cell) for cell in column.cells)


def _why_no_feature(table: Table, place: int, column: Column, numeric: bool) -> str | None:
    if table.is_list(place):
        return None
    role = column.why_no_feature
    if not numeric and role in (Role.CODE, Role.CATEGORY, Role.DATE) and column.stored_as != "date":
        role = None  # these are categories like any other
    if role and len(table.names) > 1:
        return role if column.cells else "empty"
    if numeric and column.doubt and len(table.names) > 1:
        title = table.title(place)
        raise ValueError(
            f"Column {title!r} of {table.label} could be a feature, or hold {column.doubt}s. "
            f"Leave it out with --exclude {title}, or name all the features with --columns."
        )
    if numeric and column.numbers:
        return None
    if not numeric and len(set(column.cells)) < len(column.cells):
        return None

    cell = f"lower({table.text(place)})"
    filled, present, numbers = table.select(
        f"count_if({cell} <> ''), count_if(NOT regexp_full_match({cell}, ?)), "
        f"count_if(regexp_full_match({cell}, ?) AND NOT regexp_full_match({cell}, ?))",
        "", MISSING, NUMBER_LIKE, DATE,
    )[0]  # fmt: skip
    if not filled:
        return "empty"
    if not numeric:
        return "all distinct" if len(table) >= _FEWEST_ROWS_OF_FREE_TEXT and table.is_distinct(place) else None
    # A column with a fair share of numbers stays a feature, so that its first faulty cell is reported.
    return None if numbers >= _LEAST_SHARE_OF_NUMBERS * max(present, 1) else "text"


def find_identifier(table: Table, columns: list[Column], among: list[int]) -> int | None:
    """The first column with no repeated value, among those named as identifiers, then among codes and text."""
    named = [place for place in among if columns[place].may_be(Role.IDENTIFIER, Role.ROW_NUMBERS)]
    others = [
        place
        for place in among[:_MOST_TRIED_AS_IDENTIFIER]
        if not table.is_list(place) and _is_code_or_text(columns[place])
    ]
    return next((place for place in named + others if table.is_distinct(place)), None)


def _is_code_or_text(column: Column) -> bool:
    if column.is_a(Role.EARLIER_RESULT) or not column.cells:
        return False
    return column.is_a(Role.CODE) or not is_number_like(column.cells[0])


def choose_metric(table: Table, selection: Selection, options: ReadOptions) -> str:
    """The metric. For haversine, narrows the features to latitude and longitude, in that order."""
    if options.metric not in (None, "haversine"):
        return options.metric
    columns, features = columns_of(table), selection.features
    chosen = [columns[place] for place in features]
    if options.metric is None:
        named = [table.title(features[place]) for place in roles.named_degrees(chosen)]
        if not named:
            return "euclidean"
        if len(features) > 2:
            raise ValueError(
                f"{table.label} has latitude and longitude among other numbers. For places on the globe pass "
                f"--columns {','.join(named)}; to treat every column as a plain number pass --metric euclidean."
            )
    pair = [features[place] for place in roles.latitude_and_longitude(chosen)]
    is_by_position = bool(options.columns) and not any(map(str.isalpha, str(options.columns)))
    if is_by_position and not roles.named_degrees(chosen):
        pair = []  # the way to say that X is the latitude
    if pair and (not options.columns or len(features) == 2):
        selection.keep(pair, "not a coordinate")
    if len(selection.features) != 2:
        raise ValueError("--metric haversine takes two columns. Name them with --columns LATITUDE,LONGITUDE.")
    selection.meanings = dict(zip(selection.features, (Role.LATITUDE, Role.LONGITUDE), strict=True))
    return "haversine"


def degrees_note(table: Table, selection: Selection) -> list[str]:
    """For two features X and Y that were taken as a plane, but may be places on the globe."""
    if len(selection.features) != 2:
        return []
    columns = columns_of(table)
    chosen = [columns[place] for place in selection.features]
    pair = roles.axes_as_degrees(chosen)
    if not pair or all(map(roles.whole, chosen)):
        return []
    north, east = (chosen[place].name for place in pair)
    return [
        f"{east} and {north} are in the range of degrees, and were taken as points in a plane. "
        "If they are longitude and latitude, pass --metric haversine."
    ]


def find_features(table: Table, wanted: Sequence[str], metric: str) -> list[int | None]:
    """Where another table has the columns of these names. Coordinates are also found under their other names."""
    places = {name: place for place in reversed(range(len(table.names))) for name in _spellings(table, place)}
    found = [places.get(name, places.get(roles.words_of(name))) for name in wanted]
    if None not in found:
        return found
    columns = columns_of(table)
    numbers = [place for place, column in enumerate(columns) if not column.why_no_feature]
    if metric == "haversine":
        pair = roles.named_degrees([columns[place] for place in numbers])
        pair = pair or roles.axes_as_degrees([columns[place] for place in numbers])
        is_only_pair = len(roles.having(columns, Role.LATITUDE)) <= 1
        return [numbers[place] for place in pair] if pair and is_only_pair else found
    for role in (Role.LATITUDE, Role.LONGITUDE, Role.X, Role.Y):
        ours = [position for position, name in enumerate(wanted) if Column(name, list).is_a(role)]
        theirs = [place for place in numbers if columns[place].is_a(role) and place not in found]
        if len(ours) == len(theirs) == 1 and found[ours[0]] is None and len(wanted) == 2:
            found[ours[0]] = theirs[0]
    return found


def _spellings(table: Table, place: int) -> list[str]:
    names = feature_names(table, [place])
    return names + [words for name in names if (words := roles.words_of(name))]


def feature_names(table: Table, features: list[int]) -> list[str]:
    """A column of lists counts as many: embedding1, embedding2 and so on."""
    names: list[str] = []
    for column in features:
        title = table.title(column)
        length = table.select(f"len({table.raw(column)})", "LIMIT 1")[0][0] if table.is_list(column) else 0
        names += [f"{title}{place + 1}" for place in range(length or 0)] or [title]
    return names


def describe(table: Table, selection: Selection) -> dict[str, str]:
    """The summary's lines on which columns were used."""
    used = []
    for column in selection.features:
        title, meaning = table.title(column), selection.meanings.get(column)
        used.append(title if meaning in (None, title.lower()) else f"{title} ({meaning})")
    lines = {"Columns": listed(used, 20)}
    if selection.left_out:
        lines["Left out"] = _reasons(table, selection.left_out)
    return lines


def _reasons(table: Table, left_out: dict[int, str]) -> str:
    return listed([f"{table.title(column)} ({why})" for column, why in sorted(left_out.items())], 100)
