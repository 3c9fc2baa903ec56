"""Every tuned number of the default k-means.

They were fitted together, on most data sets of the table "The default k-means" in docs/benchmarks.md. Rerun that table
after a change, and the rows `bits-*` and `low-effort-*` below it. No record ties one number to one row.

*Work* is in rough nanoseconds, counted and never measured, so a seed repeats its answer. A *visit* compares one point
with all centres, and a *pass* visits every point. A *share* is of the work of the step that it belongs to.
"""

from typing import NamedTuple


class KMeansTuning(NamedTuple):  # a dataclass with so many fields is slow to import
    # The cost model, in work. A vector holds 16 centres.
    dense_visit: tuple[float, float, float] = (12, 1, 0.22)  # fixed; for a vector; for each entry against a vector
    sparse_visit: tuple[float, float, float] = (15, 1, 0.2)  # the same
    move: tuple[float, float] = (25, 2)  # fixed; for each entry
    cached_vectors: int = 16_000  # vectors × columns at which cache misses make a sparse entry twice as slow
    most_cache_penalty: float = 2  # further entries that one may count for
    kernel_call: float = 5000
    trial: float = 2000  # a relocation takes at least this, and 1 for each point
    split_round: tuple[float, float, float] = (5e5, 30, 6)  # fixed; for a point; for each unit of its `row_work`
    merge_round: tuple[float, float] = (20, 20)  # for a coordinate of a centre; coordinates compared in 1 ns

    # The work of the whole search, at an effort of 1.
    base_work: float = 8e5
    extra_centers: int = 2  # work grows as k plus this
    work_per_center: tuple[float, float] = (3, 2000)  # times n; times √n
    narrow_visit: tuple[float, float] = (17, 0.28)  # the work of a visit in few columns: fixed; for a centre
    width_power: float = 0.82  # work grows as this power of a visit's work over that
    most_width_bonus: float = 1.5  # and also in proportion, up to this factor
    binary_base_work: float = 2e5
    binary_passes: tuple[float, float, float] = (5.5, 80, 30)  # least; √(set bits) for each further one; most
    small_binary_passes: float = 80  # up to `small_binary_points`; beyond, they fall as 1 / n²
    small_binary_points: int = 500

    # Coresets that are searched directly. One that becomes micro-clusters is sized with those, below.
    least_sample_saving: float = 2  # times fewer points; also for the samples of the local search
    least_pass_for_coreset: float = 3e5  # work; below it a coreset takes longer to make than it saves
    least_coreset: tuple[int, int] = (1000, 20)  # points in all; for each centre
    dense_coreset_passes: float = 120  # the work should allow this many over the coreset
    sparse_coreset_passes: float = 2
    wanted_points_per_center: int = 100  # even if the work then allows fewer passes,
    least_coreset_passes: float = 20  # down to this many
    most_coreset_entries: int = 1 << 24  # numbers that are copied, unless k needs more

    # Micro-clusters.
    micro_clusters: tuple[int, int] = (12, 200)  # for each centre; further ones
    micro_clusters_power: float = 0.6  # their count grows as this power of an effort above 1
    coarse_micro_clusters: tuple[int, int] = (8, 40)  # the same, for the second search
    least_coarse_saving: float = 2.5  # times fewer points
    least_micro_clusters_per_center: int = 2  # with fewer there is too little choice, and they are dropped
    points_per_micro_cluster: tuple[int, int] = (4, 50)  # least; wanted
    least_grouped_coreset: int = 30_000  # the coreset's wanted size, however few the micro-clusters are
    grouping_share: float = 0.6
    binary_grouping_share: float = 0.15
    spare_grouping_work: float = 1e6  # beyond that share
    least_pass_for_grouping: float = 1e4  # work; below it grouping would outlast the search
    grouping_steps: int = 2  # Lloyd's iterations, which even out the micro-clusters' shapes
    most_seeds_at_once: int = 1024  # more are divided into groups,
    seed_groups: int = 4  # this many for each `most_seeds_at_once`
    widest_sparse_grouped: int = 512  # columns, since micro-clusters are dense
    micro_cluster_passes: int = 80  # for each centre; few micro-clusters are soon solved
    spare_work_per_point: float = 100  # beyond those passes, where a pass over the points takes long anyway:
    points_without_spare_work: int = 30_000  # for each point beyond this many

    # One search or two.
    least_paired_points: int = 1500  # with fewer, or less work, a second search would mostly wait for the interpreter
    least_paired_work: float = 3e6
    most_easy_centers: int = 3  # an easy problem needs no second search
    most_easy_entries: int = 32  # k × the entries of a row
    lone_share: float = 0.75  # of a search that is the only one; on all of some binary points it has the whole
    paired_share: float = 0.55  # of each of two searches
    micro_cluster_share: float = 0.4  # the same, on micro-clusters
    ungrouping_steps: int = 3  # Lloyd's iterations on the points, after a search on their micro-clusters
    least_passes_to_repeat: float = 40  # if the work allows this many, the search is then repeated on the points,
    repeat_divisor: float = 6  # for the work over this

    # The genetic search.
    least_genetic_effort: float = 8
    population: int = 4  # solutions
    generations: int = 4
    least_genetic_passes: int = 30  # for each solution in each generation
    share_after_genetic: float = 0.2

    # The local search.
    stretch: float = 3e7  # work between two readings of the clock
    sample_passes: float = 150  # if the work allows fewer, begin on a sample that it allows this many over,
    least_sample_per_center: int = 30  # but of at least this many points
    sample_share: float = 0.4
    seeding_share: float = 0.05
    seeding_points_per_center: tuple[int, int] = (4, 40)  # least; most
    seeding_extra_centers: int = 4  # the first few centres get the points of this many more
    first_descent_share: float = 0.1
    first_descent_tol: float = 1e-4  # of the cost: a pass that saves less ends the first descent
    last_descent_passes: float = 2
    last_descent_share: float = 0.15  # at most
    least_last_descent: float = 2e5  # work that is always allowed, so that small inputs end at a local optimum
    temperature: float = 0.04  # of a cluster's mean cost: what a relocation may lose at first, and still be kept
    cooling_steps: int = 8
    cold_share: float = 0.15  # at the end, at a temperature of 0
    idle_change: float = 0.01  # of the temperature: a stretch that changes the cost less is the last,
    plain_separation: float = 12  # if `HartiganState.separation` is above this
    patience: float = 0.3  # see `ClusterArrays.patience`
    unopened_visit_share: float = 0.3  # of a visit's work, which it takes however few clusters are open

    # Regions.
    least_visit_for_regions: float = 1000  # work
    least_regions: int = 5
    centers_per_region: int = 28
    points_per_region: int = 300  # drawn, to choose the regions
    region_points_per_center: tuple[int, int] = (20, 1000)  # least; at an effort of 1, and growing as its root
    least_region_sample_saving: float = 1.5  # times fewer points
    region_rounds: tuple[float, float] = (1.7, 2.3)  # log₂(the first + the second × effort)
    region_steps: int = 2  # Lloyd's iterations before each round
    power_iterations: int = 3  # few, so that the direction of a cut stays random

    # The finish, on all points.
    cheap_split_rounds: float = 10  # split and merge if the search had the work of this many rounds,
    separation: float = 3.5  # or if `HartiganState.separation` is above this
    thorough_passes: float = 500  # and the search had fewer passes than this
    most_split_rounds: int = 30
    least_split_gain: float = 2e-3  # of the cost
    lloyd_iterations: int = 40  # at an effort of 1,
    lloyd_iterations_power: float = 1.5  # and growing as this power of it
    lloyd_tol: float = 3e-5  # as `Lloyd.tol`, and divided by the effort
    plain_lloyd_tol: float = 1e-5


KMEANS_TUNING = KMeansTuning()
