"""The tuned numbers of the default k-median. Work is in rough nanoseconds, and budgets are for an effort of 1.

After a change, rerun `python -m benchmarks.default_medoids` and the rows that each group names.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class KMedianTuning:
    # Which recipe
    pass_work: float = 1e9  # the most that one pass over all the candidates may take
    few_sites_per_center: int = 12  # with no more, a pass takes about as long as seeding does
    least_closing_share: float = 0.02  # of the candidates, for a closing pass over just some of them
    largest_table: int = 1 << 24  # distances

    # The Lagrangian search on all the points, as multiples of the caller's effort. See `plan.search_boost`.
    most_boost: float = 3
    least_large_boost: float = 0.3  # where distances are most expensive
    plain_scoring_work: float = 0.5  # for each point, at which a large input gets 1
    large_points: int = 3000  # from here up, a large input gets more than 1
    small_points: int = 1200  # from here down, a small input gets more than 1
    tiny_points: int = 200  # and at most 1 for each so many points,
    tiny_boost: float = 2  # or this

    # Swaps with sites near each centre
    small_swap_rounds: float = 2  # on the smaller problem, times the root of the effort
    small_swap_sites: int = 10  # for each centre
    nearby_share_exponents: tuple[float, float] = (-2.7, -0.7)  # a site has 10 to this power of its cluster nearer in
    centers_per_costly_site: int = 4  # this many centres add one site where points are served worst

    # On a coreset: the rows scale-growth-kmedian, scale-bits-1m-kmedian and items
    least_pair_work: float = 1  # cheaper distances save no more, since lists are made of them
    least_coreset: int = 1600  # points
    least_points_per_center: int = 10
    least_sites_per_center: int = 4
    coreset_boost: float = 2  # times the caller's effort
    validation_times: int = 8  # the validation sample's points, over the coreset's
    validation_sites_per_center: int = 3
    validation_effort: float = 0.5
    medoid_sample: int = 16  # the `sample` with which `recentering` seeks a cluster's medoid
    lloyd_iterations: int = 3

    # Central sites, where there are means: the rows onebatch and scale-kmedian
    central_candidates_per_center: int = 24
    least_central_coreset: int = 1000  # points; all the others help to choose the sites
    least_central_candidates: int = 400
    sites_per_group: int = 2
    central_rounds: int = 3  # the most
    central_sites: int = 8  # of each cluster, in one round
    judges_times: int = 4  # the points that judge its swaps, over the coreset's

    # On a graph's landmarks: graph-grid-40k and scale-grid-1m
    landmarks_per_center: int = 150  # times the root of the effort
    least_counted_centers: int = 30  # a smaller k gets as many landmarks as this one
    least_landmarks_per_center: int = 4  # with fewer, the whole graph is searched
    graph_swap_rounds: float = 3  # on the whole graph
    graph_swap_sites: int = 3  # for each centre
    hub_rounds: int = 4  # the most, of swaps with hubs
    weightless_rounds: int = 8  # where all the candidates have weight 0, times the root of the effort
    weightless_sites: int = 12  # for each centre, likewise

    # Free centres: `python -m benchmarks.essay`
    free_points: int = 3000  # the least in the coreset, times the root of the effort
    free_points_per_center: int = 40
    restarts_work: float = 1e7  # for one pass over the sites in each restart
    most_restarts: int = 8


KMEDIAN_TUNING = KMedianTuning()
