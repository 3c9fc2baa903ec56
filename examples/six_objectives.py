"""One small data set under every objective, side by side: the picture in docs/choosing.md.

python examples/six_objectives.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

import foci

K = 3
TITLES = {
    "kcenter": "largest distance to a centre",
    "kmedian": "sum of distances to centres",
    "kmeans": "sum of squared distances to centres",
    "diameter": "largest distance in a cluster",
    "minsum": "sum of distances in clusters",
    "minsum_squared": "sum of squared distances in clusters",
}
COLORS = np.array(["#0072b2", "#e69f00", "#009e73"])

rng = np.random.default_rng(3)
town, village = rng.normal(size=(170, 2)), rng.normal(size=(30, 2)) * 0.45 + [5, -0.5]
farms = [[9.5, 3.4], [10.3, 2.4], [10.4, 3.6], [9.2, 4.4], [-1.0, 6.5]]
points = np.vstack([town, village, farms])

figure, panels = plt.subplots(2, 3, figsize=(11, 5.6), layout="constrained")
for panel, (objective, title) in zip(panels.flat, TITLES.items(), strict=True):
    result = foci.cluster(points, K, objective, candidates="free" if objective.startswith("k") else "auto")
    from_left = np.argsort(np.argsort([points[result.labels == cluster, 0].mean() for cluster in range(K)]))
    panel.scatter(*points.T, s=14, c=COLORS[from_left[result.labels]], linewidths=0)
    if result.centers is not None:
        panel.scatter(*result.centers.T, s=70, marker="X", c="black", edgecolors="white")
    if objective == "diameter":
        within = cdist(points, points) * (result.labels[:, None] == result.labels)
        panel.plot(*points[list(np.unravel_index(within.argmax(), within.shape))].T, "k--", linewidth=0.8)
    panel.set(aspect="equal", xticks=[], yticks=[], xlabel="sizes " + ", ".join(map(str, sorted(result.sizes)[::-1])))
    panel.set_title(f"{objective}\n{title}", fontsize=10)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "six-objectives.png", dpi=100)
