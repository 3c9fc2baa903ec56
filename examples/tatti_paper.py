"""Reproduce N. Tatti, "Approximation bound for k-means clustering of binary data".

    python examples/tatti_paper.py [TABLE.csv] [--no-header]

TABLE.csv holds categories, with a class in its first column that is left out, as do the UCI house votes and mushroom
tables. Reading it needs pandas. Without it only the tight example is shown.
"""

import argparse
from fractions import Fraction

import numpy as np

import foci
from foci import theory

K = 4
SEEDS = 20
ROWS_FOR_MEANS = 14
ROWS_FOR_BOUND = 500


def show_tight_example() -> None:
    print("The tight example: the costliest n/m at which the centres S are still p-stable\n")
    print(" p   d      n/m   cost(S)/cost(O)   p-stable   3 + 2/p")
    for p, sizes in (2, (4, 6, 9, 13, 21, 41)), (3, (7, 9, 13, 21, 31)):
        for d in sizes:
            ratio = 1 + Fraction(2 * (d - p), d - 1)
            data, local, optimal = theory.tight_example(d, ratio.numerator, ratio.denominator)
            measured = foci.evaluate(data, centers=local).cost / foci.evaluate(data, centers=optimal).cost
            is_stable = theory.is_stable(data, local, np.vstack([local, optimal]), p)
            print(f"{p:2} {d:3} {ratio!s:>8} {measured:17.3f} {is_stable!s:>10} {theory.swap_factor(p, 0):9.2f}")


def exact_optimum(points: np.ndarray, k: int) -> float:
    """The least k-means cost with free centres, by dynamic programming over the subsets of a few points."""
    subsets = np.arange(2 ** len(points))
    members = subsets[:, None] >> np.arange(len(points)) & 1
    alone = members @ (points**2).sum(axis=1) - ((members @ points) ** 2).sum(axis=1) / members.sum(axis=1).clip(1)
    best = alone
    for _ in range(k - 1):
        fewer, best = best, best.copy()
        for cluster in subsets:
            rests = subsets[subsets & cluster == 0]
            best[rests | cluster] = np.minimum(best[rests | cluster], fewer[rests] + alone[cluster])
    return float(best[-1])


def show_ratios(bits: np.ndarray, settings: dict[str, object], reference: float) -> None:
    print("candidates    p   worst ratio   guarantee   3 + 2/p   (3 + 2/p)²")
    for name, candidates in settings.items():
        for p in 1, 2:
            method = foci.Swap(p)
            results = [foci.cluster(bits, K, candidates=candidates, method=method, seed=seed) for seed in range(SEEDS)]
            worst = max(results, key=lambda result: result.cost)
            factors = f"{theory.swap_factor(p, 0):9.2f} {theory.swap_factor(p, 1):12.2f}"
            print(f"{name:12} {p:2} {worst.cost / reference:13.3f} {worst.guarantee.factor:11.2f} {factors}")


def show_real_data(path: str, has_header: bool) -> None:
    import pandas as pd

    table = pd.read_csv(path, header=0 if has_header else None, dtype=str).iloc[:, 1:]
    bits = np.random.default_rng(0).permutation(pd.get_dummies(table).to_numpy(float))
    few, many = bits[:ROWS_FOR_MEANS], bits[:ROWS_FOR_BOUND]
    print(f"\n{len(bits):,} rows of {bits.shape[1]} bits, whose hull angle is at most {theory.hull_angle(bits)[1]:g}.")
    print(f"Each ratio is the worst of {SEEDS} seeds, for k = {K}.")

    print(f"\n{len(few)} random rows, against the exact optimum with free centres\n")
    means = {f"means of {m}": theory.centroid_candidates(few, m) for m in (1, 2, 3)}
    show_ratios(few, {**means, "free": "free"}, exact_optimum(few, K))

    print(f"\n{len(many)} random rows, against a certified lower bound on that optimum, so the true ratios are lower\n")
    bound = foci.cluster(many, K).certify(time_limit=20).lower_bound
    show_ratios(many, {"means of 1": theory.centroid_candidates(many, 1), "free": "free"}, bound)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", nargs="?", help="a CSV file of categories, class first")
    parser.add_argument("--no-header", action="store_true", help="the first line is a row, as in the mushroom table")
    arguments = parser.parse_args()
    show_tight_example()
    if arguments.table:
        show_real_data(arguments.table, not arguments.no_header)
