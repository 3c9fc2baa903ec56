"""Data larger than memory: foci on two Dask workers beside dask-ml and foci in memory; memory, scaling and traffic.

python -m benchmarks.large_data speed foci-dask foci-memory dask-ml --rows 20000000
python -m benchmarks.large_data file --rows 125000000
python -m benchmarks.large_data traffic --objective kcenter
"""

import argparse
import atexit
import logging
import pickle
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.commands import install_peers, parser_for
from benchmarks.costs import cost
from benchmarks.sides import Call, Run, Side, Work

K, WIDTH, CHUNK_ROWS = 100, 16, 1_000_000
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


def write_rows(path: Path, n: int, shape: str, dtype: str) -> None:
    """Fifty Gaussian clouds, or uniform rows with no clusters at all. Fewer rows are the first of more."""
    rng = np.random.default_rng(0)
    means = 3 * rng.standard_normal((50, WIDTH), np.float32)
    rows = np.lib.format.open_memmap(path, "w+", dtype, (n, WIDTH))
    for start in range(0, n, 100_000):
        size = (min(100_000, n - start), WIDTH)
        if shape == "uniform":
            rows[start : start + size[0]] = rng.random(size, np.float32)
        else:
            rows[start : start + size[0]] = means[rng.integers(50, size=size[0])] + rng.standard_normal(
                size, np.float32
            )
    rows.flush()


def _load(path: Path, start: int, stop: int) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[start:stop])


def on_two_workers(path: Path) -> Any:
    """The rows as a Dask array, held by two worker processes of one thread each."""
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **LOOPBACK)
    atexit.register(cluster.close)
    atexit.register(Client(cluster).close)
    rows = np.load(path, mmap_mode="r")
    height = min(CHUNK_ROWS, len(rows) // 4)
    chunks = [
        da.from_delayed(dask.delayed(_load)(path, at, at + height), rows[at : at + height].shape, rows.dtype)
        for at in range(0, len(rows), height)
    ]
    wait(data := da.concatenate(chunks).persist())
    return data


def foci_on(work: Work, run: Run, place: str) -> Call:
    """Every side's time includes the labels of all rows."""
    import foci

    data = {"dask": on_two_workers, "memory": np.load, "file": lambda path: np.load(path, mmap_mode="r")}[place](
        work.data
    )

    def fit(seed: int, rows: Any = data) -> np.ndarray:
        result = foci.cluster(rows, work.k, work.objective, seed=seed)
        _wait_for(result.labels)
        return result.centers

    fit(0, data[: len(data) // 4 + 1])  # every process loads its kernels
    return fit


def dask_ml(work: Work, run: Run, cap: int, **settings: Any) -> Call:
    from dask_ml.cluster import KMeans

    data = on_two_workers(work.data)
    KMeans(2, init_max_iter=1, max_iter=1).fit(data[: len(data) // 4 + 1])  # every process compiles its kernel

    def give_up(*_: Any) -> None:
        raise TimeoutError

    def fit(seed: int) -> np.ndarray | None:
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(cap)
        try:
            model = KMeans(work.k, random_state=seed, **settings).fit(data)
            _wait_for(model.labels_)
        except TimeoutError:
            run.notes.append(f"stopped unfinished at {cap} s")
            return None
        finally:
            signal.alarm(0)
        run.notes.append(f"{model.n_iter_} iterations")
        return model.cluster_centers_

    return fit


def _wait_for(labels: Any) -> None:
    if hasattr(labels, "persist"):
        from distributed import wait

        wait(labels.persist())


def sides(cap: int) -> dict[str, Side]:
    # Its default seeding draws about 40 candidates for 100 centres. The other setting is the paper's: 2k for 5 rounds.
    seeding = {"oversampling_factor": 2 * K, "init_max_iter": 5}
    every = [Side(f"foci-{place}", foci_on, {"place": place}) for place in ("dask", "memory", "file")]
    every += [
        Side("dask-ml", dask_ml, {"cap": cap}, True),
        Side("dask-ml-tuned", dask_ml, {"cap": cap, **seeding}, True),
    ]
    return {side.name: side for side in every}


def speed(work: Work, options: argparse.Namespace) -> None:
    rows = np.load(work.data, mmap_mode="r")
    for side in map(sides(options.cap).__getitem__, options.sides):
        if side.is_peer:
            install_peers(options.peers)
        python = options.peers.absolute() / "bin/python" if side.is_peer else Path(sys.executable)
        run = side.measure(work, options.seeds, python)
        costs = [cost(replace(work, data=rows), centers) for centers in run.answers if centers is not None]
        figures = [f"{median(run.seconds):.2f} s", f"cost {fmean(costs):.7g}" if costs else "no answer", *run.notes]
        print(f"{side.name}, {len(rows):,} {options.shape} rows: {', '.join(figures)}", flush=True)


@contextmanager
def own_memory() -> Iterator[Callable[[], int]]:
    """The peak of this process's anonymous memory, which leaves out the page cache; sampled every 5 ms."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            peak[0] = max(
                peak[0], 1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])
            )

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: peak[0]
    finally:
        done.set()


def file(work: Work, options: argparse.Namespace) -> None:
    """Time and memory for the first tenth of a file's rows, and for all of them."""
    import foci

    rows = np.load(work.data, mmap_mode="r")
    foci.cluster(rows[: len(rows) // 10], work.k, work.objective)
    for part in (rows[: len(rows) // 10], rows):
        with own_memory() as peak:
            start = perf_counter()
            result = foci.cluster(part, work.k, work.objective)
            figures = f"{perf_counter() - start:.2f} s and {peak() / 1e6:,.0f} MB"
            assert len(result.labels) == len(part)
            figures += f"; with labels and distances {perf_counter() - start:.2f} s and {peak() / 1e6:,.0f} MB"
        print(f"{len(part):,} rows, {part.nbytes / 1e9:.2f} GB: {figures}", flush=True)


def traffic(work: Work, options: argparse.Namespace) -> None:
    """For each pass over a Dask array, the pickled bytes of its question and of all its chunks' answers."""
    import dask.array as da

    import foci
    from foci.spaces.blocks.dask_chunks import DaskChunks

    passes, gather = [], DaskChunks.gather

    def counting_gather(chunks: DaskChunks, task: Any, merge: Any) -> Any:
        def counted(*arguments: Any) -> Any:
            answers.append(len(pickle.dumps(outcome := task(*arguments))))
            return outcome

        answers: list[int] = []
        outcome = gather(chunks, counted, merge)
        passes.append(f"{len(pickle.dumps(task)):,} out, {sum(answers):,} back from {len(answers)} chunks")
        return outcome

    DaskChunks.gather = counting_gather
    data = da.from_array(np.asarray(np.load(work.data, mmap_mode="r")), (CHUNK_ROWS, -1), name=False)
    result = foci.cluster(data, work.k, work.objective, method=getattr(foci, options.method)())
    print(*(f"pass {number}: {words}" for number, words in enumerate(passes, 1)), result, sep="\n")


def main() -> None:
    parser = parser_for("benchmarks.large_data", __doc__.splitlines()[0], "--peers")
    parser.add_argument("part", choices=["speed", "file", "traffic"])
    parser.add_argument("sides", nargs="*", help=f"for speed: any of {', '.join(sides(0))}")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--shape", choices=["blobs", "uniform"], default="blobs")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--objective", choices=["kmeans", "kmedian", "kcenter"], default="kmeans")
    parser.add_argument("--method", choices=["Auto", "Gonzalez"], default="Auto", help="for traffic")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--cap", type=int, default=120, help="the seconds after which dask-ml is stopped")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the rows between runs")
    options = parser.parse_args()
    if options.part == "speed" and not (options.sides and set(options.sides) <= set(sides(0))):
        parser.error(f"name the sides: any of {', '.join(sides(0))}")
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as folder:
        path = Path(folder, f"{options.shape}-{options.rows}-{options.dtype}.npy").absolute()
        if not path.exists():
            write_rows(path.with_suffix(".part"), options.rows, options.shape, options.dtype)
            path.with_suffix(".part").rename(path)
        part = {"speed": speed, "file": file, "traffic": traffic}[options.part]
        part(Work(path, K, options.objective, "euclidean"), options)


if __name__ == "__main__":
    from benchmarks import large_data  # so that a side's process can find the setups by name

    large_data.main()
