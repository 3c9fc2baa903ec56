"""Choosing the reader for a file."""

from foci.cli.files.array_files import load_array
from foci.cli.files.binary import read_baskets, read_bits, read_categories, read_fps, read_packed
from foci.cli.files.dataset import Dataset
from foci.cli.files.edges import read_edges
from foci.cli.files.matrices import read_matrix
from foci.cli.files.options import Kind
from foci.cli.files.pairs import read_pairs
from foci.cli.files.source import ARRAYS, PARQUET, Source
from foci.cli.files.vectors import read_vectors
from foci.spaces.metrics import ONLY_FOR_BITS


def read_dataset(source: Source, claims: dict[str, str]) -> Dataset:
    """`claims` gives the purpose of each column or file that an option names, so that it is not taken for a feature."""
    options = source.options
    if options.weights is not None:
        claims = claims | {options.weights: "weights"}
    kind = options.kind or (Kind.BITS if options.metric in ONLY_FOR_BITS else None)
    array, arrays = load_array(source) if source.suffix in ARRAYS else (None, {})

    if source.suffix == ".fps" or "packed" in arrays or (options.packed and array is not None):
        if kind not in (None, Kind.BITS):
            raise ValueError(f"{source} holds bits, so --as {kind} does not apply. Leave it out.")
        if array is None:
            return read_fps(source)
        return read_packed(source, array, int(arrays["n_bits"].item()) if "n_bits" in arrays else None)
    match kind:
        case Kind.BITS:
            return read_bits(source, array, claims)
        case Kind.CATEGORIES:
            return read_categories(source, array, claims)
        case Kind.BASKETS if source.suffix in ARRAYS | PARQUET:
            raise ValueError("--as baskets reads text, one basket a line. For columns of 0 and 1 pass --as bits.")
        case Kind.BASKETS:
            return read_baskets(source)
        case Kind.MATRIX:
            return read_matrix(source, array)
        case Kind.PAIRS:
            return read_pairs(source, array)
        case Kind.EDGES:
            return read_edges(source, array)
    return read_vectors(source, array, claims)
