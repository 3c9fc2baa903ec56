"""The options that state the problem, steer the search and say where the answer goes."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(panel: str, text: str, metavar: str | None, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


_problem = functools.partial(_option, "Problem")
_search = functools.partial(_option, "Search")
_output = functools.partial(_option, "Output")

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, Parquet, xlsx, .npy, .npz, .fps or PHYLIP, also gzipped; - for standard input."
    ),
]
Objective = Annotated[str | None, _problem("kmeans, kmedian, kcenter, diameter, minsum or minsum_squared.", "NAME")]
Candidates = Annotated[
    str | None, _problem("Where centres may lie: free, points, a yes/no column, or a file.", "COL|FILE")
]
Fixed = Annotated[str | None, _problem("Centres that must stay. They count toward k.", "COL|FILE")]
Threads = Annotated[int | None, _search("How many threads; by default, as many as the system allows.", "N")]
Out = Annotated[Path | None, _output("Write the rows with their cluster, centre and distance.", "FILE")]
AsJson = Annotated[bool, _output("Print one JSON object in place of the summary.", None, "--json")]


@dataclass(frozen=True)
class Solving:
    objective: Objective = None
    candidates: Candidates = None
    fixed: Fixed = None
    method: Annotated[str, _search("auto (default), gonzalez, lloyd, swap, swap2, exact or ptas.", "NAME")] = "auto"
    effort: Annotated[float | None, _search("How long auto searches; by default 1. More gives a lower cost.", "E")] = (
        None
    )
    eps: Annotated[float | None, _search("For ptas: cost at most 1 + E times the optimum; by default 0.1.", "E")] = None
    seed: Annotated[int, _search("The same seed gives the same answer; by default 0.", "N")] = 0
    time_limit: Annotated[
        float | None, _search("Stop the search after this long, with the best answer so far.", "SECONDS")
    ] = None
    threads: Threads = None


@dataclass(frozen=True)
class _KOrRadius:
    k: Annotated[int | None, _problem("How many clusters.", "K", "-k")] = None
    radius: Annotated[float | None, _problem("In place of -k: cover every point within this distance.", "R")] = None


@dataclass(frozen=True)
class _ManyK:
    ks: Annotated[str, _problem("The k to try, such as 2-20 or 5,10,20; by default 1-10.", "KS", "-k")] = "1-10"
    pick: Annotated[str | None, _problem("The k whose outputs to write, or 'suggested'.", "K")] = None


@dataclass(frozen=True)
class Search(Solving, _KOrRadius):
    scheduler: Annotated[str | None, _search("Run on the Dask cluster at this address.", "ADDRESS")] = None
    in_memory: Annotated[
        bool, _search("Load a large .npy file whole, so that every option works.", None, "--in-memory")
    ] = False


@dataclass(frozen=True)
class SweepSearch(Solving, _ManyK):
    pass


@dataclass(frozen=True)
class Given:
    labels: Annotated[str | None, _problem("Each row's cluster.", "COL|FILE")] = None
    centers: Annotated[str | None, _problem("The centres, given as for --fixed.", "COL|FILE")] = None
    objective: Objective = None
    candidates: Candidates = None
    fixed: Fixed = None
    threads: Threads = None


@dataclass(frozen=True)
class Outputs:
    out: Out = None
    centers_out: Annotated[Path | None, _output("Write a table of the clusters and their centres.", "FILE")] = None
    certify: Annotated[
        float | None, _output("Spend this long on proving how close to optimal the answer is.", "SECONDS")
    ] = None
    certificate: Annotated[Path | None, _output("Save that proof, for foci verify.", "FILE")] = None
    save: Annotated[Path | None, _output("Save the result, for foci assign or foci.load.", "FILE")] = None
    report: Annotated[Path | None, _output("Write one page with the picture and the clusters.", "FILE.html")] = None
    as_json: AsJson = False

    def files(self) -> dict[str, Path]:
        named = {"--out": self.out, "--centers-out": self.centers_out, "--certificate": self.certificate}
        named |= {"--save": self.save, "--report": self.report}
        return {option: path for option, path in named.items() if path}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: Typer sees a dataclass parameter as its fields, and the command gets it whole."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation for name, parameter in own.items() if is_dataclass(parameter.annotation)
    }

    def parts(name: str) -> list[inspect.Parameter]:
        return list(inspect.signature(groups[name]).parameters.values()) if name in groups else [own[name]]

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        built = {name: group(**{p.name: given.pop(p.name) for p in parts(name)}) for name, group in groups.items()}
        command(**given, **built)

    flat = [part.replace(kind=part.KEYWORD_ONLY) for name in own for part in parts(name)]
    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {part.name: part.annotation for part in flat}
    return flattened
