"""Every benchmark: its input, foci's side, the peers and the target. To add one, add a line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy import float32, float64

from benchmarks import inputs, ours, peers
from benchmarks.inputs import blobs, chebi, hiv, mushroom, points, retail, sample, uniform, votes
from benchmarks.sides import Side

Load = Callable[[Path], Any]  # from the folder of public data to the input


@dataclass(frozen=True)
class Target:
    """Ratios are against the fastest peer."""

    speedup: float | None = None
    fewer_calls: float | None = None
    cost_ratio: float | None = None
    seconds: float | None = None
    megabytes: float | None = None


@dataclass(frozen=True)
class Row:
    name: str
    load: Load
    k: int
    objective: str
    ours: list[Side]  # tried in turn, until one reaches the target's cost
    peers: list[Side]
    target: Target
    metric: str = "euclidean"
    max_seeds: int | None = None  # where the seed changes nothing, or a run is long


def peer(name: str, setup: Callable[..., Any], **options: Any) -> Side:
    return Side(name, setup, options, is_peer=True)


AUTO = Side("Auto", ours.cluster)
SWAP = Side("Swap", ours.cluster, {"method": "Swap"})
GONZALEZ = Side("Gonzalez", ours.cluster, {"method": "Gonzalez", "given": {"init": [0]}})
SKLEARN_LLOYD = peer("scikit-learn", peers.sklearn_lloyd)
MATRIX_AND_FASTERPAM = peer("matrix + FasterPAM", peers.matrix_then_fasterpam)


def lloyd(name: str, load: Load, k: int, speedup: float, with_faiss: bool = True) -> Row:
    rivals = [SKLEARN_LLOYD, peer("faiss", peers.faiss_lloyd)] if with_faiss else [SKLEARN_LLOYD]
    target = Target(speedup, cost_ratio=1.01)  # ties part runs from one start: on skin, the peers differ by 0.5%
    return Row(f"lloyd-{name}-k{k}", load, k, "kmeans", [Side("Lloyd", ours.lloyd)], rivals, target)


def wide_lloyd(name: str, load: Load, k: int) -> Row:
    rivals = [peer("faiss", peers.faiss_lloyd), peer("SuperKMeans", peers.superkmeans_lloyd)]
    return replace(lloyd(name, load, k, 2), peers=rivals, max_seeds=1)


def swap(name: str, load: Load, k: int, metric: str = "euclidean") -> Row:
    target = Target(8 if metric == "euclidean" else 3, cost_ratio=1.003)
    return Row(f"swap-{name}-k{k}", load, k, "kmedian", [SWAP], [MATRIX_AND_FASTERPAM], target, metric)


def given_matrix(name: str, load: Load, k: int, dtype: type = float32, order: str = "C") -> Row:
    side = Side("Swap", ours.swap_given_matrix, {"dtype": dtype, "order": order})
    rival = peer("FasterPAM", peers.fasterpam_given_matrix, dtype=dtype)
    return Row(f"matrix-{name}-k{k}", load, k, "kmedian", [side], [rival], Target(2, cost_ratio=1.005))


def gonzalez(name: str, load: Load, k: int) -> Row:
    rival = peer("fpsample", peers.fpsample_buckets)
    return Row(f"gonzalez-{name}-k{k}", load, k, "kcenter", [GONZALEZ], [rival], Target(1.5), max_seeds=3)


def maxmin(name: str, load: Load, k: int) -> Row:
    rival = peer("RDKit", peers.rdkit_maxmin)
    return Row(f"maxmin-{name}-k{k}", load, k, "kcenter", [GONZALEZ], [rival], Target(8), "tanimoto", max_seeds=1)


def binary_kmeans(name: str, load: Load, k: int, speedup: float = 3) -> Row:
    rival = peer("scikit-learn", peers.sklearn_default)
    return Row(f"bits-sklearn-{name}-k{k}", load, k, "kmeans", [AUTO], [rival], Target(speedup, cost_ratio=1))


def down_to_faiss(name: str, load: Load, k: int) -> Row:
    ladder = [Side(f"Auto({effort})", ours.cluster, {"effort": effort}) for effort in (0.1, 0.3, 1)]
    rival = peer("faiss", peers.faiss_default)
    return Row(f"bits-faiss-{name}-k{k}", load, k, "kmeans", ladder, [rival], Target(3, cost_ratio=1))


def low_effort(name: str, load: Load, rival: Side) -> Row:
    ladder = [Side(f"Auto({effort})", ours.cluster, {"effort": effort}) for effort in (0.01, 0.03, 0.1, 0.3, 1)]
    name = f"low-effort-{rival.name.lower()}-{name}-k1000"
    return Row(name, load, 1000, "kmeans", ladder, [rival], Target(2, cost_ratio=1), max_seeds=1)


def down_to_onebatch(name: str, load: Load, k: int) -> Row:
    ladder = [
        Side(f"Auto({effort})", ours.cluster, {"effort": effort})
        for effort in (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 1)
    ]
    rival = peer("OneBatchPAM", peers.onebatchpam)
    return Row(f"onebatch-{name}-k{k}", load, k, "kmedian", ladder, [rival], Target(3, cost_ratio=1), max_seeds=3)


def two_swaps(name: str, load: Load, objective: str, metric: str) -> Row:
    side = Side("Swap(2)", ours.cluster, {"method": "Swap", "p": 2, "given": {"candidates": "points"}})
    return Row(f"two-swaps-{name}-k10", load, 10, objective, [side], [], Target(seconds=10), metric, max_seeds=2)


def at_scale(name: str, load: Load, objective: str, side: Side, target: Target, metric: str = "euclidean") -> Row:
    return Row(f"scale-{name}-k100", load, 100, objective, [side], [], target, metric, max_seeds=1)


def items(name: str, load: Load, metric: str) -> Row:
    side, rival = Side("Auto", ours.counting_calls), peer("whole matrix + FasterPAM", peers.whole_matrix)
    target = Target(fewer_calls=50, cost_ratio=1.02)
    return Row(f"items-{name}-k20", load, 20, "kmedian", [side], [rival], target, metric, max_seeds=3)


def command(name: str, arguments: list[str], seconds: float, cold: bool = False) -> Row:
    side = Side(" ".join(["foci", *arguments]), ours.command, {"arguments": arguments, "cold": cold})
    return Row(f"start-{name}", lambda _: None, 0, "", [side], [], Target(seconds=seconds), max_seeds=1 if cold else 3)


ROWS = [
    lloyd("blobs-1m-d3-f32", lambda _: blobs(1_000_000, 3), 250, 5),
    lloyd("uniform-1m-d2-f64", lambda _: uniform(1_000_000, 2, float64), 50, 5),
    lloyd("skin-245k-d3-f64", lambda folder: points(folder, "skin"), 100, 5),
    lloyd("uniform-100k-d8-f32", lambda _: uniform(100_000, 8), 50, 5),
    lloyd("blobs-300k-d16-f64", lambda _: blobs(300_000, 16, float64), 100, 5),
    lloyd("uniform-200k-d16-f32", lambda _: uniform(200_000, 16), 250, 5),
    lloyd("uniform-100k-d32-f64", lambda _: uniform(100_000, 32, float64), 100, 2),
    lloyd("blobs-100k-d64-f64", lambda _: blobs(100_000, 64, float64), 50, 2),
    lloyd("blobs-100k-d128-f32", lambda _: blobs(100_000, 128), 250, 2),
    lloyd("uniform-100k-d128-f32", lambda _: uniform(100_000, 128), 100, 2),
    wide_lloyd("fashion-60k-d784", inputs.fashion, 300),
    wide_lloyd("fashion-60k-d784", inputs.fashion, 1000),
    wide_lloyd("sentences-50k-d384", inputs.sentences, 300),
    wide_lloyd("sentences-50k-d384", inputs.sentences, 1000),
    low_effort("sentences-200k", inputs.blended_sentences, peer("faiss", peers.faiss_default)),
    low_effort("sentences-200k", inputs.blended_sentences, peer("SuperKMeans", peers.superkmeans_default)),
    swap("usa13509-d2-f64", lambda folder: points(folder, "usa13509"), 200),
    swap("pendigit-11k-d16-f64", lambda folder: points(folder, "pendigit"), 50),
    swap("blobs-20k-d3-f32", lambda _: blobs(20_000, 3), 50),
    swap("blobs-20k-d16-f32", lambda _: blobs(20_000, 16), 200),
    swap("uniform-10k-d8-f64", lambda _: uniform(10_000, 8, float64), 200),
    swap("uniform-10k-d16-f32", lambda _: uniform(10_000, 16), 50),
    down_to_onebatch("blobs-20k-d16", lambda _: blobs(20_000, 16), 10),
    down_to_onebatch("fashion-20k-d784", lambda folder: sample(inputs.fashion(folder), 20_000), 100),
    down_to_onebatch("cities-34k-d2", inputs.cities, 100),
    down_to_onebatch("sentences-50k-d384", inputs.sentences, 10),
    down_to_onebatch("sentences-50k-d384", inputs.sentences, 100),
    down_to_onebatch("fashion-60k-d784", inputs.fashion, 10),
    down_to_onebatch("skin-100k-d3", lambda folder: sample(points(folder, "skin"), 100_000), 50),
    down_to_onebatch("uniform-100k-d16", lambda _: uniform(100_000, 16), 100),
    gonzalez("blobs-1m-d3-f32", lambda _: blobs(1_000_000, 3), 1000),
    gonzalez("uniform-1m-d3-f64", lambda _: uniform(1_000_000, 3, float64), 1000),
    at_scale("swap-200k-d3", lambda _: blobs(200_000, 3), "kmedian", SWAP, Target(seconds=60, megabytes=1000)),
    *(
        at_scale(f"growth-{objective}-{name}", lambda _, n=n: blobs(n, 8), objective, AUTO, Target())
        for objective in ("kmeans", "kmedian", "kcenter")
        for name, n in (("500k", 500_000), ("5m", 5_000_000))
    ),
    Row(
        "scale-kmedian-1m-d16-k2000",
        lambda _: uniform(10**6, 16),
        2000,
        "kmedian",
        [AUTO],
        [],
        Target(seconds=10),
        max_seeds=1,
    ),
    command("example-cold", ["example"], 30, cold=True),
    command("example-warm", ["example"], 2),
    command("help", ["--help"], 0.4),
    # Binary data
    binary_kmeans("hiv", hiv, 100, 10),
    binary_kmeans("hiv-5k", lambda folder: sample(hiv(folder), 5000), 100),
    binary_kmeans("retail", retail, 100, 10),
    binary_kmeans("mushroom", mushroom, 100),
    binary_kmeans("chebi", chebi, 100),
    binary_kmeans("votes", votes, 10),
    down_to_faiss("hiv", hiv, 100),
    down_to_faiss("hiv-5k", lambda folder: sample(hiv(folder), 5000), 100),
    down_to_faiss("mushroom", mushroom, 100),
    down_to_faiss("chebi", chebi, 100),
    maxmin("hiv", hiv, 1000),
    maxmin("hiv", hiv, 5000),
    maxmin("hiv-5k", lambda folder: sample(hiv(folder), 5000), 1000),
    maxmin("retail-10k", lambda folder: sample(retail(folder), 10_000), 1000),
    maxmin("mushroom", mushroom, 1000),
    maxmin("chebi", chebi, 1000),
    swap("tanimoto-hiv-20k", lambda folder: sample(hiv(folder), 20_000), 100, "tanimoto"),
    swap("tanimoto-retail-10k", lambda folder: sample(retail(folder), 10_000), 100, "tanimoto"),
    swap("tanimoto-mushroom", mushroom, 100, "tanimoto"),
    swap("tanimoto-chebi", chebi, 100, "tanimoto"),
    two_swaps("kmeans-hiv-1k", lambda folder: sample(hiv(folder), 1000), "kmeans", "euclidean"),
    two_swaps("tanimoto-mushroom-1k", lambda folder: sample(mushroom(folder), 1000), "kmedian", "tanimoto"),
    at_scale("bits-1m-kmeans", lambda _: inputs.fingerprints(10**6), "kmeans", AUTO, Target(megabytes=1500)),
    at_scale(
        "bits-1m-kmedian", lambda _: inputs.fingerprints(10**6), "kmedian", AUTO, Target(megabytes=1500), "tanimoto"
    ),
    # Any distance
    given_matrix("blobs-5k-f32", lambda _: blobs(5000, 8), 10),
    given_matrix("rl5934-f64", lambda folder: points(folder, "rl5934"), 500, float64),
    given_matrix("uniform-10k-f32-fortran", lambda _: uniform(10_000, 16), 100, order="F"),
    given_matrix("uniform-20k-f32", lambda _: uniform(20_000, 2), 10),
    given_matrix("blobs-20k-f32", lambda _: blobs(20_000, 8), 500),
    Row(
        "graph-california-k100",
        lambda folder: inputs.graph(folder, "california_roads"),
        100,
        "kmedian",
        [AUTO],
        [MATRIX_AND_FASTERPAM],
        Target(10, cost_ratio=1.003, megabytes=500),
        "path",
        max_seeds=3,
    ),
    Row(
        "graph-grid-40k-k100",
        lambda _: inputs.grid(200),
        100,
        "kmedian",
        [AUTO],
        [SWAP],
        Target(cost_ratio=1.01),
        "path",
        max_seeds=2,
    ),
    at_scale("grid-1m", lambda _: inputs.grid(1000), "kmedian", AUTO, Target(seconds=60, megabytes=2000), "path"),
    items("strings-20k", lambda _: inputs.misspellings(20_000, 60), "edit"),
    items("blobs-20k-d3", lambda _: blobs(20_000, 3), "euclidean"),
    lloyd("sparse-tfidf-50k-f64", lambda _: inputs.documents(50_000, 30_000), 50, 2, with_faiss=False),
    lloyd("sparse-retail-f32", lambda folder: retail(folder).astype(float32), 100, 2, with_faiss=False),
]
