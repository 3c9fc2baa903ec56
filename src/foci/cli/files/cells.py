"""What a cell of text looks like."""

import re
import unicodedata
from collections.abc import Iterable

from foci._support.text import quoted

# Both Python and DuckDB run these patterns, on lower-case text.
MISSING = r"|-+|\?|\.|n/?a|n\.a\.|nan|null|none|missing|unknown|#[a-z/0]+[!?]?|[-+]?inf(inity)?"
GAP = r"|n/a|nan|null|#[a-z/0]+[!?]|#n/a"  # never a name, unlike NA or none
# Anything that a person would call a number, in whatever format: 1e5, (1,234.50), $ 12, 12 kg, 5%, <0.1, 3-.
NUMBER_LIKE = (
    r"[-+−–(<>~≈ ]*((us|r)?[$€£¥₹]|usd|eur|gbp|chf)? ?[-−]?[.,]?[0-9０-９]([0-9０-９.,．'’;| \t\xa0\u202f]|[;| \t]-)*"
    r"(e[-+]?[0-9]+)?( ?([a-zµ°%$€£¥₹/²³*]{1,5}\.?|\([a-z. ]+\)))?[-)]?"
).replace(r"\xa0\u202f", "\xa0\u202f")
DATE = r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{1,2} [a-z]+ [0-9]{4}"

YES = ("y", "yes", "true", "t", "x")
NO = ("n", "no", "false", "f")


def is_number_like(cell: str) -> bool:
    cell = cell.strip().lower()
    return bool(re.fullmatch(NUMBER_LIKE, cell)) and not re.fullmatch(DATE, cell)


def is_plain_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?", cell.strip().lower()))


def is_missing(cell: str) -> bool:
    return bool(re.fullmatch(MISSING, cell.strip().lower()))


def is_word(cell: str) -> bool:
    return not (is_number_like(cell) or is_missing(cell))


def look_alikes(names: Iterable[object]) -> str | None:
    """The first two distinct names that differ only as typing slips do: by case, a kind of space, or a last stop."""
    seen: dict[str, str] = {}
    for name in names:
        if isinstance(name, str):
            earlier = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip(". "), name)
            if earlier != name:
                return f"{quoted(earlier)} and {quoted(name)}"
    return None
