"""The plan of the default k-center, and of a cover within a radius: which stages run, and at what sizes."""

from dataclasses import dataclass
from typing import NamedTuple

from foci._support.text import counted
from foci.methods.gonzalez import FARTHEST_FIRST
from foci.methods.kcenter.tuning import KCenterTuning
from foci.methods.lloyd import LloydIterations
from foci.methods.plan import Plan, Stage, Step
from foci.problem.problem import Problem
from foci.spaces.graph import Graph


class KCenterFeatures(NamedTuple):
    """All that a plan depends on."""

    n_points: int
    n_nodes: int
    """0 unless the space is a graph."""
    k: int
    n_fixed: int
    is_free: bool
    has_radius: bool
    pair_work: float

    @classmethod
    def of(cls, problem: Problem) -> "KCenterFeatures":
        space = problem.space
        return cls(
            n_points=len(space),
            n_nodes=space.n_sites if isinstance(space, Graph) else 0,
            k=problem.k,
            n_fixed=len(problem.fixed),
            is_free=problem.is_free,
            has_radius=problem.radius is not None,
            pair_work=space.pair_work,
        )


SET_FREE = Step("let the centres leave the points")


@dataclass(frozen=True)
class ShrinkRadius(Stage):
    effort: float
    landmarks: int
    """0 to search all the points."""

    def __str__(self) -> str:
        return _on_landmarks("shrink the radius by local search for set cover", self.landmarks)


@dataclass(frozen=True)
class CoverAndThin(Stage):
    effort: float
    landmarks: int
    """0 to search all the points. In a plan it is the least: a first cover shows how many are needed."""

    def __str__(self) -> str:
        return _on_landmarks("cover greedily, then remove centres by local search for set cover", self.landmarks)


def _on_landmarks(words: str, landmarks: int) -> str:
    return f"{words}, on about {landmarks:,} landmarks" if landmarks else words


@dataclass(frozen=True)
class RestartBalls(Stage):
    count: int

    def __str__(self) -> str:
        return f"run Lloyd's method from {counted(self.count, 'further start')}, and keep the best answer"


@dataclass(frozen=True)
class BisectCenters(Stage):
    effort: float

    def __str__(self) -> str:
        return "bisect on the number of centres, solving k-center for each"


def plan(features: KCenterFeatures, effort: float, tuning: KCenterTuning) -> Plan:
    """Free centres take the same first stages as those on sites, while they are held on the points."""
    stages: list[Stage]
    if features.has_radius:
        stages = [CoverAndThin(effort, landmark_count(features.n_nodes, 1, effort, tuning))]
        if features.is_free:
            stages += [SET_FREE, BisectCenters(effort)]
        return tuple(stages)

    stages = [FARTHEST_FIRST, ShrinkRadius(effort, landmark_count(features.n_nodes, features.k, effort, tuning))]
    if features.is_free:
        stages += [SET_FREE, LloydIterations(tuning.lloyd_iterations)]
        if count := _restart_count(features, effort, tuning):
            stages.append(RestartBalls(count))
    return tuple(stages)


def landmark_count(n_nodes: int, k: int, effort: float, tuning: KCenterTuning) -> int:
    """How many landmarks a graph is contracted to, for k centres; 0 if that would save too little."""
    count = max(int(max(tuning.landmarks_per_center * k, tuning.least_landmarks) * effort**0.5), k)
    return count if n_nodes > tuning.nodes_per_landmark * count else 0


def _restart_count(features: KCenterFeatures, effort: float, tuning: KCenterTuning) -> int:
    if features.k - features.n_fixed <= 1:
        return 0
    iteration_work = features.n_points * (tuning.cover.label_work + features.k * features.pair_work)
    restart_work = features.k * tuning.ball_work + tuning.lloyd_iterations * iteration_work
    return int(effort * min(tuning.restarts_work / restart_work, tuning.most_restarts))
