"""The tuned numbers of the searches for witnesses. They decide how good a bound is and how soon, never if it holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CertificateTuning:
    # Time. A *check* is as long as the checker was timed, or is expected, to take.
    check_reserve: float = 1.15  # checks kept back
    rough_reserve: float = 1.5  # the same, for a check or a step whose time is only roughly known
    double_reserve: float = 2.5  # checks kept back where the search runs the checker once itself
    seconds_per_work: float = 4e-9  # for a unit of a space's `pair_work`, over all the passes of a search

    # "prices" on large graphs, and "point_prices".
    first_reach: float = 0.75  # quantile of the distances to the centres
    reach_shrink: float = 0.6  # factor
    point_part_rows: tuple[int, int] = (100, 600)  # least and most
    point_part_rows_per_center: int = 20
    point_part_steps: int = 60

    # "packing". A phase is the steps of an ascent, the first rise of the radius, and how finely that is bisected.
    packing_phases: tuple[tuple[int, float, float], ...] = ((200, 0.25, 0.01), (1000, 0.002, 0.002), (5000, 5e-4, 5e-4))
    packing_start: float = 0.99  # share of what "spread" proved
    packing_first_step: float = 0.2  # share of a weight
    packing_pairs_per_center: int = 300_000  # with no more pairs of a point and a site, all points are weighed
    packing_points_per_center: int = 10  # the same, with no more points
    packing_sites: int = 20_000  # the most that are listed
    packing_sites_per_center: int = 50  # or this many, if that is more
    used_sites_per_center: int = 16  # kept from one ascent for the next
    tries_with_other_sites: int = 8
    surplus: float = 1e-7  # share of the weight; far above the checker's margin for rounding
    soonest_surplus: float = 0.7  # share of an ascent, where some sites are not listed
    next_distance_reach: float = 1.25  # in radii
    farthest_part: int = 10  # one row in this many, the farthest from the centres, is looked at early
    rows_per_step: int = 200  # looked through for hard points
    short_cover: float = 0.95  # share of the least cover of a hard point
    least_new_hard: int = 16  # points

    # "free_medians".
    median_rounds: int = 24
    median_stalls: int = 4  # rounds that gain nothing
    median_steps: int = 300
    median_sample: int = 8000  # draws
    median_sample_per_center: int = 50  # draws, if that is more
    least_samples: int = 3  # data no larger than this many samples is searched directly
    sample_share: float = 0.25  # of the time left
    sample_seconds: float = 2  # at most
    sample_worth: float = 0.9  # the share of a sample's bound that is expected to hold on all rows
    median_rises: tuple[float, float] = (0.6, 0.15)  # shares of a multiplier: at first, and after a sample
    median_rise_shrink: float = 0.7  # factor for each round
    median_steps_per_rise: int = 8  # the first step is this much smaller than the rise
    median_tolerance: float = 0.05  # share of the gap that is left
    median_gain: float = 2e-5  # share of the cost: less is no gain
    median_close_enough: float = 5e-5  # share of the cost
    median_trials: int = 400  # scattered trial centres
    median_trials_per_center: int = 24  # if that is more
    median_scatter: tuple[float, float] = (-6, -0.5)  # logarithms, in multipliers for each unit of weight
    median_peaks_per_center: int = 8
    median_branch_reserve: float = 1.25  # checks
    distances_at_once: int = 1 << 20

    # "apart" and "levels".
    apart_restarts: int = 60
    apart_gain: float = 1e-4  # share of the least distance
    level_references: tuple[int, int] = (64, 1024)  # least and usual number of points
    level_references_per_center: int = 8
    level_distances: int = 1 << 22  # the most that are sorted
    level_work_per_second: float = 4e8  # in units of `pair_work`
    level_bisections: int = 30

    # "free_means": which bound.
    box_columns: int = 3  # up to this many columns, boxes alone
    box_axes: tuple[tuple[int, int], ...] = ((3000, 5), (20_000, 4))  # up to this many rows, this many axes
    box_shares: tuple[float, float] = (0.4, 0.9)  # of the cost along the axes: if parts would miss rows, and if not
    negligible_axis: float = 0.002  # share of the cost
    parts_before_boxes: float = 0.3  # share of the time
    sketch_rows: int = 1000
    sketch_axes: int = 12

    # "free_means" by boxes. Temperatures are in mean costs of a cluster.
    gridless_points: int = 4000  # so few need no grid
    gridless_points_per_center: int = 30
    most_corners: int = 2**17
    first_grid_loss: float = 0.2  # share of the cost
    first_temperature: float = 0.05
    last_temperature: float = 1e-5
    cooling: float = 0.6  # factor
    grid_rounds: int = 60
    box_close_enough: float = 1e-7  # share of the cost
    first_trials_per_center: int = 10
    new_trials_per_center: int = 20
    trial_pairs: int = 2**25  # the most that are listed
    points_per_cell: int = 16  # near points are kept together down to cells of this size
    lbfgs_steps: int = 30
    widest_trust: float = 0.4  # the share of a multiplier by which one round may move it
    finer_grid_trust: float = 0.1
    trust_growth: float = 1.3  # factor, after a good round
    trust_shrink: float = 3  # divisor, after a bad one
    notable_gain: float = 3  # in temperatures
    hopeless_gain: float = 10  # in temperatures: trial centres so far below the best are dropped
    most_boxes: int = 2**24
    tree_time: tuple[float, float] = (0.8, 1.1)  # shares of a tree's time between which it grows ever coarser
    scipy_import_seconds: float = 0.15

    # "free_means" by parts. Three steps come within a tenth of what a part can prove, and a dozen within a hundredth.
    part_rows: tuple[int, int, int] = (128, 256, 2000)  # least, first and most
    part_rows_per_center: tuple[int, int] = (6, 12)  # first and ample
    part_steps: tuple[int, int, int, int] = (3, 6, 12, 400)  # fewest, quick, ample and most
    part_seconds_per_row: float = 2.5e-5
    part_converged: float = 3e-5  # share of the part's cost
    steps_per_estimate: int = 10
    witness_bytes: int = 2**27  # a row's floors take as many bytes as its part has rows
    sketch_share: float = 1 / 30  # of the time; cutting the cells takes several times as long again
    plain_growth: tuple[float, float] = (1.5, 16)  # least and most factor from one count of rows to the next


TUNING = CertificateTuning()
