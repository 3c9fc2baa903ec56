"""The tuned numbers of the default k-center and covers. Work is in rough nanoseconds, and budgets are for effort 1.

After a change, rerun `python -m benchmarks.default_medoids` and the scale-growth-kcenter rows.
"""

from dataclasses import dataclass

from foci.methods.cover_search import COVER_TUNING, CoverTuning


@dataclass(frozen=True)
class KCenterTuning:
    cover: CoverTuning = COVER_TUNING

    # Attempts at a smaller radius, or at fewer centres
    first_step: float = 0.12  # the share of the radius that the first takes off
    first_share: float = 0.12  # of the centres, that the first takes away
    retreat: float = 3  # after a failure, the next attempt asks for this many times less
    margin_per_share: float = 0.4  # crowded points are covered within a radius that is smaller by this times the share
    thinning_boost: float = 1.5  # times the effort, for the search for fewer centres
    thinning_rounds: int = 5  # of the cover search, when several centres are taken away

    # Recentring
    crowded_points: int = 200  # for each centre; with more, the centres are recentred after each cover
    worthwhile_ratio: float = 0.99  # of the radius; a recentring that leaves more is the last
    recentering_checks: int = 3  # its work, in checks of a cover

    # The greedy cover
    greedy_work: float = 2e9  # for all its rounds
    round_pairs: float = 4e6  # listed in one round
    probe_sites: int = 24  # whose lists show how long the others will be
    least_gain_divisor: int = 64  # on a sample, a site opens only if it covers one in this many of what the best does

    # A large graph
    landmarks_per_center: int = 80  # times the root of the effort
    least_landmarks: int = 16_000  # likewise
    nodes_per_landmark: int = 4  # with no more, the whole graph is searched
    weightless_landmarks: int = 4  # near each centre
    hub_growth: int = 4  # of the number of hubs that are tried as a cover

    # Free centres
    lloyd_iterations: int = 30
    restarts_work: float = 1e8  # for all the restarts together
    most_restarts: float = 12
    ball_work: float = 1.5e6  # for one cluster's enclosing balls, in one restart
    bisection_divisor: int = 50  # the bisection ends within one in this many of the centres


KCENTER_TUNING = KCenterTuning()
