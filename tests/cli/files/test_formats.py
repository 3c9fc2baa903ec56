"""Arrays, matrices, graphs and binary data, each checked by the distances of the space that is read."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist


def distances(dataset):
    return dataset.space.distances(np.arange(dataset.space.n_sites))


def names(dataset):
    return dataset.points.at(np.arange(len(dataset.rows)))


ROWS = np.array([[0.0, 1, 5], [2, 0, 3], [4, 4, 0], [9, 0, 1]])


def test_npy(read):
    np.save("rows.npy", ROWS.astype(np.float32))
    assert read(name="rows.npy").values.dtype == np.float32
    dataset = read(name="rows.npy", weights="3")
    assert_array_equal(dataset.values, ROWS[:, :2])
    assert_array_equal(dataset.weights, ROWS[:, 2])


def test_npz_dense_and_sparse(read):
    np.savez("dense.npz", anything=ROWS)
    sparse.save_npz("sparse.npz", sparse.csr_array(ROWS))
    for name in ("dense.npz", "sparse.npz"):
        assert_allclose(distances(read(name=name)), cdist(ROWS, ROWS), atol=1e-7)
    np.savez("two.npz", x=ROWS, y=ROWS)
    with pytest.raises(ValueError, match="x, y"):
        read(name="two.npz")


def test_pickles_and_cut_files_are_refused(read, tmp_path):
    np.save("objects.npy", np.array([{}, {}]))
    np.savez("objects.npz", x=np.array([{}, {}]))
    np.save("whole.npy", ROWS)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:-8])
    (tmp_path / "text.npz").write_text("1,2\n")
    for name in ("objects.npy", "objects.npz", "cut.npy", "text.npz"):
        with pytest.raises(ValueError, match=f"{name} is not a whole"):
            read(name=name)


MATRIX = [[0, 3, 4.5], [3, 0, 5], [4.5, 5, 0]]
NUMBERED, LETTERED = ["1", "2", "3"], ["A", "B", "C"]
MATRICES = {
    "plain": ("0,3,4.5\n3,0,5\n4.5,5,0\n", NUMBERED),
    "aligned with spaces": ("  0  3 4.5\n  3  0   5\n4.5  5   0\n", NUMBERED),
    "labelled": ("\tA\tB\tC\nA\t0\t3\t4.5\nB\t3\t0\t5\nC\t4.5\t5\t0\n", LETTERED),
    "named corner": ("Distances\n\ntown,A,B,C\nA,0,3,4.5\nB,3,0,5\nC,4.5,5,0\n", LETTERED),
    "no corner": ("A,B,C\nA,0,3,4.5\nB,3,0,5\nC,4.5,5,0\n", LETTERED),
    "header alone": ("A,B,C\n0,3,4.5\n3,0,5\n4.5,5,0\n", LETTERED),
    "row names alone": ("A,0,3,4.5\nB,3,0,5\nC,4.5,5,0\n", LETTERED),
    "numbers as labels": (",7,8,9\n7,0,3,4.5\n8,3,0,5\n9,4.5,5,0\n", ["7", "8", "9"]),
    "numbered header": ("0,1,2\n0,3,4.5\n3,0,5\n4.5,5,0\n", ["0", "1", "2"]),
    "columns in another order": (",C,A,B\nA,4.5,0,3\nB,5,3,0\nC,0,4.5,5\n", LETTERED),
    "phylip": ("  3\nA  0 3 4.5\nB  3 0 5\nC  4.5 5 0\n", LETTERED),
    "phylip wrapped": ("3\nA rat     0 3\n 4.5\nB  3 0\n 5\nC  4.5 5\n 0\n", ["A rat", "B", "C"]),
    "phylip lower": ("\t3\nA\t\t\nB\t3\nC\t4.5\t5\n", LETTERED),
    "phylip lower with diagonal": ("3\nA 0\nB 3 0\nC 4.5 5 0\n", LETTERED),
}


@pytest.mark.parametrize("form", MATRICES)
def test_matrix(read, form):
    content, expected = MATRICES[form]
    dataset = read(content, kind="matrix")
    assert_array_equal(distances(dataset), MATRIX)
    assert names(dataset) == expected


def test_matrix_in_binary_files(read):
    np.save("condensed.npy", [3, 4.5, 5])
    pl.DataFrame({"town": LETTERED} | dict(zip(LETTERED, np.array(MATRIX), strict=True))).write_parquet("m.parquet")
    for name, expected in (("condensed.npy", NUMBERED), ("m.parquet", LETTERED)):
        dataset = read(name=name, kind="matrix")
        assert_array_equal(distances(dataset), MATRIX)
        assert names(dataset) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,3,4\n3,0,\n4,5,0\n", "row 2, column 3.*blank"),
        ("0,3,\n3,0,5\n4,5,0\n", "row 1, column 3.*blank"),
        ("0,,4\n3,0,5\n4,5,0\n", "row 1, column 2.*blank"),
        (",3,4\n3,,5\n4,5,\n", "blank"),
        ("0,3,4\n3,0,5\nn/a,5,0\n", "row 3, column 1"),
        ("0,3,4\n3,0,5,6\n4,5,0\n", "row 2: there are 4"),
        ("3\nA\nB 1\n", "announces 3 rows"),
        ("3\nA\nB 1\nC 2\n", "row 3: there are 1"),
        ("0,3,4,1\n3,0,5,1\n4,5,0,1\n1,1,1,0\n8,9,10,3\n", "total"),
        (",3.5,4\n3.5,0,5\n4,5,0\n", "row 1, column 1.*blank"),
        (",A,B\nA,0,1\n,1,0\n", "row 2.*name"),
        (",A,B\n", "no distances"),
        ("", "no distances"),
    ],
)
def test_faulty_matrix(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, kind="matrix")


PATH = [[0, 2, 5], [2, 0, 3], [5, 3, 0]]


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("source,target,length\n007,7,2\n7,NA,3\n", ["007", "7", "NA"]),
        ("Length,road,To,From\n2,E6,b,a\n3,E4,c,b\n", ["a", "b", "c"]),
        ("0,1,2\n1,2,3\n", ["0", "1", "2"]),
        ("0,1,2\n1.0,2,3\n0,1,9\n", ["0", "1", "2"]),
        ("a, b, 2\nb, c, 3\n", ["a", "b", "c"]),
    ],
)
def test_edges(read, content, nodes):
    dataset = read(content, kind="edges")
    order = dataset.points.find(nodes, "")
    assert_array_equal(distances(dataset)[np.ix_(order, order)], PATH)


def test_directed_edges_without_lengths(read):
    dataset = read("from,to\na,b\n", kind="edges", directed=True)
    a, b = dataset.points.find(["a", "b"], "")
    assert (distances(dataset)[a, b], distances(dataset)[b, a]) == (1, np.inf)
    assert "counts as 1" in dataset.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to,km\na,b,1\nb,c,-2\n", "data row 2, column 'km'.*negative"),
        ("from,to,km\na,b,1\nb,c,\n", "data row 2, column 'km'"),
        ("from,to,km\na,b,1\nb,,2\n", "data row 2, column 'to'"),
        ("target,length\na,1.5\nb,2\n", "--columns SOURCE,TARGET,LENGTH"),
        ("from,to,length,time\na,b,1,2\n", "--columns SOURCE,TARGET,LENGTH"),
        ("a,b\n" + "c,d\n" * 300 + "b,c\n", "--no-header"),
    ],
)
def test_faulty_edges(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, kind="edges")


@pytest.mark.parametrize("content", ["node,demand\nc,5\na,2\n", "c;5\na;2\n", "town,people\nc,5\na,2\n"])
def test_node_weights(read, tmp_path, content):
    (tmp_path / "demand.csv").write_text(content)
    dataset = read("from,to,km\na,b,1\nb,c,2\n", kind="edges", weights="demand.csv")
    assert dict(zip(names(dataset), dataset.weights, strict=True)) == {"a": 2, "b": 0, "c": 5}
    assert "1 point" in dataset.notes[0]


HAMMING = [[0, 2, 3], [2, 0, 1], [3, 1, 0]]
BITS = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 1, 1, 1]], np.uint8)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("who,a,b,c,d\nAl,1,1,0,0\nBo,0,1,1,0\nCy,0,1,1,1\n", None),
        ("a,b,c,d\nyes,TRUE,no,0\nno,true,Yes,0\nno,True,y,1e0\n", "bits"),
        ("1 2\n2 3 \n\n2  3 4 4\n", "baskets"),
        ("whole milk,rye bread\nrye bread, jam\njam,rye bread,tea\n", "baskets"),
    ],
)
def test_bits_and_baskets(read, content, kind):
    assert_array_equal(distances(read(content, kind=kind, metric="hamming")), HAMMING)


def test_bits_in_arrays(read):
    np.save("bits.npy", BITS)
    np.save("packed.npy", np.packbits(BITS, axis=1))
    np.savez("packed.npz", packed=np.packbits(BITS, axis=1), n_bits=4)
    sparse.save_npz("sparse.npz", sparse.csr_array(BITS))
    for name in ("bits.npy", "packed.npy", "packed.npz", "sparse.npz"):
        assert_array_equal(distances(read(name=name, metric="hamming", packed=name == "packed.npy")), HAMMING)


@pytest.mark.parametrize("cell", ["3", "", "maybe"])
def test_counts_are_no_bits(read, cell):
    with pytest.raises(ValueError, match="data row 2, column 'b'"):
        read(f"a,b\n0,1\n1,{cell}\n1,1\n", kind="bits")


def test_fps_puts_the_lowest_bit_first(read):
    dataset = read("#FPS1\n#num_bits=10\n0102\tfirst one\n0300\tsecond\textra\n", "data.fps")
    assert names(dataset) == ["first one", "second"]
    assert_allclose(distances(dataset)[0, 1], 2 / 3)


@pytest.mark.parametrize("digits", ["01", "01zz", "0104"])
def test_faulty_fingerprint(read, digits):
    with pytest.raises(ValueError, match="line 3"):
        read(f"#num_bits=10\n0102\ta\n{digits}\tb\n", "data.fps")


@pytest.mark.parametrize("header", ["", "colour,size\n"])
def test_categories(read, header):
    dataset = read(header + "red,big\nred, small\nblue,small\n", kind="categories", metric="hamming")
    assert_array_equal(distances(dataset), [[0, 2, 4], [2, 0, 2], [4, 2, 0]])


def test_spellings_of_one_category(read):
    dataset = read("drink,size\ncaf\u00e9,big\ncafe\u0301,big\ncaf\u00e9,Big.\n", kind="categories", metric="hamming")
    assert_array_equal(distances(dataset)[0], [0, 0, 2])
    assert dataset.notes == ["In column 'size', 'Big.' and 'big' count as different categories."]


@pytest.mark.parametrize("cell", ["?", ""])
def test_missing_category(read, cell):
    with pytest.raises(ValueError, match=r"data row 2, column 'size'.*--missing category"):
        read(f"colour,size\nred,big\nred,{cell}\nblue,{cell}\n", kind="categories")
    dataset = read(kind="categories", metric="hamming", missing="category")
    assert_array_equal(distances(dataset), [[0, 2, 4], [2, 0, 2], [4, 2, 0]])
