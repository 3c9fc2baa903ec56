"""Which problems `Exact` and `PTAS` take. docs/exact.md says what each search's time is exponential in."""

from foci.methods.line import is_on_a_line
from foci.problem.problem import Problem

TINY = {"kmeans": 30, "kmedian": 20, "kcenter": 50, "diameter": 50, "minsum": 20, "minsum_squared": 20}
"""The most points whose partitions are searched without a time limit."""
_MOST_PARTITIONED = 200  # points, with a time limit
_MOST_PAIRS = 1 << 24  # points × candidates
_MOST_VALUES = 10**7  # points × columns, for a search over free centres
_MOST_UNKNOWNS = 16  # k × columns, for a search over boxes without a time limit
_MOST_BALLS, _MOST_EXACT_BALLS = 8, 4  # k, for a search over core sets without a time limit
_MOST_SPANNED = 500  # the lesser of points and columns, for the centre of one cluster
_MOST_CERTIFIED = 200  # centres
_MOST_CERTIFIED_COLUMNS = 3  # for k-median

_USE_AUTO = "Use Auto(), and certify() its result to see how near optimal it is."


def check_conditions(name: str, problem: Problem, *allowed: str) -> None:
    """Refuse a condition that the method's proofs do not allow for."""
    if unknown := sorted(problem.conditions.difference(allowed)):
        raise ValueError(
            f"{name} proves nothing about a problem with {' and '.join(unknown)}. "
            "Pose the problem without that, or use another method."
        )


def check_exact_size(problem: Problem, has_time_limit: bool) -> None:
    n, name = len(problem.space), problem.objective.name
    if not problem.objective.is_pairwise and is_on_a_line(problem):
        return
    if not problem.is_free and not problem.objective.is_pairwise:
        if n * len(problem.sites) > _MOST_PAIRS:
            raise ValueError(
                f"Exact takes at most {_MOST_PAIRS:,} pairs of a point and a candidate, and here are "
                f"{n:,} × {len(problem.sites):,}. {_USE_AUTO}"
            )
        return
    if problem.radius is not None:
        raise ValueError('With `radius`, Exact needs candidates="points" or given sites, except on a line.')
    if _is_plain(problem) or is_tiny(problem, has_time_limit) or (name == "diameter" and is_on_a_line(problem)):
        return
    if is_geometric(problem) and (has_time_limit or (name == "kcenter" and problem.k <= _MOST_EXACT_BALLS)):
        return
    kind = f"{name} with free centres" if problem.is_free else name
    advice = "For a proved factor, set time_limit or use PTAS(eps)." if is_geometric(problem) else _USE_AUTO
    raise ValueError(f"Exact {kind} takes at most {TINY[name]} points, not {n:,}. {advice}")


def check_ptas_size(problem: Problem, eps: float, has_time_limit: bool) -> None:
    if is_on_a_line(problem) or _is_plain(problem):
        return
    if not is_geometric(problem):
        raise ValueError(
            f"PTAS takes at most {_MOST_VALUES:,} values, and here are {len(problem.space):,} rows × "
            f"{_width(problem):,} columns. {_USE_AUTO}"
        )
    if not (_has_tight_certificate(problem) or eps >= 1 or can_search(problem, has_time_limit)):
        raise ValueError(f"PTAS({eps:g}) cannot finish here. {search_limits(problem)}")


def is_tiny(problem: Problem, has_time_limit: bool) -> bool:
    return len(problem.space) <= (_MOST_PARTITIONED if has_time_limit else TINY[problem.objective.name])


def is_geometric(problem: Problem) -> bool:
    is_euclidean = problem.is_free and problem.space.metric == "euclidean"
    return is_euclidean and len(problem.space) * _width(problem) <= _MOST_VALUES


def can_search(problem: Problem, has_time_limit: bool) -> bool:
    k = problem.k - len(problem.fixed)
    is_small = k * _width(problem) <= _MOST_UNKNOWNS if problem.objective.is_sum else k <= _MOST_BALLS
    return has_time_limit or is_small or is_tiny(problem, has_time_limit=False)


def search_limits(problem: Problem) -> str:
    limit = f"k × columns ≤ {_MOST_UNKNOWNS}" if problem.objective.is_sum else f"k ≤ {_MOST_BALLS}"
    return (
        f"Its search takes {limit}, or at most {TINY[problem.objective.name]} points. "
        "Raise eps, or set time_limit to get the factor proved by then."
    )


def _width(problem: Problem) -> int:
    return problem.fixed.shape[1]


def _is_plain(problem: Problem) -> bool:
    """Whether there is nothing to search: one cluster, no centre to place, or one for every point."""
    if problem.k == 1 and problem.objective.name in ("kmedian", "kcenter") and problem.space.metric == "euclidean":
        return is_geometric(problem) and min(len(problem.space), _width(problem)) <= _MOST_SPANNED
    return problem.k in (1, len(problem.fixed), len(problem.fixed) + len(problem.space))


def _has_tight_certificate(problem: Problem) -> bool:
    """Whether a certificate may prove the factor, where the problem is beyond the searches."""
    if problem.k - len(problem.fixed) > _MOST_CERTIFIED:
        return False
    name = problem.objective.name
    return name == "kmeans" or (name == "kmedian" and _width(problem) <= _MOST_CERTIFIED_COLUMNS)
