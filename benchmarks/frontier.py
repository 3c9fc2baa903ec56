"""Draw cost against time for k-means: foci at several efforts, beside its peers.

python -m benchmarks.frontier --data DIR --out docs/images/cost-against-time.png
"""

import sys
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks import inputs, ours, peers
from benchmarks.commands import install_peers, parser_for
from benchmarks.costs import cost
from benchmarks.default_kmeans import SIDES
from benchmarks.rows import peer
from benchmarks.sides import Side, Work

SEEDS = 5
EFFORTS = (0.1, 0.3, 1, 3, 10)
PANELS = [("pcb3038", 100, "3,038 drill holes"), ("pendigit", 50, "10,992 pen strokes")]
RIVALS = [
    *SIDES[1:],
    peer("scikit-learn, ten starts", peers.kmeans_estimator, module="sklearn.cluster", estimator="KMeans", n_init=10),
    peer("faiss", peers.faiss_default),
]


def measured(side: Side, work: Work, python: Path) -> tuple[float, float]:
    run = side.measure(work, SEEDS, python)
    return 1e3 * median(run.seconds), fmean(cost(work, answer) for answer in run.answers)


def main() -> None:
    from matplotlib import pyplot, ticker

    parser = parser_for("benchmarks.frontier", __doc__, "--data", "--peers")
    parser.add_argument("--out", type=Path, default="cost-against-time.png")
    options = parser.parse_args()
    install_peers(options.peers)
    figure, panels = pyplot.subplots(1, len(PANELS), figsize=(10, 3.6), layout="constrained")
    for axes, (name, k, title) in zip(panels, PANELS, strict=True):
        work = Work(inputs.points(options.data, name), k, "kmeans", "euclidean")
        own = [measured(Side("foci", ours.cluster, {"effort": e}), work, Path(sys.executable)) for e in EFFORTS]
        others = [measured(side, work, options.peers.absolute() / "bin/python") for side in RIVALS]
        times, costs = np.array(own + others).T
        excess, names = costs / costs.min() - 1, [f"effort {e}" if e != 1 else "foci" for e in EFFORTS]
        axes.plot(times[: len(own)], excess[: len(own)], "o-", color="tab:blue")
        axes.plot(times[len(own) :], excess[len(own) :], "s", color="dimgray")
        for at, label in enumerate(names + [side.name for side in RIVALS]):
            print(f"{name} k={k} {label}: {times[at]:.1f} ms, +{excess[at]:.2%}")
            style = {"color": "tab:blue" if at < len(own) else "dimgray", "weight": "bold" if "foci" in label else None}
            offset = {"foci": (-22, -11), "FLS++": (-38, -9)}.get(label, (5, 4))
            axes.annotate(label, (times[at], excess[at]), offset, textcoords="offset points", fontsize=9, **style)
        axes.set(xscale="log", xlabel="milliseconds", title=f"k-means of {title}, k = {k}")
        axes.set_xlim(right=4 * times.max())
        axes.margins(y=0.1)
        axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("cost above the lowest shown")
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
