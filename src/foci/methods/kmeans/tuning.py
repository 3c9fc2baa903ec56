"""Every tuned number of the default k-means.

They were chosen on the data sets of the table "The default k-means" in docs/benchmarks.md. Rerun that table after a
change, the rows `bits-*` and `low-effort-*` below it, and `benchmarks.gauntlet`.

*Work* is in rough nanoseconds, counted and never measured, so a seed repeats its answer. A *visit* compares one point
with all centres, and a *pass* visits every point. A *share* is of the work of the search that it belongs to.
"""

from typing import NamedTuple


class KMeansTuning(NamedTuple):  # a dataclass with so many fields is slow to import
    # The cost model, in work. A vector holds 16 centres.
    visit: float = 12
    visit_per_vector: float = 1
    visit_per_entry: float = 0.2  # against each vector
    move: float = 25
    move_per_entry: float = 2
    kernel_call: float = 5000

    # The work of one search, at an effort of 1.
    base_work: float = 8e5
    center_work: float = 900  # on dense rows, times k √n
    center_work_per_column: float = 25  # the same
    most_sparse_passes: float = 35  # on sparse rows,
    few_sparse_points: int = 8000  # up to this many; over more they fall as 1 / √n,
    least_sparse_passes: float = 10  # down to this
    least_paired_work: float = 2.5e6  # with less, a second search would mostly wait for the interpreter

    # Samples and coresets.
    least_sample_saving: float = 2  # times fewer points
    least_points_per_center: int = 40
    most_coreset_entries: int = 1 << 24  # numbers that are copied, unless k needs more

    # Micro-clusters.
    micro_clusters_per_center: int = 12
    further_micro_clusters: int = 300
    least_micro_clusters_per_center: int = 2  # with fewer there is too little choice, and they are dropped
    least_grouping_saving: float = 3  # times fewer numbers
    least_grouped_work: float = 5e5  # of a search; grouping would outlast a shorter one
    points_per_micro_cluster: int = 100  # far more points become a coreset first
    grouping_steps: int = 2  # Lloyd's iterations, which even out the micro-clusters' shapes
    most_seeds_at_once: int = 1024  # more are divided into groups,
    seed_groups: int = 4  # this many for each `most_seeds_at_once`
    micro_cluster_share: float = 0.5  # the rest is for the points,
    least_passes_on_points: float = 7  # if it allows this many
    mending_steps: int = 3  # Lloyd's iterations, which mend the rough borders that micro-clusters or regions leave

    # The local search.
    stretch: float = 3e7  # work between two readings of the clock
    sample_passes: float = 150  # if the work allows fewer, begin on a sample that it allows this many over
    sample_share: float = 0.25
    seeding_points_per_center: int = 10
    descent_share: float = 0.05  # before the relocations, and again after them
    least_last_descent: float = 2e5  # work that is always allowed, so that small inputs end at a local optimum
    temperature: float = 0.04  # of a cluster's mean cost: what a relocation may lose at first, and still be kept
    cooling_steps: int = 8
    plain_separation: float = 12  # the `HartiganState.separation` of clusters that lie plainly apart
    idle_change: float = 0.01  # of the temperature: among such clusters, a stretch that changes less is the last
    dense_patience: float = 0.3  # see `ClusterArrays.patience`
    sparse_patience: float = 1.5

    # Regions.
    least_visit_for_regions: float = 1000  # work
    least_regions: int = 5
    centers_per_region: int = 28
    points_per_region: int = 300  # drawn, to choose the regions
    region_points_per_center: int = 900  # at an effort of 1, and growing as its root
    region_rounds: int = 2  # the same
    power_iterations: int = 3  # few, so that the direction of a cut stays random

    # The finish, on all points.
    sparse_separation: float = 2.5  # split and merge above this; on dense rows, above `plain_separation`
    least_split_gain: float = 2e-3  # of the cost
    lloyd_iterations: int = 30  # times the effort
    lloyd_tol: float = 5e-6  # as `Lloyd.tol`, and divided by the effort


KMEANS_TUNING = KMeansTuning()
