"""The tuned numbers of the default k-center and covers. Work is in rough nanoseconds, and budgets are for effort 1.

After a change, rerun `python -m benchmarks.default_medoids` and the scale-growth-kcenter rows.
"""

from dataclasses import dataclass

from foci.methods.cover_search import COVER_TUNING, CoverTuning


@dataclass(frozen=True)
class KCenterTuning:
    cover: CoverTuning = COVER_TUNING

    # Shrinking the radius
    first_step: float = 0.12  # the share of the radius that an attempt takes off
    step_divisor: float = 3  # after a failure
    crowded_points: int = 200  # for each centre; with more, the centres are recentred after each cover
    recenterings: int = 4  # the most after one cover
    worthwhile_ratio: float = 0.99  # of the radius; a recentring that leaves more is the last
    recentering_checks: int = 3  # its work, in checks of a cover on all the points
    recentering_sorts: int = 2  # and in sortings of the weightless sites

    # The greedy cover
    greedy_work: float = 2e9  # for all its rounds
    round_work: float = 1e9  # to measure one round's lists
    round_pairs: float = 4e6  # listed in one round
    most_round_scale: float = 2  # more effort does not make a round larger
    scale_divisor: float = 4  # after a round whose lists were too long
    round_set_up_work: float = 1e6
    round_point_work: float = 50  # for each point
    listed_pair_work: float = 40  # to list a pair and cover with it
    probe_sites: int = 24  # whose lists show how long the others will be
    probe_points: int = 4096
    least_gain_divisor: int = 64  # on a sample, a site opens only if it covers one in this many of what the best does

    # Thinning a cover
    thinning_boost: float = 1.5  # times the caller's effort
    first_share: float = 0.12  # of the centres, that an attempt takes away
    share_divisor: float = 2.5  # after a failure
    margin_per_share: float = 0.4  # crowded points are covered within a radius that is smaller by this times the share
    thinning_rounds: int = 5  # of the cover search, when several centres are taken away
    near_miss_clusters: float = 1.5  # with points left out, for each centre taken away
    mending_effort: float = 0.125  # of the greedy cover that mends a near miss, times the caller's
    mending_checks: int = 2  # its work, in checks of a cover on all the points

    # A large graph
    landmarks_per_center: int = 80  # times the root of the effort
    least_landmarks: int = 16_000  # likewise
    least_landmark_effort: float = 0.1
    nodes_per_landmark: int = 4  # with no more, the whole graph is searched
    weightless_landmarks: int = 4  # near each centre
    offset_margin: float = 1.5  # taken off a radius, in mean distances from a point to its landmark
    least_radius_kept: float = 0.5  # where landmarks leave less of it, as around hubs, the whole graph is searched

    # Free centres
    lloyd_iterations: int = 30
    restarts_work: float = 1e8  # for all the restarts together
    most_restarts: float = 12
    ball_work: float = 1.5e6  # for one cluster's enclosing balls, in one restart
    restart_passes: int = 20  # over all pairs of a point and a centre, in one restart
    pair_overhead_work: float = 2  # for each such pair, beside its distance
    bisection_restarts: float = 0.5  # the share of the restarts that each number of centres gets
    bisection_divisor: int = 50  # the bisection ends within one in this many of the centres


KCENTER_TUNING = KCenterTuning()
