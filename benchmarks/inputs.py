"""The benchmarks' inputs: seeded synthetic data, and readers for the public files that README.md lists."""

import gzip
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse


class Packed(NamedTuple):
    """Binary rows, as `numpy.packbits` lays them."""

    packed: np.ndarray
    n_bits: int


class Edges(NamedTuple):
    """An undirected graph on the nodes 0 to n − 1, each edge given once."""

    sources: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray

    def adjacency(self) -> sparse.csr_array:
        """Each edge in both directions."""
        ends = np.r_[self.sources, self.targets], np.r_[self.targets, self.sources]
        return sparse.csr_array((np.tile(self.lengths, 2), ends))


def count(data: Any) -> int:
    """The number of rows of an array, a sparse array or `Packed` bits."""
    return (data.packed if isinstance(data, Packed) else data).shape[0]


def rows_of(data: Any, index: Any, dtype: type = np.float64) -> Any:
    """Some rows as numbers. Those of packed bits or of a sparse array come as a sparse array."""
    if not isinstance(data, Packed):
        return data[index].astype(dtype)
    bits = np.unpackbits(data.packed[index], axis=1, count=data.n_bits).view(bool)
    places = np.array(np.divmod(np.flatnonzero(bits), data.n_bits), np.int32)
    return sparse.csr_array((np.ones(places.shape[1], dtype), places), shape=bits.shape)


def dense(rows: Any) -> np.ndarray:
    return rows.toarray() if sparse.issparse(rows) else rows


def pack(rows: Any) -> Packed:
    """Dense or sparse 0/1 rows as packed bits."""
    blocks = [np.packbits(dense(rows[at : at + 4096].astype(bool)), axis=1) for at in range(0, count(rows), 4096)]
    return Packed(np.vstack(blocks), rows.shape[1])


def sample(data: Any, n: int) -> Any:
    """At most n random rows, in their order and form."""
    index = np.sort(_rng().permutation(count(data))[:n])
    return Packed(data.packed[index], data.n_bits) if isinstance(data, Packed) else data[index]


def distinct_rows(data: Any, k: int) -> np.ndarray:
    """A start for Lloyd's iteration: k random rows, no two alike, so that no cluster begins empty."""
    rows = dense(sample(data, 4 * k))
    first_seen = {row.tobytes(): at for at, row in enumerate(rows)}
    return rows[_rng().choice(list(first_seen.values()), k, replace=False)]


def blobs(n: int, d: int, dtype: type = np.float32) -> np.ndarray:
    """Clustered data: fifty Gaussian clouds, which overlap in low dimension."""
    rng = _rng()
    return (3 * rng.normal(size=(50, d))[rng.integers(50, size=n)] + rng.normal(size=(n, d))).astype(dtype)


def uniform(n: int, d: int, dtype: type = np.float32) -> np.ndarray:
    """Data with no clusters at all, on which pruning gains least."""
    return _rng().random((n, d), dtype=dtype)


def fingerprints(n: int, n_bits: int = 2048) -> Packed:
    """Like Morgan fingerprints: 30 bits from one of 2,000 scaffolds and 15 of a row's own, common bits favoured."""
    rng = _rng()
    scaffolds = _skewed(rng, n_bits, (2000, 30))[rng.integers(2000, size=n)]
    packed = np.zeros((n, n_bits // 8), np.uint8)
    for bits in np.hstack([scaffolds, _skewed(rng, n_bits, (n, 15))]).T:
        packed[np.arange(n), bits // 8] |= (128 >> bits % 8).astype(np.uint8)
    return Packed(packed, n_bits)


def documents(n: int, n_terms: int, dtype: type = np.float64) -> sparse.csr_array:
    """TF-IDF rows of unit length: 60 words from the common vocabulary and 20 from one of 40 topics."""
    rng = _rng()
    topics = rng.integers(n_terms, size=(40, 500), dtype=np.int32)
    topical = topics[rng.integers(40, size=(n, 1)), _skewed(rng, 500, (n, 20))]
    words = np.hstack([_skewed(rng, n_terms, (n, 60)), topical])
    counts = _incidence(list(words), n_terms)
    weighted = counts * np.log(n / np.bincount(counts.indices, minlength=n_terms).clip(1))
    return (weighted / sparse.linalg.norm(weighted, axis=1)[:, None]).tocsr().astype(dtype)


def grid(side: int) -> Edges:
    """A square street grid whose edges have random lengths from 1 to 2."""
    nodes = np.arange(side * side).reshape(side, side)
    sources, targets = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()], np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    return Edges(sources, targets, _rng().uniform(1, 2, len(sources)))


def misspellings(n: int, n_words: int) -> list[str]:
    """Random words of 8 to 15 letters, each copy with one to four slips: a letter added, lost or changed."""
    import_module("rapidfuzz")  # their distance: without it, the row is skipped before any side has run
    rng, letters = _rng(), list("abcdefghijklmnopqrstuvwxyz")
    words = ["".join(rng.choice(letters, rng.integers(8, 16))) for _ in range(n_words)]

    def misspell(word: str) -> str:
        for _ in range(rng.integers(1, 5)):
            at, (added, lost) = rng.integers(len(word)), [(1, 0), (0, 1), (1, 1)][rng.integers(3)]
            word = word[:at] + letters[rng.integers(26)] * added + word[at + lost :]
        return word

    return [misspell(words[at]) for at in rng.integers(n_words, size=n)]


def points(folder: Path, name: str) -> np.ndarray:
    return np.loadtxt(folder / f"points/{name}.csv", delimiter=",", skiprows=1)


def graph(folder: Path, name: str) -> Edges:
    sources, targets, lengths = np.loadtxt(folder / f"graphs/{name}.csv", delimiter=",", skiprows=1, unpack=True)
    return Edges(sources.astype(np.int64), targets.astype(np.int64), lengths.copy())


def fashion(folder: Path) -> np.ndarray:
    pixels = gzip.decompress((folder / "images/train-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)


def thumbnails(folder: Path) -> np.ndarray:
    """Fashion-MNIST's test images, shrunk to 7 × 7."""
    pixels = gzip.decompress((folder / "images/t10k-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(-1, 49)


def cities(folder: Path) -> np.ndarray:
    path = folder / "places/world_cities.csv"
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(4, 5), quotechar='"', encoding="utf-8")


def sentences(folder: Path) -> np.ndarray:
    return np.load(folder / "embeddings/wordnet_minilm.npy")


def blended_sentences(folder: Path) -> np.ndarray:
    """Four times as many embeddings: each of `sentences` blended with four random others in turn, at unit length."""
    single = sentences(folder)
    blends = np.tile(single, (4, 1)) + 0.7 * single[_rng().integers(len(single), size=4 * len(single))]
    return blends / np.linalg.norm(blends, axis=1, keepdims=True)


def hiv(folder: Path) -> Packed:
    return Packed(np.load(folder / "binary/hiv_morgan2048.npz")["packed"], 2048)


def chebi(folder: Path) -> Packed:
    lines = [line for line in (folder / "binary/chebi_maccs.fps").read_text().splitlines() if line[0] != "#"]
    lowest_bit_first = np.array([list(bytes.fromhex(line.split()[0])) for line in lines], np.uint8)
    return pack(np.unpackbits(lowest_bit_first, axis=1, count=166, bitorder="little"))


def retail(folder: Path) -> sparse.csr_array:
    baskets = [np.array(line.split(), np.int32) for line in (folder / "binary/retail.dat").read_text().splitlines()]
    return _incidence(baskets, 16_470).astype(bool)


def mushroom(folder: Path) -> Packed:
    return _one_hot(folder / "binary/mushroom.csv", header_lines=0)


def votes(folder: Path) -> Packed:
    return _one_hot(folder / "binary/house_votes.csv", header_lines=1)


def _one_hot(path: Path, header_lines: int) -> Packed:
    """A categorical table without its first column, the class."""
    columns = np.loadtxt(path, dtype=str, delimiter=",", skiprows=header_lines).T[1:]
    return pack(np.hstack([column[:, None] == np.unique(column) for column in columns]))


def _incidence(lists: list[np.ndarray], n_columns: int) -> sparse.csr_array:
    """How often each list names each column, with the 32-bit indices that scikit-learn needs."""
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), [len(columns) for columns in lists])
    return sparse.csr_array((np.ones(len(rows)), (rows, np.concatenate(lists))), shape=(len(lists), n_columns))


def _skewed(rng: np.random.Generator, n: int, shape: tuple[int, int]) -> np.ndarray:
    """Integers below n, by Zipf's law."""
    return ((n + 1) ** rng.random(shape) - 1).astype(np.int32)


def _rng() -> np.random.Generator:
    return np.random.default_rng(0)
