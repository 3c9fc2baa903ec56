"""Local search for k-means by single-point moves and by relocating centres.

Hartigan's moves (Hartigan and Wong, 1979) leave far fewer local optima than Lloyd's iteration. A relocation takes a
centre from where it is least useful to where the cost is high, as in random swap (Fränti and Kivijärvi, 2000), and only
the clusters nearby are repaired. Slightly worse states are kept at first, as in annealing. No factor is guaranteed.
"""

from foci._support.arrays import Array
from foci.methods.base import Run
from foci.methods.kmeans.hartigan import HartiganState
from foci.methods.sampling import draw


def local_search(state: HartiganState, work: float, run: Run) -> bool:
    """Cluster the rows, which are in random order, and improve the clusters. True if no single move helps any more."""
    tuning = state.tuning
    _begin_on_a_sample(state, work, run)
    _seed(state, run)
    if run.budget.cut_short:
        return False
    descent = tuning.descent_share * work
    _descend(state, descent, run)
    if state.k > max(len(state.fixed), 1):
        _anneal(state, work - descent, run)
    return _descend(state, max(descent, tuning.least_last_descent), run)


def _begin_on_a_sample(state: HartiganState, work: float, run: Run) -> None:
    """Where the work allows few passes, begin on a sample: each trial takes less, and tells nearly as much."""
    tuning = state.tuning
    size = max(tuning.least_points_per_center * state.k, int(work / state.work_for.visit / tuning.sample_passes))
    has_start = state.labels[0] >= 0
    if has_start or len(state.rows) <= tuning.least_sample_saving * size:
        return
    sample = HartiganState(state.rows.first(size), state.k, state.fixed, state.work_for, tuning)
    local_search(sample, tuning.sample_share * work, run)
    state.adopt(sample.labels)
    state.work += sample.work


def _seed(state: HartiganState, run: Run) -> None:
    """Double the centres again and again, on points drawn by their cost, while the sample grows with them."""
    tuning, all_rows, k = state.tuning, state.all_rows, state.k
    per_center = tuning.seeding_points_per_center
    state.open(max(state.n_open, 1))
    while state.n_open < k:
        run.budget.report("seeding", state.n_open, k)
        count = min(k, 2 * state.n_open + 1)
        size = per_center * count
        _visit(state, all_rows[:size], run)
        if run.budget.expired():
            return
        seeds = draw(state.costs[:size], count - state.n_open, run.rng)
        state.open(count)
        state.visit(all_rows[seeds])
    size = per_center * k
    if len(all_rows) > tuning.least_sample_saving * size and state.labels[size] < 0:
        _visit(state, all_rows[:size], run)
    _visit(state, all_rows, run)


def _descend(state: HartiganState, work: float, run: Run) -> bool:
    """Visit the points that are due, and all when none of those moves. True if a whole pass moved none."""
    limit = state.work + work
    while state.work < limit and not run.budget.expired():
        most = 1 + int((limit - state.work) / state.work_for.visit)
        if not _visit(state, state.due()[:most], run) and not _visit(state, state.all_rows[:most], run):
            return most >= len(state.rows)
    return False


def _anneal(state: HartiganState, limit: float, run: Run) -> None:
    """Relocate centres until the `limit` of work, and end at the cheapest state seen between stretches."""
    tuning = state.tuning
    span = limit - state.work
    first_temperature = tuning.temperature * state.costs.sum() / state.k
    best_saved, best_labels = state.saved, state.labels.copy()
    while first_temperature > 0 and (left := limit - state.work) > 0 and not run.budget.expired():
        run.budget.report("searching", span - left, span)
        saved_before = state.saved
        stretch = min(left, span / tuning.cooling_steps, tuning.stretch)
        temperature = first_temperature * (left - stretch) / span
        state.relocate(stretch, min(left, 2 * tuning.stretch), temperature, run.rng)
        if state.saved > best_saved:
            best_saved, best_labels = state.saved, state.labels.copy()
        is_idle = abs(state.saved - saved_before) < tuning.idle_change * first_temperature
        if is_idle and state.separation > tuning.plain_separation:
            break
    if state.saved < best_saved:
        state.adopt(best_labels)
        _visit(state, state.all_rows, run)


def _visit(state: HartiganState, rows: Array, run: Run) -> int:
    """As `state.visit`, but a stretch at a time, so that the time limit is kept."""
    size = 1 + int(state.tuning.stretch / (state.work_for.visit + state.work_for.move))
    moves = state.visit(rows[:size])
    for first in range(size, len(rows), size):
        if run.budget.expired():
            break
        moves += state.visit(rows[first : first + size])
    return moves
