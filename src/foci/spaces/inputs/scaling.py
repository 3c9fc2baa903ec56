"""Giving every column the same spread."""

from typing import NamedTuple

from foci._support.arrays import Floats


class Scaling(NamedTuple):
    mean: Floats
    spread: Floats

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.spread

    def undo(self, values: Floats) -> Floats:
        return values * self.spread + self.mean
