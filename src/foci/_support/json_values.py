"""Names and numbers in a JSON header. What JSON lacks becomes an object of one key, which names its type."""

import datetime
from typing import Any

import numpy as np

_READERS: dict[str, Any] = {
    "float": float,
    "bytes": bytes.fromhex,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "tuple": lambda parts: tuple(from_json(parts)),
    "object": lambda value: value,
}


class NeedsPickle(TypeError):
    def __init__(self, value: Any) -> None:
        super().__init__(f"a {type(value).__name__}, which only a pickle could hold")


def as_object(value: Any) -> dict[str, Any]:
    """For a header that travels in a pickle, which holds any value as it is."""
    return {"object": value}


def to_json(value: Any) -> Any:
    if isinstance(value, np.bool_ | np.integer | np.floating):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        parts = [to_json(part) for part in value]
        return parts if isinstance(value, list) else {"tuple": parts}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, datetime.date) and value == value:  # pandas' NaT passes for a date
        return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    raise NeedsPickle(value)


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(part) for part in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    return _READERS[kind](content)
