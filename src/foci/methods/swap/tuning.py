"""The tuned numbers of the swap searches. Work is in rough nanoseconds.

They decide how soon the centres are stable, never whether. After a change, rerun the swap, matrix and two-swaps rows of
docs/benchmarks.md.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SwapTuning:
    # Scoring the candidates in batches
    first_batch: int = 512  # sites, however few the centres
    first_batch_per_center: int = 30
    batch_growth: int = 16  # each batch over the one before
    most_batch_work: float = 4e9
    least_batch_per_center: int = 16  # however much work that is
    sites_per_shortlisted: int = 12  # of a batch
    least_shortlist_searches: int = 4  # a shortlist has the sites for this many searches
    rank_weight: float = 0.3  # the turns that a site waits for each k sites that score better

    # Searching among the best sites, on their cost lists
    searches_per_pass: int = 24  # this many take as long as scoring all the candidates
    least_search_work: float = 6e5  # that one takes, however few its sites
    least_searched: int = 16  # sites
    searched_per_center: float = 3  # the least, where scoring a site is over half the work of searching over it
    cheap_searched_per_center: float = 1.5  # and elsewhere
    most_listed: int = 1 << 23  # pairs expected in one search; twice as many are allowed
    least_listed_sites: int = 4  # however long their lists
    listed_pair_work: float = 25  # to list a pair and search over it
    kept_pair_work: float = 14  # to keep it instead of measuring it again

    # Scouting scores the sites on a sample of the points first. It saves a tenth of swap-tanimoto-hiv-20k's distances.
    scouting_pair_work: float = 0.3  # the least for each point and site scored
    scouting_points_per_center: int = 100  # the least
    scouting_batches: int = 4  # the candidates must fill more first batches than this
    points_per_scout: int = 12
    scouted_searches: int = 2  # it keeps the sites for this many searches

    # Swaps of several centres, for sums
    most_pairs: int = 1 << 23  # in the cost lists at one time
    ascent_steps: int = 60  # of one subgradient ascent
    first_ascent_step: float = 0.3
    ascent_step_pairs: int = 20_000  # the overhead of a step, in listed pairs
    least_ascent_saving: int = 2  # branching must look this many times the work of an ascent
    stalled_share: float = 0.7  # of the sites; an ascent that rules out too few to leave less is the last

    # Swaps for k-center
    most_kept_bits: int = 1 << 29  # of hard points, from one covering problem for the next
    most_distances: int = 1 << 22  # computed to choose among sites
    lloyd_iterations: int = 30  # between swaps, for free centres

    # What `Swap(p)` refuses. The rates of growth are from experience.
    hopeless_work: float = 2e12  # about half an hour
    hopeless_size: int = 64  # centres in one swap
    removal_work: int = 30_000  # for each set of leaving centres, however easy
    covering_site_work: int = 20_000  # for each nearby site, when two centres leave in k-center
    covering_growth: int = 8  # for each further centre
    ascent_growth: int = 4  # likewise, for sums


SWAP_TUNING = SwapTuning()
