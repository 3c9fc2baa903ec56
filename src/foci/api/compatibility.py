"""The one table of what goes together: methods, objectives, candidates, conditions, and data in blocks.

What it does not list is refused. So a new condition on `Problem` works nowhere until it is entered here.
"""

from collections.abc import Mapping
from typing import NamedTuple

from foci.exact.methods import PTAS, Exact
from foci.methods.auto import Auto
from foci.methods.base import Method
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.methods.swap.search import Swap
from foci.problem.problem import Count, Problem
from foci.spaces.inputs.large import not_in_blocks
from foci.spaces.objectives import OBJECTIVES

_ALL = tuple(OBJECTIVES)
_WITH_CENTERS = tuple(name for name, objective in OBJECTIVES.items() if not objective.is_pairwise)


class Scope(NamedTuple):
    objectives: tuple[str, ...]
    conditions: Mapping[str, tuple[str, ...]]
    """Each condition that it supports, and the objectives under which it does."""
    conditions_in_blocks: tuple[str, ...] | None = None
    """Those that it also supports on data in blocks; None if it needs all the rows at once."""
    free_centers: bool = True
    """Whether it moves centres off the points. If not, a free problem gets an answer on the points."""
    only_free_euclidean: bool = False


SCOPES: dict[type[Method], Scope] = {
    Auto: Scope(_ALL, {"fixed": _WITH_CENTERS, "radius": ("kcenter",)}, conditions_in_blocks=("fixed", "radius")),
    Gonzalez: Scope(
        (*_WITH_CENTERS, "diameter"),
        {"fixed": _WITH_CENTERS, "radius": ("kcenter",)},
        conditions_in_blocks=("fixed", "radius"),
        free_centers=False,
    ),
    Lloyd: Scope(_WITH_CENTERS, {"fixed": _WITH_CENTERS}, conditions_in_blocks=("fixed",)),
    Swap: Scope(_WITH_CENTERS, {"fixed": _WITH_CENTERS}),
    Exact: Scope(_ALL, {"fixed": _WITH_CENTERS, "radius": ("kcenter",)}),
    PTAS: Scope(_WITH_CENTERS, {"fixed": _WITH_CENTERS}, only_free_euclidean=True),
}

CALL_CONDITIONS = {"evaluate": ("fixed",), "sweep": ("fixed",)}
"""These calls cost centres, or carry them from one k to the next, by code of their own."""


def check_method(method: object) -> None:
    if type(method) not in SCOPES:
        methods = ", ".join(f"foci.{kind.__name__}()" for kind in SCOPES)
        raise TypeError(f"`method` is one of {methods}, not {method!r}.")


def preferred_candidates(method: Method) -> str | None:
    """What candidates="auto" means for a method that has only one kind of centre."""
    scope = SCOPES[type(method)]
    if scope.only_free_euclidean:
        return "free"
    return None if scope.free_centers else "points"


def check_supported(problem: Problem, method: Method) -> None:
    """Refuse a problem that is not in the method's scope."""
    assert problem.count is not Count.UNSTATED
    scope = SCOPES[type(method)]
    name = type(method).__name__
    objective = problem.objective.name
    for condition in sorted(problem.conditions):
        if objective not in scope.conditions.get(condition, ()):
            raise ValueError(_why_not(condition, objective, name))
    if objective not in scope.objectives:
        others = " or ".join(kind.__name__ for kind, other in SCOPES.items() if objective in other.objectives)
        raise ValueError(f"{name} does not solve {objective}, which has no centres. Use {others}.")
    if scope.only_free_euclidean and not (problem.is_free and problem.space.metric == "euclidean"):
        raise ValueError(f"{name} is for free centres under the Euclidean distance. On finite candidates, use Exact.")


def _why_not(condition: str, objective: str, method_name: str) -> str:
    supported = {kind.__name__: scope.conditions.get(condition, ()) for kind, scope in SCOPES.items()}
    if others := " or ".join(name for name, objectives in supported.items() if objective in objectives):
        fault = "needs k" if condition == "radius" else "cannot meet this condition"
        return f"{method_name} {fault}. With `{condition}`, use {others}."
    if objectives := " or ".join(f'"{name}"' for name in sorted(set().union(*supported.values()))):
        return f'`{condition}` goes with the objective {objectives}, not "{objective}".'
    return f"No method supports `{condition}`."


def check_supported_in_blocks(problem: Problem, method: Method) -> None:
    check_supported(problem, method)
    if unsupported := problem.conditions.difference(SCOPES[type(method)].conditions_in_blocks or ()):
        raise not_in_blocks(f"{type(method).__name__} with `{min(unsupported)}`")


def check_supported_by(call: str, problem: Problem) -> None:
    if unsupported := problem.conditions.difference(CALL_CONDITIONS[call]):
        raise ValueError(f"foci.{call} does not support `{min(unsupported)}`.")
