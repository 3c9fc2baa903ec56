"""--save and `foci assign`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foci import Bits, cluster, load

PEOPLE = "name,age,income\na,20,1000\nb,22,9000\nc,24,5000\nd,60,1100\ne,62,8800\nf,64,5200\n"


def column(foci, name, title="cluster"):
    return [row[title] for row in foci.rows(name)]


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_columns_in_another_order_get_the_fits_scaling(foci, objective):
    foci.write("people.csv", PEOPLE)
    fit = foci.json(f"cluster people.csv -k 2 --scale --objective {objective} --save fit.foci --out fit.csv")
    people = pd.read_csv("people.csv")
    people.rename(columns=str.upper).assign(extra=7).iloc[:4, ::-1].to_csv("new.csv", index=False)
    assert foci.json("assign new.csv fit.foci --out new_out.csv")["rows"] == 4
    for title in ("cluster", "distance", *["center"] * (objective == "kmedian")):
        assert column(foci, "new_out.csv", title) == column(foci, "fit.csv", title)[:4]
    result = load("fit.foci")
    assert result.centers.tolist() == fit["centers"] and sorted(result.centers[:, 0]) == pytest.approx([22, 62], abs=2)
    assert result.predict(people).tolist() == result.labels.tolist()
    assert sorted(result.profile(1, data=people)["mean"]) == pytest.approx([22, 62])


def test_a_missing_column_is_named(foci):
    foci.run("cluster line.csv -k 2 --save fit.foci")
    foci.write("new.csv", "across,y\n0.5,0\n30,0\n")
    assert "lacks the column 'x'" in foci.error("assign new.csv fit.foci")
    assert "used across, y" in foci.summary("assign new.csv fit.foci --columns across,y")
    assert "needs 2 columns" in foci.error("assign new.csv fit.foci --columns across")


@pytest.mark.parametrize(
    ("content", "reading"),
    [
        ("pet,home\ncat,flat\ncat,?\ndog,farm\ndog,farm\n", "--as categories --missing category --metric hamming"),
        ("a,b,c\n1,0,0\n1,1,0\n0,0,1\n0,1,1\n", "--metric tanimoto"),
        ("tea,milk\ntea\nnails,glue\nglue\n", "--as baskets"),
        ("lon,lat\n179,1\n-179,2\n10,50\n11,51\n", ""),
        ("1.5,2\n1,3\n9,9\n8,7.5\n", ""),
        (",p,q,r\np,0,1,5\nq,1,0,6\nr,5,6,0\n", "--as matrix"),
        ("0,1,5\n1,0,6\n5,6,0\n", "--as matrix"),
        ("source,target,length\na,b,1\nb,c,9\nc,d,2\n", "--as edges"),
    ],
)
def test_each_kind_of_file_gets_its_labels_again(foci, content, reading):
    foci.write("data.csv", content)
    foci.run(f"cluster data.csv -k 2 {reading} --save fit.foci --out fit.csv")
    foci.run("assign data.csv fit.foci --out again.csv")
    assert foci.rows("again.csv") == foci.rows("fit.csv")


def test_arrays_fingerprints_and_embeddings(foci):
    rows = np.array([[1, 0.1], [1, 0.2], [0.1, 1], [0, 1]])
    np.save("rows.npy", rows)
    pl.DataFrame({"text": list("abcd"), "vector": rows.tolist()}).write_parquet("rows.parquet")
    foci.write("rows.fps", "#num_bits=12\n0100\ta\n0300\tb\nf00f\tc\ne00f\td\n")
    for name in ("rows.npy", "rows.parquet", "rows.fps"):
        foci.run(f"cluster {name} -k 2 --save fit.foci --out fit.csv")
        foci.run(f"assign {name} fit.foci --out again.csv")
        assert foci.rows("again.csv") == foci.rows("fit.csv")


def test_new_items_sites_and_categories(foci):
    foci.write("old.txt", "tea,milk\ntea,milk\nnails,glue\n")
    foci.write("new.txt", "glue,saw,nails\nmilk\n")
    foci.run("cluster old.txt -k 2 --as baskets --metric tanimoto --save fit.foci")
    foci.run("assign new.txt fit.foci --out out.csv")
    assert list(map(float, column(foci, "out.csv", "distance"))) == pytest.approx([1 / 3, 1 / 2])

    foci.write("old.csv", ",p,q,r\np,0,1,5\nq,1,0,6\nr,5,6,0\n")
    foci.write("new.csv", ",r,q,p\ns,1,7,7\nt,9,2,2\n")
    foci.run("cluster old.csv -k 2 --as matrix --save fit.foci")
    foci.run("assign new.csv fit.foci --out out.csv")
    assert column(foci, "out.csv", "center")[0] == "r" and column(foci, "out.csv", "distance") == ["1.0", "2.0"]

    result = cluster(Bits.from_table({"pet": ["cat", "dog"], "rooms": [1, 4]}), 2)
    result.save("fit.foci")
    foci.write("new.csv", "rooms,pet\n4,dog\n1,cat\n")
    foci.run("assign new.csv fit.foci --out out.csv")
    assert list(map(int, column(foci, "out.csv"))) == result.labels[::-1].tolist()
    foci.write("new.csv", "rooms,pet\n4,dog\n1,fish\n")
    assert "'fish' is none of the clustered data's values" in foci.error("assign new.csv fit.foci")


def test_a_saved_result_can_be_verified(foci):
    foci.run("cluster line.csv -k 2 --objective kmedian --scale --certify 1 --save fit.foci --certificate proof.foci")
    assert foci.json("verify line.csv fit.foci --scale")["optimal"]
    assert "holds only a certificate" in foci.error("assign line.csv proof.foci")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("assign line.csv line.csv", "not a foci file"),
        ("assign line.csv fit.foci --scale", "--scale does not apply"),
        ("assign line.csv fit.foci --exclude y", "--exclude does not apply"),
        ("assign line.csv fit.foci --out line.csv", "would overwrite an input"),
        ("cluster line.csv -k 2 --save line.csv", "would overwrite an input"),
    ],
)
def test_refusals(foci, arguments, message):
    foci.run("cluster line.csv -k 2 --save fit.foci")
    assert message in foci.error(arguments)
