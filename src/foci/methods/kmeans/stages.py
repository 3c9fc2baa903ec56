"""The stages of the default k-means, in the order in which they run. `Coreset` and `LloydIterations` are shared.

A stage's docstring says if it may be left out. That depends on what the earlier ones have found.
`LloydIterations` is left out after a search that saw every point.
"""

from dataclasses import dataclass

from foci._support.text import counted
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
class GeneticSearch(Stage):
    """Left out if each of its local searches would get too few passes."""

    population: int
    generations: int
    work: float

    def __str__(self) -> str:
        return f"run a genetic search: {counted(self.generations, 'generation')} of {self.population} solutions"


@dataclass(frozen=True)
class Relocate(Stage):
    """One local search."""

    work: float

    def __str__(self) -> str:
        return "search by moving single points (Hartigan's method) and relocating centres"


@dataclass(frozen=True)
class ParallelSearches(Stage):
    """Independent local searches, which are compared on the points. All but the first take coarser micro-clusters."""

    count: int
    work: float
    most_passes: int
    """Over micro-clusters. These passes and the `spare_work`, times the `effort`, limit the work on them."""
    spare_work: float
    effort: float
    fallback: Relocate | None
    """Runs instead, if there turn out to be neither micro-clusters nor a genetic search."""

    def __str__(self) -> str:
        if self.count == 1:
            return str(Relocate(self.work))
        return f"{Relocate(self.work)}, and keep the best of {self.count} runs"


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
    """Left out if it would be expensive, and the search is unlikely to have missed a cluster."""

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
