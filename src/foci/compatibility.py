"""Which objectives, distances, candidates and methods go together. It drives the refusals and the contract test."""

from typing import NamedTuple

from foci.methods.auto import Auto
from foci.methods.base import Method
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.methods.swap import Swap

FREE_CENTERS = {
    "kmeans": ("euclidean", "cosine"),
    "kmedian": ("euclidean", "manhattan", "hamming"),
    "kcenter": ("euclidean", "chebyshev"),
}
"""For each objective, the distances under which a cluster has a best centre that foci can compute."""


class Scope(NamedTuple):
    free_centers: bool
    """Whether it moves centres off the points. If not, a free problem gets an answer on the points."""
    radius: bool


SCOPES: dict[type[Method], Scope] = {
    Auto: Scope(free_centers=True, radius=True),
    Gonzalez: Scope(free_centers=False, radius=True),
    Lloyd: Scope(free_centers=True, radius=False),
    Swap: Scope(free_centers=True, radius=False),
}


def has_free_centers(objective: str, metric: str) -> bool:
    return metric in FREE_CENTERS.get(objective, ())


def no_free_centers(objective: str, metric: str) -> str:
    offered = "; ".join(f"{name} under {' or '.join(metrics)}" for name, metrics in FREE_CENTERS.items())
    return (
        f"{objective} under the {metric} distance has no free centres (there are for {offered}). "
        'Use candidates="points".'
    )


def refusal(objective: str, metric: str, is_free: bool, method: type[Method], has_radius: bool) -> str | None:
    """Why these do not go together; None if they do."""
    scope = SCOPES[method]
    if has_radius and objective != "kcenter":
        return f'`radius` goes with the objective "kcenter", not "{objective}".'
    if has_radius and not scope.radius:
        return f"{method.__name__} needs k. With `radius`, use {_having('radius')}."
    if is_free and not has_free_centers(objective, metric):
        return no_free_centers(objective, metric)
    return None


def _having(feature: str) -> str:
    return " or ".join(method.__name__ for method, scope in SCOPES.items() if getattr(scope, feature))
