import math
from collections import Counter

import numpy as np
import pytest

import foci

POINTS = [tuple(row) for row in np.random.default_rng(0).normal(size=(300, 2))]


def counted_swap(is_metric):
    calls = Counter()

    def distance(a, b):
        calls[a, b] += 1
        return math.dist(a, b)

    return foci.cluster(foci.Items(POINTS, distance, is_metric), 15, method=foci.Swap()), calls


def test_no_pair_is_measured_twice_and_a_metric_saves_most():
    (plain, plain_calls), (metric, metric_calls) = counted_swap(False), counted_swap(True)
    assert max(plain_calls.values()) == max(metric_calls.values()) == 1
    assert len(metric_calls) < 0.4 * len(plain_calls), "symmetry alone saves half"
    assert plain.guarantee is None
    assert metric.guarantee.factor == 5


def test_a_small_cache_changes_no_answer(monkeypatch):
    expected = counted_swap(True)[0].cost
    monkeypatch.setattr("foci.spaces.item_distances.CACHE_SIZE", 101)
    assert counted_swap(True)[0].cost == expected


def test_an_exception_arrives_with_its_pair():
    def distance(a, b):
        return 1 / (a != "c" or b != "a") * (a != b)

    with pytest.raises(ZeroDivisionError, match=r"item 2 \('c'\) to item 0 \('a'\)"):
        foci.cluster(foci.Items(list("abcd"), distance), 1, init=[0])


@pytest.mark.parametrize(
    ("answer", "error"), [(np.nan, ValueError), (-1, ValueError), (None, TypeError), ("1", TypeError)]
)
def test_a_bad_answer_names_its_pair(answer, error):
    with pytest.raises(error, match=r"item . \('.'\) to item"):
        foci.cluster(foci.Items(["a", "b"], lambda a, b: 0 if a == b else answer), 1)


def test_a_similarity_is_refused():
    with pytest.raises(ValueError, match="similarity"):
        foci.cluster(foci.Items(["a", "b"], lambda a, b: float(a == b)), 1)


def test_items_as_sites_fixed_centers_and_new_points():
    words = foci.Items(["a", "aa", "aaaaaa", "aaaaaaa"], lambda a, b: abs(len(a) - len(b)), is_metric=True)
    result = foci.cluster(words, 2, candidates=["bbbb", "bbbbbbb"], fixed=["c"])
    assert (result.center_ids.tolist(), result.center_indices.tolist(), result.cost) == (["c", "bbbbbbb"], [2, 1], 2)
    assert result.predict(["", "zzzzzzzzz"]).tolist() == [0, 1]


def test_stop_iteration_arrives_like_any_exception():
    with pytest.raises(StopIteration):
        foci.cluster(foci.Items([1, 2, 3], lambda a, b: next(iter(()))), 2)


def test_an_array_is_no_distance():
    with pytest.raises(TypeError, match="not a number, for item"):
        foci.cluster(foci.Items(list(np.eye(3)), lambda a, b: abs(a - b)), 2)


def test_new_items_may_not_bring_another_function():
    result = foci.cluster(foci.Items([1, 2, 9], lambda a, b: abs(a - b)), 2)
    with pytest.raises(ValueError, match="another distance function"):
        result.predict(foci.Items([3], lambda a, b: 0))


def squared(a, b):
    return math.dist(a, b) ** 2


@pytest.mark.parametrize("objective", ["kmedian", "kcenter", "diameter"])
@pytest.mark.parametrize("k", [1, 6])
def test_a_squared_distance_is_no_metric(objective, k):
    with pytest.raises(ValueError, match="triangle inequality"):
        foci.cluster(foci.Items(POINTS, squared, is_metric=True), k, objective)


def test_a_broken_triangle_is_noticed_among_the_calls_made(monkeypatch):
    monkeypatch.setattr("foci.spaces.items._SAMPLED_ITEMS", 1)
    with pytest.raises(ValueError, match="triangle inequality"):
        foci.evaluate(foci.Items(POINTS, squared, is_metric=True), centers=[0, 1, 2, 3])
    # The corners of a square just keep the inequality, and the points between them do not.
    result = foci.evaluate(foci.Items([(0, 0), (0, 1), (1, 0), (1, 1)], squared, is_metric=True), centers=[0, 1, 2])
    with pytest.raises(ValueError, match="triangle inequality"):
        result.predict(POINTS)


def test_the_checks_of_a_metric_grow_rare(monkeypatch):
    checks = []
    monkeypatch.setattr("foci.spaces.item_distances.ItemDistances.check_triangles", lambda *_: checks.append(1))
    counted_swap(True)
    assert 10 < len(checks) < 50, "of hundreds of sites"


def test_a_lopsided_distance_is_no_metric():
    def uphill(a, b):
        return math.dist(a, b) + max(b[1] - a[1], 0)

    with pytest.raises(ValueError, match="the other way"):
        foci.cluster(foci.Items(POINTS, uphill, is_metric=True), 5)


@pytest.mark.parametrize(
    "distance",
    [
        lambda a, b: abs(np.float32(a[0]) - np.float32(b[0])),
        lambda a, b: round(abs(a[0] - b[0]), 4),
        lambda a, b: math.acos(min(np.dot(a, b) / math.hypot(*a) / math.hypot(*b), 1)),
        lambda a, b: math.dist(a, b) if (a[0] > 0) == (b[0] > 0) else math.inf,
    ],
)
def test_rounding_and_islands_raise_no_alarm(distance):
    items = POINTS[:60] * 2
    result = foci.cluster(foci.Items(items, distance, is_metric=True), 8)
    nearest = [min(distance(item, center) for center in result.center_ids) for item in items]
    np.testing.assert_allclose(result.distances, nearest, atol=2e-4)
