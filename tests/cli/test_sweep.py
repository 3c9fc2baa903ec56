import numpy as np
import pytest


def test_the_suggested_k_is_delivered(foci):
    rng = np.random.default_rng(0)
    np.save("blobs.npy", rng.normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, axis=0))
    told = foci.json("sweep blobs.npy -k 1-5,8 --pick suggested --out out.csv --certify 0.1")
    assert [row["k"] for row in told["sweep"]] == [1, 2, 3, 4, 5, 8] and told["sweep"][0]["silhouette"] is None
    assert (told["suggested"], told["k"], told["cost"]) == (3, 3, told["sweep"][2]["cost"])
    assert told["lower_bound"] <= told["cost"]
    assert sum(float(row["distance"]) ** 2 for row in foci.rows("out.csv")) == pytest.approx(told["cost"])


def test_the_summary_lists_each_cost(foci):
    summary = foci.summary("sweep line.csv -k 1-3 --objective kmedian")
    assert summary.startswith("Read line.csv") and "Suggested None." in summary and " 1 30 5 5 2 11 " in summary
    assert "k-median, 3 centres" in foci.summary("sweep line.csv -k 1-3 --objective kmedian --pick 3")
    assert "k" not in foci.json("sweep line.csv -k 1-3")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-k 3-1", "such as 2-20"),
        ("-k 1-9999999999", "more than 1,000"),
        ("-k 1-3 --pick 4", "one of the values of -k"),
        ("-k 1-3 --out out.csv", "--pick K"),
        ("-k 1-3 --certify 1", "--pick K"),
    ],
)
def test_refusals(foci, arguments, message):
    assert message in foci.error(f"sweep line.csv {arguments}")
