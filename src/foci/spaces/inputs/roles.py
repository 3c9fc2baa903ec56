"""What a column is, by its name and its cells. Files, side files and data frames all go by this one table."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

SAMPLE_ROWS = 200
"""A column is judged by this many of its first cells."""

_FEWEST_ROW_NUMBERS = 10
_FEWEST_TELLING_ROWS = 50  # among fewer, whole measurements may all differ by chance
_DAY_NUMBERS = (5e3, 8e4)  # since 1900, as in spreadsheets, or since 1970
_DIGIT_DATES = (1900_01_01, 2100_12_31)
_UNIX_TIMES = [(1e8 * ticks, 5e9 * ticks) for ticks in (1, 1e3, 1e6, 1e9)]


class Role(StrEnum):
    IDENTIFIER = "identifier"
    ROW_NUMBERS = "row numbers"
    CODE = "code"
    CATEGORY = "category"
    DATE = "date"
    DURATION = "duration"
    EARLIER_RESULT = "earlier result"
    LATITUDE = "latitude"
    LONGITUDE = "longitude"
    X = "x"
    Y = "y"
    GEOMETRY = "geometry"
    WEIGHT = "weight"
    LABEL = "label"
    SOURCE = "source"
    TARGET = "target"
    ORIGIN = "origin"
    SITE = "site"
    LENGTH = "length"
    REVERSE_LENGTH = "reverse length"
    ONE_WAY = "one way"


NO_FEATURES = (
    Role.EARLIER_RESULT,
    Role.IDENTIFIER,
    Role.ROW_NUMBERS,
    Role.CODE,
    Role.CATEGORY,
    Role.DATE,
    Role.DURATION,
)
"""Their numbers measure nothing that should decide the clusters."""


@dataclass(eq=False)
class Column:
    name: str
    read_cells: Callable[[], Sequence[str]]
    """Gives the first cells as text. It is called only if the name leaves a doubt."""
    previous: Column | None = None
    stored_as: str | None = None
    """What a typed format says that it is: "category", "date", "duration" or "index"."""
    is_in_file: bool = True
    """A frame has an index to hold its row numbers, and its numbers have no leading zeros."""

    @cached_property
    def cells(self) -> list[str]:
        return [cell for cell in self.read_cells() if cell]

    @cached_property
    def numbers(self) -> list[float]:
        """The cells as numbers; none unless all are."""
        try:
            return [float(cell.replace(",", ".")) for cell in self.cells]
        except ValueError:
            return []

    def is_a(self, *roles: Role) -> bool:
        return any(rule.is_sure for rule in self._rules(roles))

    def may_be(self, *roles: Role) -> bool:
        """Also true where the name is a mere hint, which is a reason to ask and never to decide."""
        return any(self._rules(roles))

    @property
    def why_no_feature(self) -> Role | None:
        return next((rule.role for rule in self._rules(NO_FEATURES) if rule.is_sure), None)

    @property
    def doubt(self) -> Role | None:
        """Why a column of numbers may be no feature, though that is not sure."""
        if self.why_no_feature:
            return None
        return next((rule.role for rule in self._rules(NO_FEATURES) if self.numbers), None)

    def _rules(self, roles: Sequence[Role]) -> Iterator[Rule]:
        return (rule for rule in _rules_for(self.name) if rule.role in roles and rule.holds(self))


def words_of(name: str) -> str:
    """`CustomerID`, `Customer Id` and `customer.id` are all `customer_id`."""
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", name)
    return "_".join(re.findall(r"[^\W_]+|#", name.casefold()))


# What the cells must be like


def anything(column: Column) -> bool:
    return True


def whole(column: Column) -> bool:
    return bool(column.numbers) and all(number.is_integer() for number in column.numbers)


def text(column: Column) -> bool:
    return bool(column.cells) and not column.numbers


def labels(column: Column) -> bool:
    return text(column) or whole(column)


def names(column: Column) -> bool:
    """Text, or whole numbers that are more than yes and no."""
    return text(column) or (whole(column) and not set(column.numbers) <= {0, 1})


def distinct_names(column: Column) -> bool:
    return labels(column) and len(set(column.cells)) == len(column.cells)


def leading_names(column: Column) -> bool:
    return column.previous is None and distinct_names(column)


def many_distinct_names(column: Column) -> bool:
    return len(column.cells) >= _FEWEST_TELLING_ROWS and distinct_names(column)


def directions(column: Column) -> bool:
    return bool(column.cells) and {cell.lower() for cell in column.cells} <= {"ft", "tf", "b", "f", "t", "both"}


def shapes(column: Column) -> bool:
    """Well-known text, or two numbers in one cell."""
    pattern = r"(multi)?(point|polygon|linestring)\b.*|[(\[]?-?\d+\.\d+[,; ]+-?\d+\.\d+[)\]]?"
    return bool(column.cells) and bool(re.fullmatch(pattern, column.cells[0].lower()))


def padded(column: Column) -> bool:
    """Digits with leading zeros. A few of them, as in a month or a bearing, may still be an amount."""
    if not column.is_in_file:
        return False
    padded_cells = [cell for cell in column.cells if re.fullmatch(r"0\d+(\.\d+)?", cell)]
    if not padded_cells or not column.numbers:
        return False
    return distinct_names(column) or any(re.match(r"\d{4}", cell) for cell in padded_cells)


def counting(column: Column) -> bool:
    """A first column that counts the rows, from 0 or 1."""
    if not column.is_in_file or column.previous is not None or len(column.numbers) < _FEWEST_ROW_NUMBERS:
        return False
    start = column.numbers[0]
    return start in (0, 1) and all(number == start + row for row, number in enumerate(column.numbers))


def dates(column: Column) -> bool:
    return _within(column, *_DAY_NUMBERS) or _within(column, *_DIGIT_DATES) or unix_times(column)


def unix_times(column: Column) -> bool:
    return any(_within(column, low, high) for low, high in _UNIX_TIMES)


def latitudes(column: Column) -> bool:
    return _within(column, -90, 90)


def longitudes(column: Column) -> bool:
    return _within(column, -180, 360)


def _within(column: Column, low: float, high: float) -> bool:
    return bool(column.numbers) and all(low <= number <= high for number in column.numbers)


def first(column: Column) -> bool:
    return column.is_in_file and column.previous is None


def after_earlier_result(column: Column) -> bool:
    return column.previous is not None and column.previous.is_a(Role.EARLIER_RESULT)


def stored_as(kind: str) -> Callable[[Column], bool]:
    return lambda column: column.stored_as == kind


# The table


class Rule(NamedTuple):
    role: Role
    pattern: str
    """What the whole name must match, as `words_of` spells it."""
    holds: Callable[[Column], bool]
    is_sure: bool = True


_ANY = r".*"
_BEFORE, _AFTER = r"(.*_)?", r"(_.*)?"
_TAG = r"_?(o?id|fid|no|nr|num|number|nummer|code|key|ref|name|#)"
_DEMAND = r"(customer|cust|client|demand_point|point|tract|zone|taz|household|patient|incident)"
_SUPPLY = r"(site|facility|depot|store|shop|warehouse|hub|plant|candidate|branch)"
_THING = (
    rf"({_DEMAND}|{_SUPPLY}|account|acct|order|invoice|member|user|employee|student|respondent|subject|sample|case"
    r"|record|policy|ticket|card|serial|product|item|part|node|station|origin|kunden?|object|geoname|osm)"
)
_END_TAG = rf"(_?(node|vertex|station|stop|zone))?({_TAG})?"
_WORDS_IN_ID = r"(?<!ac)(?<!pa)(?<!lip)(?<!hum)(?<!u)(?<!sol)(?<!val)(?<!gr)(?<!o)(?<!b)"  # acid, paid, liquid, ...
_DATE = r"(date|datum|fecha|dt|timestamp|datetime|dob|birthday|signup|expiry|login)"
_EVENT = (
    r"(born|opened|closed|created|updated|modified|joined|hired|registered|enrolled|ordered|purchased|shipped"
    r"|delivered|started|ended|since|expires|seen)"
)
_AMOUNT = r"(amount|total|sum|count|number|num|qty|quantity|value|[a-z]+s)"
_LENGTH = (
    r"(length|len|distance|dist|cost|impedance|(travel|drive|walk)?time|drive|duration|seconds|secs?|minutes|mins?"
    r"|hours|km|kilomet(er|re)s|met(er|re)s|miles|minuten|distanz|entfernung|dauer|kosten|distancia)"
)
_COORDINATE = r"[xyzt]\d*"
_REVERSE = r"(reverse|rev|backward|back|return)"
_LATITUDE = r"(lat+itude?|lat|breitengrad)"
_LONGITUDE = r"(longt?itude?|long|lon|lng|längengrad)"
_NUMBERED = r".*_(index|idx|num|number|ref)|.*nummer|no"
_RUN_ON_ID = rf".*{_WORDS_IN_ID}id(_\d+)?"
_WEIGHT = r"(weights?|demand|population|pop|people|residents|households|einwohner)"
_STOP = r"_?(node|id|station)"

RULES = [
    Rule(Role.EARLIER_RESULT, r"cluster(_\d+)?", labels),
    Rule(Role.EARLIER_RESULT, r"(center|distance)(_\d+)?", after_earlier_result),
    # Identifiers and codes
    Rule(Role.IDENTIFIER, _ANY, stored_as("index")),
    Rule(Role.IDENTIFIER, r"", first),
    Rule(Role.IDENTIFIER, rf"{_BEFORE}(id|uuid|guid)|id_.*|#|unnamed_0|index_level_\d+|null_dask_index", anything),
    Rule(Role.IDENTIFIER, rf"{_BEFORE}{_THING}{_TAG}(_\d+)?|.*_key|{_BEFORE}name|row(_?(number|name|no))?", names),
    Rule(Role.IDENTIFIER, rf"{_THING}|key|index|idx|[ofg]id|{_BEFORE}(nr|#)|.*_no", distinct_names),
    Rule(Role.IDENTIFIER, f"{_NUMBERED}|{_RUN_ON_ID}", leading_names),
    Rule(Role.IDENTIFIER, _NUMBERED, many_distinct_names),
    Rule(Role.IDENTIFIER, f"{_NUMBERED}|{_RUN_ON_ID}", distinct_names, is_sure=False),
    Rule(Role.ROW_NUMBERS, rf"(?!{_COORDINATE}$).*", counting),
    Rule(Role.CODE, rf"{_BEFORE}(zip|zip_?code|post_?code|postal(_?code)?|plz|fips|geoid|zcta)_?\d*", names),
    Rule(Role.CODE, rf"{_BEFORE}((tele)?phone|fax|sku|ean|upc|isbn|ssn|iban)({_TAG})?|.*_code", names),
    Rule(Role.CODE, r"(state|county|tract|place|block|blkgrp|zcta5)(fp|ce)\d*", labels),
    Rule(Role.CODE, _ANY, padded),
    Rule(Role.CATEGORY, _ANY, stored_as("category")),
    # Dates
    Rule(Role.DATE, _ANY, stored_as("date")),
    Rule(Role.DATE, r"date|datum|fecha|datetime|timestamp|dob", names),
    Rule(Role.DATE, rf"(?!.*to_date)({_BEFORE}{_DATE}|date_.*|.*(?<!up)(?<!candi)date)", dates),
    Rule(Role.DATE, rf"((first|last)_)?{_EVENT}|{_BEFORE}{_EVENT}_(at|on)|day", dates),
    Rule(Role.DATE, rf"(?!{_AMOUNT}_).*_({_EVENT}|at|on|day)", dates, is_sure=False),
    Rule(Role.DATE, rf"{_BEFORE}(time|ts|epoch)|.*_at", unix_times),
    Rule(Role.DURATION, _ANY, stored_as("duration")),
    # Places. A name that only ends like a coordinate counts beside a partner with the same stem.
    Rule(Role.LATITUDE, rf"{_BEFORE}{_LATITUDE}\d*{_AFTER}", anything),
    Rule(Role.LATITUDE, rf".*{_LATITUDE}\d*", latitudes, is_sure=False),
    Rule(Role.LONGITUDE, rf"(?!.*long_){_BEFORE}{_LONGITUDE}\d*{_AFTER}", anything),
    Rule(Role.LONGITUDE, rf".*{_LONGITUDE}\d*{_AFTER}", longitudes, is_sure=False),
    Rule(Role.X, rf"{_BEFORE}x(_?coord(inate)?)?{_AFTER}|east(ing)?|l(ä|ae)nge", anything),
    Rule(Role.Y, rf"{_BEFORE}y(_?coord(inate)?)?{_AFTER}|north(ing)?|breite", anything),
    Rule(Role.X, r".*x", anything, is_sure=False),
    Rule(Role.Y, r".*y", anything, is_sure=False),
    Rule(Role.GEOMETRY, r"wk[tb](_geometry)?|(the_)?geom(etry)?|coordinates|coords", anything),
    Rule(Role.GEOMETRY, _ANY, shapes),
    # Side files
    Rule(Role.WEIGHT, rf"(total_)?{_WEIGHT}(_?\d+)?", anything),
    Rule(Role.LABEL, r"cluster|labels?", anything),
    # Edges and pairs
    Rule(Role.SOURCE, rf"(source|src|from|tail|von)(_{_THING})?{_END_TAG}|node_?[1a]|start{_STOP}{_END_TAG}", anything),
    Rule(Role.TARGET, rf"(target|dst|to|head|nach)(_{_THING})?{_END_TAG}|node_?[2b]|end{_STOP}{_END_TAG}", anything),
    Rule(Role.SOURCE, r"u", names, is_sure=False),
    Rule(Role.TARGET, r"v", names, is_sure=False),
    Rule(Role.ORIGIN, rf"((from|to)_)?(origin|orig|{_DEMAND}){_END_TAG}|(input|in|demand){_TAG}", anything),
    Rule(Role.SITE, rf"((from|to)_)?(destination|dest|{_SUPPLY}){_END_TAG}|near{_TAG}", anything),
    Rule(Role.LENGTH, rf"(?!{_BEFORE}{_REVERSE}{_AFTER}$)({_BEFORE}{_LENGTH}{_AFTER}|weight)", anything),
    Rule(Role.REVERSE_LENGTH, rf"({_REVERSE}|r)_?{_LENGTH}{_AFTER}|{_LENGTH}{_AFTER}_{_REVERSE}", anything),
    Rule(Role.ONE_WAY, rf"(is_)?one_?way{_AFTER}|einbahn.*", anything),
    Rule(Role.ONE_WAY, rf"{_BEFORE}(dir|direction){_AFTER}", directions),
]
_PATTERNS = [re.compile(rule.pattern) for rule in RULES]


@lru_cache(maxsize=1 << 16)
def _rules_for(name: str) -> list[Rule]:
    words = words_of(name)
    return [rule for rule, pattern in zip(RULES, _PATTERNS, strict=True) if pattern.fullmatch(words)]


def is_coordinate_name(name: str) -> bool:
    return bool(re.fullmatch(_COORDINATE, words_of(name)))


def is_reverse_of(name: str, length: str) -> bool:
    """As `reverse_cost` is of `cost`."""
    words = re.escape(words_of(length))
    return bool(re.fullmatch(rf"({_REVERSE}|r)_?{words}|{words}_{_REVERSE}", words_of(name)))


# Questions about several columns. They answer in positions among the columns given.


def having(columns: Sequence[Column], *roles: Role) -> list[int]:
    return [place for place, column in enumerate(columns) if column.is_a(*roles)]


def named_degrees(columns: Sequence[Column]) -> list[int]:
    """A latitude and a longitude by name, in that order; nothing unless there are both."""
    pairs = _partners(columns, Role.LATITUDE, Role.LONGITUDE, _LATITUDE, _LONGITUDE)
    return pairs[0] if pairs else []


def axes_as_degrees(columns: Sequence[Column]) -> list[int]:
    """Y and X, in that order, if they could be a latitude and a longitude."""
    pairs = _partners(columns, Role.Y, Role.X, "y$", "x$")
    if len(pairs) != 1:
        return []
    north, east = pairs[0]
    return pairs[0] if latitudes(columns[north]) and longitudes(columns[east]) else []


def _partners(columns: Sequence[Column], north: Role, east: Role, north_word: str, east_word: str) -> list[list[int]]:
    """The pairs of columns that surely have these roles, or else those that may and share a stem, as INTPTLAT does."""
    sure = [[one, other] for one in having(columns, north) for other in having(columns, east) if one != other]
    if sure:
        return sure

    def by_stem(role: Role, word: str) -> dict[str, int]:
        places = (place for place, column in enumerate(columns) if column.may_be(role))
        return {re.sub(word, "", words_of(columns[place].name)): place for place in places}

    norths, easts = by_stem(north, north_word), by_stem(east, east_word)
    return [[place, easts[stem]] for stem, place in norths.items() if easts.get(stem, place) != place]


def named_ends(columns: Sequence[Column], are_pairs: bool = False) -> list[int]:
    """Where each link starts and ends, if names say so. In a pair the customer comes first, whichever way goods go."""
    starts, ends = [Role.SOURCE, Role.ORIGIN], [Role.TARGET, Role.SITE]
    if are_pairs:
        starts.reverse()
        ends.reverse()
    for start, end in product(starts, ends):
        firsts = [place for place, column in enumerate(columns) if column.may_be(start)]
        seconds = [place for place, column in enumerate(columns) if column.may_be(end)]
        if firsts and seconds and firsts[0] != seconds[0]:
            return [firsts[0], seconds[0]]
    return []


def names_links(columns: Sequence[Column]) -> bool:
    """Whether the names say that each row links two things."""
    ends = [columns[end] for end in named_ends(columns)]
    if not ends or not all(labels(end) or end.why_no_feature for end in ends):
        return False
    if ends[0].is_a(Role.SOURCE):
        return True
    # A table of customers may well name each one's store, and u and v may be winds.
    return bool(having(columns, Role.LENGTH)) and (ends[0].may_be(Role.SOURCE) or not distinct_names(ends[0]))


def latitude_and_longitude(columns: Sequence[Column]) -> list[int]:
    """Among columns that are known to hold one pair of degrees; nothing if their names do not tell which."""
    north, east = having(columns, Role.LATITUDE), having(columns, Role.LONGITUDE)
    if len(north) > 1 or len(east) > 1:
        return []
    if pair := named_degrees(columns) or axes_as_degrees(columns):
        return pair
    if len(columns) == 2 and len(north + east) == 1:
        latitude = north[0] if north else 1 - east[0]
        return [latitude, 1 - latitude]
    return []
