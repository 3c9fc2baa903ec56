"""Which objectives, distances, candidates and methods go together. It drives the refusals and the contract test."""

from typing import NamedTuple

from foci.exact.methods import PTAS, Exact
from foci.methods.auto import Auto
from foci.methods.base import Method
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.methods.swap.search import Swap
from foci.spaces.objectives import OBJECTIVES, has_free_centers, no_free_centers

_WITH_CENTERS = tuple(name for name, objective in OBJECTIVES.items() if not objective.is_pairwise)


class Scope(NamedTuple):
    objectives: tuple[str, ...]
    radius: bool
    free_centers: bool = True
    """Whether it moves centres off the points. If not, a free problem gets an answer on the points."""
    only_free_euclidean: bool = False


SCOPES: dict[type[Method], Scope] = {
    Auto: Scope(tuple(OBJECTIVES), radius=True),
    Gonzalez: Scope((*_WITH_CENTERS, "diameter"), radius=True, free_centers=False),
    Lloyd: Scope(_WITH_CENTERS, radius=False),
    Swap: Scope(_WITH_CENTERS, radius=False),
    Exact: Scope(tuple(OBJECTIVES), radius=True),
    PTAS: Scope(_WITH_CENTERS, radius=False, only_free_euclidean=True),
}


def preferred_candidates(method: Method) -> str | None:
    """What candidates="auto" means for a method that has only one kind of centre."""
    scope = SCOPES[type(method)]
    return "free" if scope.only_free_euclidean else None if scope.free_centers else "points"


def refusal(objective: str, metric: str, is_free: bool, method: type[Method], has_radius: bool) -> str | None:
    """Why these do not go together; None if they do."""
    scope = SCOPES[method]
    if has_radius and objective != "kcenter":
        return f'`radius` goes with the objective "kcenter", not "{objective}".'
    if has_radius and not scope.radius:
        others = " or ".join(other.__name__ for other in SCOPES if SCOPES[other].radius)
        return f"{method.__name__} needs k. With `radius`, use {others}."
    if objective not in scope.objectives:
        others = " or ".join(other.__name__ for other in SCOPES if objective in SCOPES[other].objectives)
        return f"{method.__name__} does not solve {objective}, which has no centres. Use {others}."
    if is_free and not has_free_centers(objective, metric):
        return no_free_centers(objective, metric)
    if scope.only_free_euclidean and not (is_free and metric == "euclidean"):
        return f"{method.__name__} is for free centres under the Euclidean distance. On finite candidates, use Exact."
    return None
