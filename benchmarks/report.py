"""Judges a row's figures against its target, and writes them as lines of a Markdown table."""

from dataclasses import asdict, dataclass
from typing import Any

from benchmarks.rows import Row

COLUMNS = ["row", "foci", "time", "memory", "peer", "its time", "its memory", "ratio", "cost ratio", "target", "met"]
HEADER = f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}"
WORDING = {
    "speedup": "{:g}×",
    "fewer_calls": "{:g}× fewer calls",
    "cost_ratio": "cost ratio ≤ {:g}",
    "seconds": "{:g} s",
    "megabytes": "{:g} MB",
}
AT_LEAST = {"speedup", "fewer_calls"}  # the other targets are upper limits


@dataclass(frozen=True)
class Figures:
    """One side's median time, peak memory, mean cost and mean number of calls, over the seeds."""

    side: str
    seeds: int
    seconds: float
    megabytes: float
    cost: float | None
    calls: float | None


def judge(row: Row, ours: Figures | None, peers: list[Figures]) -> dict[str, Any]:
    """A row's record. `met` is None where nothing was missed but a side that the target needs did not run."""
    peers = sorted(peers, key=lambda peer: peer.seconds)
    reached = _reached(ours, peers[0] if peers else None)
    target = {name: limit for name, limit in asdict(row.target).items() if limit is not None}
    missed = [
        name
        for name, limit in target.items()
        if name in reached and not (reached[name] >= limit if name in AT_LEAST else reached[name] <= limit)
    ]
    return {
        "row": row.name,
        "foci": ours and asdict(ours),
        "peers": [asdict(peer) | {"ratios": _ratios(ours, peer)} for peer in peers],
        "target": target,
        "missed": missed,
        "met": False if missed else target.keys() <= reached.keys() or None,
    }


def lines(record: dict[str, Any]) -> str:
    """One line for the fastest peer, by which the row is judged, and one for each slower peer."""
    verdict = {True: "yes", False: f"**no**: {', '.join(record['missed']).replace('_', ' ')}", None: ""}[record["met"]]
    target = ", ".join(WORDING[name].format(limit) for name, limit in record["target"].items())
    compared = bool(record["foci"] and record["peers"])
    first, *slower = [_cells(peer, compared) + _ratio_cells(peer) for peer in record["peers"]] or [[""] * 5]
    table = [[record["row"], *_cells(record["foci"], compared), *first, target, verdict]]
    table += [["", "", "", "", *cells, "", ""] for cells in slower]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in table)


def _reached(ours: Figures | None, peer: Figures | None) -> dict[str, float]:
    return {"seconds": ours.seconds, "megabytes": ours.megabytes} | _ratios(ours, peer) if ours else {}


def _ratios(ours: Figures | None, peer: Figures | None) -> dict[str, float]:
    if not (ours and peer):
        return {}
    ratios = {"speedup": peer.seconds / ours.seconds}
    if ours.cost is not None and peer.cost:
        ratios["cost_ratio"] = ours.cost / peer.cost
    if ours.calls and peer.calls:
        ratios["fewer_calls"] = peer.calls / ours.calls
    return ratios


def _cells(figures: dict[str, Any] | None, compared: bool) -> list[str]:
    """A side's name, time and memory. With nothing to take a ratio to, its cost stands beside its name."""
    if not figures:
        return [""] * 3
    name = figures["side"]
    if figures["calls"]:
        name += f", {figures['calls']:,.0f} calls"
    if figures["cost"] is not None and not compared:
        name += f", cost {figures['cost']:.7g}"
    return [name, f"{figures['seconds']:.3g} s", f"{figures['megabytes']:,.0f} MB"]


def _ratio_cells(peer: dict[str, Any]) -> list[str]:
    ratios = peer["ratios"]
    gains = [WORDING[name].format(float(f"{ratios[name]:.3g}")) for name in ratios if name in AT_LEAST]
    return [", ".join(gains), f"{ratios['cost_ratio']:.4f}" if "cost_ratio" in ratios else ""]
