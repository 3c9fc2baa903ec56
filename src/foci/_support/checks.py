"""Checks on the numbers that callers pass as settings."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise (ValueError if isinstance(value, float) else TypeError)(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def check_amount(name: str, value: Any, *, may_be_zero: bool = True, may_be_infinite: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    amount = float(value)
    if not (amount > 0 or (may_be_zero and amount == 0)) or (math.isinf(amount) and not may_be_infinite):
        bound = "0 or more" if may_be_zero else "above 0"
        raise ValueError(f"{name} must be {'a' if may_be_infinite else 'a finite'} number, {bound}, not {value}.")
    return amount


def generator(seed: Any) -> np.random.Generator:
    if seed is not None and not hasattr(seed, "random"):
        check_count("seed", seed, least=0)
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
