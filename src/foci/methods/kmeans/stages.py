"""The stages of the default k-means, in the order in which they run. `Coreset` and `LloydIterations` are shared.

A stage's docstring says if it may be left out. That depends on what the earlier ones have found.
`LloydIterations` is left out after a search that saw every point, and had the work to settle them.
"""

from dataclasses import dataclass

from foci.methods.plan import Stage


@dataclass(frozen=True)
class UniformSample(Stage):
    size: int

    def __str__(self) -> str:
        return f"draw a sample of about {self.size:,} points"


@dataclass(frozen=True)
class MicroClusters(Stage):
    """Later stages work on these, unless too few come out or time is up."""

    count: int

    def __str__(self) -> str:
        return f"group the points into at most {self.count:,} micro-clusters"


@dataclass(frozen=True)
class Relocate(Stage):
    """Independent local searches, which are compared on the points."""

    work: float
    """Of each."""
    count: int = 1

    def __str__(self) -> str:
        search = "search by moving single points (Hartigan's method) and relocating centres"
        if self.count == 1:
            return search
        return f"{search}, and keep the best of {self.count} runs"


@dataclass(frozen=True)
class Regions(Stage):
    """Search each region by a plan of its own. Each round draws the regions anew."""

    rounds: int
    effort: float
    """For one search of one region."""

    def __str__(self) -> str:
        return "divide the centres into regions, and search each region apart"


@dataclass(frozen=True)
class SplitAndMerge(Stage):
    """Left out unless the clusters lie far apart, as then the search may have missed one."""

    def __str__(self) -> str:
        return "split and merge clusters, where that lowers the cost"


@dataclass(frozen=True)
class PlainLloyd(Stage):
    """All that is needed with one centre, or with none that may move."""

    tol: float

    def __str__(self) -> str:
        return "run Lloyd's method"


@dataclass(frozen=True)
class LloydFallback(Stage):
    """Left out unless float32 may have misled the search, or the caller's start costs less than its answer."""

    tol: float

    def __str__(self) -> str:
        return "run Lloyd's method from the start, and keep the better answer"
