"""One side of a comparison, and how it is measured in a process of its own."""

import os
import pickle
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any

from threadpoolctl import threadpool_info

ROOT = Path(__file__).parents[1]
LONG_SECONDS = 3  # a first call this long is not repeated, unless it was compiling
QUICK_SECONDS = 0.05  # a call this short is noisy, so it is repeated

Call = Callable[[int], Any]  # from a seed to the centres, as indices or as coordinates


@dataclass(frozen=True)
class Work:
    """The problem that every side of a row solves."""

    data: Any
    k: int
    objective: str
    metric: str  # one of foci's, "given" for a matrix, or "edit"


@dataclass
class Run:
    """What a side measured. Its `setup` fills in the fields that only it can know."""

    seconds: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    peak_bytes: int = 0
    notes: list[str] = field(default_factory=list)
    calls: dict[int, int] = field(default_factory=dict)  # of the distance function, by seed, where they are counted
    shared_seconds: float = 0.0
    seconds_compiling: Callable[[], float] = float  # a peer compiles nothing

    def fastest(self, options: Mapping[str, Any], trial: Callable[[Any], Any]) -> Any:
        """The option whose trial is quickest. One that is plainly behind gets no second try."""
        best: dict[str, float] = {}
        for name, option in [*options.items()] * 2 if len(options) > 1 else []:
            if name not in best or best[name] < QUICK_SECONDS + min(1, 1.5 * min(best.values())):
                best[name] = min(best.get(name, float("inf")), _timed(trial, option)[0])
        winner = min(options, key=lambda name: best.get(name, 0))
        self.notes.append(winner)
        return options[winner]

    def once(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """Take a slow step that does not depend on the seed; its time is added to every seed's."""
        seconds, value = _timed(step, *arguments)
        if seconds < LONG_SECONDS:  # a virtual machine's first touch of fresh memory can cost ten times the step
            del value
            seconds, value = _timed(step, *arguments)
        self.shared_seconds += seconds
        return value


@dataclass(frozen=True)
class Side:
    """`setup(work, run, **options)` prepares, untimed, and returns the call to time."""

    name: str
    setup: Callable[..., Call]
    options: Mapping[str, Any] = field(default_factory=dict)
    is_peer: bool = False  # whether it runs in the peers' environment

    def measure(self, work: Work, seeds: int, python: Path) -> Run:
        # Where a machine sets these two, they slow OpenBLAS by up to 1.7×.
        environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
        with tempfile.TemporaryDirectory() as folder:
            mailbox = Path(folder, "mailbox")
            mailbox.write_bytes(pickle.dumps((self, work, seeds)))
            command = [python, "-c", "from benchmarks.sides import serve; serve()", mailbox]
            subprocess.run(command, cwd=ROOT, env=environment, stdout=sys.stderr, check=True)
            return pickle.loads(mailbox.read_bytes())


def for_each_k(work: Work, run: Run, side: Side, ks: list[int], seeds: int) -> Call:
    """A setup that fits several k in one process. Its "seeds" run through every seed of each k in turn."""
    calls = [side.setup(replace(work, k=k), run, **side.options) for k in ks]
    return lambda at: calls[at // seeds](at % seeds)


def serve() -> None:
    """The body of a side's process: replace the request in the mailbox by the finished `Run`."""
    mailbox, run = Path(sys.argv[1]), Run()
    with mailbox.open("rb") as request:
        side, work, seeds = pickle.load(request)
    call = side.setup(work, run, **side.options)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak memory of the probes

    seconds, answer = _timed(call, 0)
    was_warm = seconds > LONG_SECONDS and run.seconds_compiling() < 0.02 * seconds
    timings = [(seconds, answer)] if was_warm else []
    timings += [_steady(call, seed, run) for seed in range(len(timings), seeds)]

    run.seconds = [run.shared_seconds + seconds for seconds, _ in timings]
    run.answers = [answer for _, answer in timings]
    run.peak_bytes = _peak_bytes()
    mailbox.write_bytes(pickle.dumps(run))


def blas_kernel(owner: str) -> str:
    """The kernel of the OpenBLAS that a package has brought, or of whichever BLAS is loaded."""
    libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
    owned = [info for info in libraries if owner in Path(info["filepath"]).parent.name] or libraries
    return owned[0].get("architecture") or owned[0]["internal_api"]


def _steady(call: Call, seed: int, run: Run) -> tuple[float, Any]:
    """Time a call; again if this seed needed a new kernel, and best of five if it is quick."""
    compiled = run.seconds_compiling()
    seconds, answer = _timed(call, seed)
    repeats = 4 if seconds < QUICK_SECONDS else int(run.seconds_compiling() > compiled)
    return min([seconds, *(_timed(call, seed)[0] for _ in range(repeats))]), answer


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = perf_counter()
    value = function(*arguments)
    return perf_counter() - start, value


def _peak_bytes() -> int:
    """The peak of this process, or of a command that it ran. Its own `ru_maxrss` would include its parent's."""
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
