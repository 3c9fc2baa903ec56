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
    monkeypatch.setattr("foci.spaces.items.CACHE_SIZE", 101)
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
